"""What verifying yields, and what one net has to say of a cue in the end."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np

from recallnet._types import Array, Ints
from recallnet.matching.calibration import LEAST_P_VALUE, SURE


class Relation(IntEnum):
    """What a cue is to the item that it matches. Users get its `str`, as `found.relation`.

    Attributes
    ----------
    IDENTICAL
        The same bytes or values.
    COPY
        All that the two have in common agrees, up to scale, crop, tone, noise and coding.
    ALTERED
        It is this item, but a part differs.
    UNCHECKED
        It seems to be this item, whose file was learned in place and cannot be read. So the two were not compared.
    """

    IDENTICAL = 0
    COPY = 1
    ALTERED = 2
    UNCHECKED = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Fit:
    """How a stored value accounts for a cue. Each medium has a frozen dataclass that derives from this one.

    Users get it as `found.fit`. The command and the plot show its `str`, and JSON holds its `summary`.

    Attributes
    ----------
    changes
        Where an altered cue differs, in the stored value's terms: boxes, spans or columns. It is given by keyword.
    """

    changes: tuple[Any, ...] = field(default=(), kw_only=True)

    def __str__(self) -> str:
        shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in self.summary().items()}
        return ", ".join(f"{name} {value}" for name, value in shown.items() if name != "changes" or value)

    def summary(self) -> dict[str, Any]:
        """The fit in a form that JSON can hold.

        Returns
        -------
        dict
            By default, every field.
        """
        return asdict(self)

    @property
    def mask(self) -> Array | None:
        """Which values of an array cue the stored pattern accounts for. It is None in every other medium."""
        return None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stored item that has been compared with a cue.

    Attributes
    ----------
    trigger
        The item.
    score
        How closely it fits, in any unit, with higher being closer. It decides between candidates that are all
        sure, such as two copies of one picture, and between those whose p-values are equal.
    p_value
        How often a cue that was never learned would meet so good a match among all the stored items.
    fit
        A `Fit`, or None.
    relation
        `Relation.COPY` if nothing of the cue differs from the item. People delete files on that answer, so the
        default is `Relation.ALTERED`.

    Raises
    ------
    ValueError
        If the p-value is not from 0 to 1, or the score is NaN.
    TypeError
        If the fit is neither a `Fit` nor None.
    """

    trigger: int
    score: float
    p_value: float = 1.0
    fit: Any = None
    relation: Relation = Relation.ALTERED

    def __post_init__(self) -> None:
        if not 0 <= self.p_value <= 1:
            raise ValueError(f"a candidate's p_value must be from 0 to 1, not {self.p_value}")
        if math.isnan(self.score):
            raise ValueError("a candidate's score must not be NaN")
        if self.fit is not None and not isinstance(self.fit, Fit):
            raise TypeError(f"a candidate's fit must derive from Fit, and {type(self.fit).__name__} does not")


@dataclass(frozen=True, eq=False)
class Ranking:
    """The candidates for one cue, best first, with each trigger once.

    It is held as columns, since a label may be carried by a million items.

    Attributes
    ----------
    triggers
        The items.
    p_values
        From 0 to 1. What exact lookup finds has 0, since no unseen cue equals a stored value.
    ranks
        From 1. Items that cannot be told from the first share its rank.
    relations
        Each item's `Relation`, as a number.
    fit
        How the first item accounts for the cue.
    """

    triggers: Ints
    p_values: Array
    ranks: Array
    relations: Array
    fit: Fit | None = None

    def __len__(self) -> int:
        return len(self.triggers)

    @property
    def p_value(self) -> float:
        """That of the first item, or 1 if there is none."""
        return float(self.p_values[0]) if len(self) else 1.0

    @property
    def e_values(self) -> Array:
        """How many unrelated items are expected to fit as well as each.

        A p-value stops at 1, and so cannot tell a second best from a hundredth. From there the rank takes over.
        """
        return np.where(self.p_values < 1, self.p_values, self.ranks)

    @classmethod
    def exact(cls, triggers: Ints, fit: Fit | None = None, relation: Relation = Relation.IDENTICAL) -> Ranking:
        """Items whose value equals the cue, oldest first."""
        count = len(triggers)
        return cls(np.sort(triggers), np.zeros(count), np.ones(count), np.full(count, relation, np.int8), fit)

    @classmethod
    def of_winner(cls, triggers: Ints, p_value: float, is_equal: Array, fit: Fit | None, relation: Relation) -> Ranking:
        """Items of which only the first was calibrated. Those that fit as well share its p-value and its relation."""
        p_values = np.where(is_equal, min(max(p_value, LEAST_P_VALUE), 1.0), 1.0)
        ranks = np.where(is_equal, 1.0, 1.0 + np.arange(len(triggers)))
        relations = np.where(is_equal, relation, Relation.ALTERED).astype(np.int8)
        return cls(triggers, p_values, ranks, relations, fit)

    @classmethod
    def of(cls, candidates: Iterable[Candidate]) -> Ranking:
        """Candidates that each have a p-value. An item that was verified in several ways gets its lowest."""
        best: dict[int, Candidate] = {}
        lowest: dict[int, float] = {}
        for candidate in sorted(candidates, key=_precedence):
            best.setdefault(candidate.trigger, candidate)
            lowest[candidate.trigger] = min(candidate.p_value, lowest.get(candidate.trigger, 1.0))
        return cls.in_order([replace(one, p_value=lowest[trigger]) for trigger, one in best.items()])

    @classmethod
    def in_order(cls, candidates: Sequence[Candidate]) -> Ranking:
        """Candidates that are best first already, with each trigger once."""
        if not candidates:
            return NOTHING
        # No item may claim to be surer than one that is ranked above it.
        p_values = np.maximum.accumulate(np.maximum([one.p_value for one in candidates], LEAST_P_VALUE))
        triggers = np.array([one.trigger for one in candidates], np.int64)
        relations = np.array([one.relation for one in candidates], np.int8)
        return cls(triggers, p_values, 1.0 + np.arange(len(candidates)), relations, candidates[0].fit)

    def followed_by(self, other: Ranking) -> Ranking:
        """These items, and then those that only the other ranking has."""
        is_new = ~np.isin(other.triggers, self.triggers)
        return Ranking(
            np.append(self.triggers, other.triggers[is_new]),
            np.append(self.p_values, other.p_values[is_new]),
            np.append(self.ranks, len(self) + 1.0 + np.arange(is_new.sum())),
            np.append(self.relations, other.relations[is_new]),
            self.fit,
        )


#: The ranking of a cue that could be compared with nothing.
NOTHING = Ranking.exact(np.zeros(0, np.int64))


def _precedence(candidate: Candidate) -> tuple[float, float, int]:
    """The lower p-value wins, but all sure ones count as equal. Then the higher score wins, and then the older item."""
    return max(candidate.p_value, SURE), -candidate.score, candidate.trigger

"""The result of a recall."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from recallnet.plots import Drawn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_MATCHES = 5  # A label may be matched by a million items.


@dataclass(frozen=True, eq=False, repr=False)
class Found(Drawn):
    """What a cue brought to mind. It is true when the cue is familiar.

    Attributes
    ----------
    trigger
        The recalled trigger, or None when the cue is unfamiliar.
    best
        The likeliest trigger, familiar or not. None when nothing could be compared with the cue.
    confidence
        From 0 to 1. It is set so that at most a share `1 - c` of unseen cues reach a confidence of `c`.
    runners_up
        The next likeliest triggers, in order.
    fits
        For each net of the cue that chose `best`, how the stored value accounts for the cue.
    best_item
        The item of `best`.
    cue
        A copy of the cue, by net.
    error
        Why this cue of a batch could not be read, or None. Such a cue is neither familiar nor known to be unseen.
    relation
        What the cue is to the recalled item. "identical": the same bytes or values. "copy": all that the two have in
        common agrees, up to scale, crop, tone, noise and coding. "altered": it is this item, but a part differs, and
        `fit.changes` says where. "unchecked": it seems to be this item, whose file could not be compared with it. None
        when the cue is unfamiliar.
    matches
        Every trigger that is accepted, best first.
    unchecked
        What could not be checked, in words: the likeliest item's file was learned in place, and is not to be had.
        Otherwise None.
    """

    trigger: int | None
    best: int | None
    confidence: float
    runners_up: tuple[int, ...] = ()
    fits: dict[str, Any] = field(default_factory=dict)
    best_item: dict[str, Any] | None = None
    cue: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    relation: str | None = None
    matches: tuple[int, ...] = ()
    unchecked: str | None = None

    def __bool__(self) -> bool:
        return self.trigger is not None

    def __repr__(self) -> str:
        return f"<Found: {self.verdict}>"

    @property
    def verdict(self) -> str:
        """The result in a few words."""
        if self.error:
            return f"not read ({self.error})"
        if self:
            return f"trigger {self.trigger}, confidence {self.confidence:.4f}, {self.relation}"
        if self.best is None:
            return "never seen"
        rounded_down = math.floor(100 * self.confidence) / 100  # Or it might seem to reach the threshold.
        return f"never seen (closest: trigger {self.best}, confidence {rounded_down:.2f})"

    @property
    def other_matches(self) -> str:
        """The accepted triggers besides the best, in a few words. It is empty if there are none."""
        others = self.matches[1:]
        if not others:
            return ""
        named = ", ".join(map(str, others[:_NAMED_MATCHES]))
        more = f" and {len(others) - _NAMED_MATCHES:,} more" if len(others) > _NAMED_MATCHES else ""
        return f"also matches {named}{more}"

    @property
    def item(self) -> dict[str, Any] | None:
        """Every net of the recalled item, or None when the cue is unfamiliar."""
        return self.best_item if self else None

    @property
    def fit(self) -> Any:
        """The first of `fits`, or None."""
        return next(iter(self.fits.values()), None)

    def plot(self) -> Figure:
        """Draw the cue, what was matched, and the best item. A notebook shows this unasked.

        Returns
        -------
        matplotlib.figure.Figure
            A row of three panels for each net of the cue that has a fit.
        """
        from recallnet.memory.explain import explain

        return explain([self])

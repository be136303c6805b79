"""What one net has to say about a cue, and how several nets add up."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CERTAIN = 1e-12  # The least chance that anything but an exact match may claim.


@dataclass(frozen=True)
class Fit:
    """How a pattern accounts for a cue: where trusted, `cue = gain * pattern moved by shift + offset`."""

    trusted: NDArray[np.bool_]
    gain: float
    offset: float
    shift: tuple[int, ...]

    def __str__(self) -> str:
        shift = f", shift {self.shift}" if any(self.shift) else ""
        return f"{self.trusted.mean():.0%} trusted; gain {self.gain:.3g}, offset {round(self.offset, 3) + 0:.3g}{shift}"

    def summary(self) -> dict[str, Any]:
        return {
            "trusted": float(self.trusted.mean()),
            "gain": self.gain,
            "offset": self.offset,
            "shift": self.shift,
        }


@dataclass(frozen=True)
class Match:
    """Triggers, best first. `chances` says how often an unseen cue would meet so good a match.

    Zero marks an exact match. Past the winner and its near-copies, a chance is a rank, and so exceeds 1.
    """

    triggers: NDArray[np.int64]
    chances: NDArray[np.float64]
    fit: Any = None  # How the first trigger accounts for the cue.

    @classmethod
    def exact(cls, triggers: NDArray[np.int64], fit: Any = None) -> Match:
        return cls(np.sort(triggers), np.zeros(len(triggers)), fit)

    @property
    def chance(self) -> float:
        return min(1.0, float(self.chances[0])) if len(self.chances) else 1.0


NOTHING = Match(np.zeros(0, np.int64), np.zeros(0))


def combine(matches: Mapping[str, Match], size: int) -> Match:
    """Add the evidence of several nets, in a memory of `size` items."""
    found = [match for match in matches.values() if len(match.triggers)]
    if len(matches) == 1 or not found:
        return found[0] if found else NOTHING
    triggers = np.unique(np.concatenate([match.triggers for match in found]))
    chances = np.full((len(found), len(triggers)), float(max(size, *(len(m.triggers) for m in found)) + 1))
    for row, match in zip(chances, found, strict=True):
        row[triggers.searchsorted(match.triggers)] = match.chances
    evidence = np.where(chances > 0, np.log(chances.clip(1e-300)), -1e6).sum(axis=0)
    order = np.argsort(evidence, kind="stable")
    joint = np.arange(1.0, len(order) + 1)
    joint[0] = _joint_chance(chances[:, order[0]].clip(max=1), len(matches))
    return Match(triggers[order], joint)


def _joint_chance(chances: NDArray[np.float64], nets: int) -> float:
    """The better of the best net's chance, by Bonferroni, and all of them together, by Fisher."""
    if chances.min() == 0:
        return 0.0
    total = -float(np.log(chances).sum())
    fisher = math.exp(-total) * sum(total**k / math.factorial(k) for k in range(nets))
    return max(CERTAIN, min(nets * float(chances.min()), fisher))

"""Compare a long cue with a stored sound by how their bands rise and fall. That survives a room or a codec."""

from dataclasses import dataclass

import numpy as np

from recallnet._types import Array
from recallnet.media.sound import parameters as params
from recallnet.media.sound.features import Stored


@dataclass(frozen=True)
class Likeness:
    """How well two spectrograms agree, and over how many frames."""

    correlation: float
    frames: int


def compare_spectrograms(power: Array, stored: Stored, offset: int, around: int) -> Likeness:
    """Compare the cue's frames near the frame `around` with the stored ones that lie `offset` further on.

    `power` is the cue's, shaped (frames, BANDS).
    """
    first = max(0, -offset, around - params.MOST_FRAMES // 2)
    last = min(len(power), stored.header.frames - offset, first + params.MOST_FRAMES)
    if last - first < params.LONG_FRAMES:
        return Likeness(0.0, max(last - first, 0))
    own = _changes(power[first:last] ** params.COMPRESSION)
    other = _changes(stored.levels(first + offset, last + offset))
    return Likeness(float(np.vdot(own, other)), last - first)


def rivalry(likenesses: list[Likeness]) -> float:
    """How well a wrong place correlates. Repeats and copies do so too, so it is read at the lower median."""
    correlations = sorted(likeness.correlation for likeness in likenesses)
    return max(params.LEAST_RIVALRY, correlations[(len(correlations) - 1) // 2])


def _changes(levels: Array) -> Array:
    """How each band's level moves against the others', as a unit vector."""
    logs = np.log(levels / (levels.mean(axis=0) + 1e-9) + params.LOG_FLOOR)
    changes = logs[params.CHANGE_FRAMES :] - logs[: -params.CHANGE_FRAMES]
    changes -= params.COMMON_CHANGE * changes.mean(axis=1, keepdims=True)
    unit: Array = changes / (np.linalg.norm(changes) + 1e-9)
    return unit

"""Spectrograms end to end, along which a window of a cue's is slid."""

import bisect
from collections.abc import Iterator

import numpy as np

from recallnet._kernels import sliding as kernels
from recallnet._types import Array
from recallnet.media.sound import parameters as params
from recallnet.search.topk import NOBODY, top_k

_GROWTH = 1.25  # A full tape grows to this many times what it needs.


class Tape:
    """It holds *stretches*: whole sounds, or parts of them."""

    def __init__(self) -> None:
        self._levels = np.zeros((params.BANDS, 0), np.uint8)
        self._end = params.GAP_FRAMES  # Where the next stretch will start.
        self._starts: list[int] = []  # Of each stretch on the tape,
        self._origins: list[tuple[int, int]] = []  # and its trigger, with its first frame in that sound.

    def add(self, trigger: int, levels: Array, first_frame: int = 0) -> slice:
        """Put a stretch at the end, and return where it lies."""
        span = slice(self._end, self._end + len(levels))
        self._end = span.stop + params.GAP_FRAMES
        needed = self._end + 2 * kernels.SPAN
        if needed > self._levels.shape[1]:
            self._levels = np.pad(self._levels, [(0, 0), (0, int(_GROWTH * needed) - self._levels.shape[1])])
        self._levels[:, span] = levels.T
        self._starts.append(span.start)
        self._origins.append((trigger, first_frame))
        return span

    def levels(self, span: slice) -> Array:
        """A view of a stretch, shaped (frames, BANDS)."""
        return self._levels[:, span].T

    def best_frames(self, window: Array, count: int) -> Iterator[tuple[int, int]]:
        """The triggers that the window fits best, each with the frame of its sound at which it would start."""
        centred = np.ascontiguousarray(window - window.mean(), np.float32)

        def scan(_: slice, frames: slice, costs: Array, ids: Array) -> None:
            kernels.slide(self._levels, frames.start, frames.stop, centred, costs, ids)

        starts = top_k(scan, 1, self._end, count, work=window.size // 4)[1][0]
        for start in starts[starts != NOBODY].tolist():
            # A window belongs to the stretch that holds its middle, and a gap is shared between its two stretches.
            middle = start + len(window) // 2 + params.GAP_FRAMES // 2
            stretch = max(0, bisect.bisect_right(self._starts, middle) - 1)
            trigger, first_frame = self._origins[stretch]
            yield trigger, first_frame + start - self._starts[stretch]

"""Slide a piece of spectrogram along a long one."""

from typing import Any

import numpy as np

from recallnet._kernels.heap import offer
from recallnet._kernels.jit import kernel
from recallnet._kernels.vector import LANES, load, singles, store, where

SPAN = 64 * LANES  # Frames that are scored at a time. A tape must have this many, and a window's, to spare.
_APART = 12  # Frames within which only the best place is offered.


@kernel
def slide(tape: Any, start: int, stop: int, window: Any, costs: Any, ids: Any) -> None:
    """Offer minus the correlation of `window` (frames, bands), which sums to 0, at each frame of `tape`."""
    frames, bands = window.shape
    block = np.zeros((bands, SPAN + frames + LANES), np.float32)
    sums, squares, dots = np.zeros((3, SPAN + frames + LANES), np.float32)
    width, size = block.shape[1], frames * bands
    for first in range(start, stop, SPAN):
        for t in range(0, SPAN + frames, LANES):
            total = square = singles(0)
            for b in range(bands):
                x = singles(load(tape, b * tape.shape[1] + first + t))
                store(block, b * width + t, x)
                total, square = total + x, square + x * x
            store(sums, t, total)
            store(squares, t, square)
        for t in range(0, SPAN, 4 * LANES):
            p = q = r = s = singles(0)
            for b in range(bands):
                for f in range(frames):
                    at, weight = b * width + t + f, window[f, b]
                    p, q = p + load(block, at) * weight, q + load(block, at + LANES) * weight
                    r, s = r + load(block, at + 2 * LANES) * weight, s + load(block, at + 3 * LANES) * weight
            for k, dot in enumerate((p, q, r, s)):
                total = square = singles(0)
                for f in range(t + k * LANES, t + k * LANES + frames):
                    total, square = total + load(sums, f), square + load(squares, f)
                positive = where(dot > 0, dot, 0)
                store(dots, t + k * LANES, positive * dot / (square - total * total * (1 / size) + size))
        for left in range(0, min(SPAN, stop - first), _APART):
            best = left
            for t in range(left, min(left + _APART, SPAN, stop - first)):
                best = t if dots[t] > dots[best] else best
            if dots[best] > 0:
                offer(costs, ids, 0, -dots[best], first + best)

"""The postings that are nearest to some words by Hamming distance, among those that share a prefix with them."""

from typing import Any

import numpy as np

from recallnet._kernels.heap import offer
from recallnet._kernels.jit import helper, kernel

_VALUE_BITS = 32  # Below the trigger, in a posting's id.


@kernel
def scan(run: Any, ranges: Any, words: Any, most: int, allowed: Any, costs: Any, ids: Any) -> None:
    """Offer each posting of a sorted run that lies in a range, and within `most` of that range's word.

    A row of `ranges` has the lowest word, the highest, and a row of `words`. That has a word, and a mask of its bits
    that count twice. `allowed` holds sorted triggers, or is empty if all are allowed.
    """
    if not len(run):
        return
    for probe in range(len(ranges)):
        low, high = ranges[probe, 0], ranges[probe, 1]
        row: Any = np.int64(ranges[probe, 2])
        if high < run[0, 0] or low > run[-1, 0]:
            continue
        word, firm = words[row, 0], words[row, 1]
        worst = np.int64(min(costs[row, 0], most))
        for place in range(_first_from(run, low), len(run)):
            if run[place, 0] > high:
                break
            differing = run[place, 0] ^ word
            distance = _ones(differing) + _ones(differing & firm)
            id_: Any = np.int64(run[place, 1])
            if distance <= worst and _is_allowed(allowed, id_ >> _VALUE_BITS):
                offer(costs, ids, row, np.float64(distance), id_)
                worst = np.int64(min(costs[row, 0], most))


@helper
def _first_from(run: Any, word: Any) -> int:
    """The first place whose word is no lower."""
    start, stop = 0, len(run)
    while start < stop:
        middle = (start + stop) // 2
        if run[middle, 0] < word:
            start = middle + 1
        else:
            stop = middle
    return start


@helper
def _is_allowed(allowed: Any, trigger: int) -> bool:
    start, stop = 0, len(allowed)
    while stop - start > 1:
        middle = (start + stop) // 2
        if allowed[middle] <= trigger:
            start = middle
        else:
            stop = middle
    return bool(not len(allowed) or allowed[start] == trigger)


@helper
def _ones(word: Any) -> Any:
    """The bits that are set, by Warren's "Hacker's Delight", section 5-1. LLVM makes one instruction of it."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))

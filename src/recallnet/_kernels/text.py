"""Find where a line of text lies in a long tape of characters, with mistakes allowed."""

from typing import Any

import numpy as np

from recallnet._kernels.heap import offer
from recallnet._kernels.jit import kernel

SAME, WRONG, EXTRA = range(3)  # What an alignment makes of each character of the cue.


@kernel
def richest_windows(
    grams: Any, edges: Any, searched: Any, wanted: Any, worth: Any, length: int, costs: Any, ids: Any
) -> None:
    """Offer, for each searched text, the ends of the windows that hold the most worth of the cue's trigrams.

    Text `t` is `grams[edges[t]:edges[t + 1]]`. A trigram counts as often as `wanted` says, at most.
    """
    held = np.zeros(len(wanted), np.int32)
    for t in searched:
        start, stop = edges[t], edges[t + 1]
        score, best, best_end = 0.0, 0.0, start
        for i in range(start, stop + length):
            if i < stop and wanted[grams[i]]:
                held[grams[i]] += 1
                score += worth[grams[i]] * (held[grams[i]] <= wanted[grams[i]])
                if score > best + 1e-6:
                    best, best_end = score, i
            if i - length >= start and wanted[grams[i - length]]:
                score -= worth[grams[i - length]] * (held[grams[i - length]] <= wanted[grams[i - length]])
                held[grams[i - length]] -= 1
            if best > 0 and i - best_end >= length:
                offer(costs, ids, 0, -np.float32(best), best_end)
                best = 0.0


@kernel
def align(cue: Any, text: Any, marks: Any, skipped: Any) -> tuple[int, int, int]:
    """The fewest edits that turn a part of `text` into `cue`, and that part's start and end.

    `marks` gets what became of each character of the cue, and `skipped` how many of the text's were
    left out before it.
    """
    table = np.zeros((len(cue) + 1, len(text) + 1), np.int16)
    for i in range(1, len(cue) + 1):
        table[i, 0] = i
        for j in range(1, len(text) + 1):
            table[i, j] = min(
                table[i - 1, j - 1] + (cue[i - 1] != text[j - 1]), table[i - 1, j] + 1, table[i, j - 1] + 1
            )
    i, end = len(cue), 0
    for j in range(len(text) + 1):
        end = j if table[i, j] < table[i, end] or (table[i, j] == table[i, end] > 0 and j == end + 1) else end
    j = end
    while i:
        if j and table[i, j] == table[i - 1, j - 1] + (cue[i - 1] != text[j - 1]):
            marks[i - 1], i, j = SAME if cue[i - 1] == text[j - 1] else WRONG, i - 1, j - 1
        elif table[i, j] == table[i - 1, j] + 1:
            marks[i - 1], i = EXTRA, i - 1
        else:
            skipped[min(i, len(cue) - 1)] += 1
            j -= 1
    return table[len(cue), end], j, end

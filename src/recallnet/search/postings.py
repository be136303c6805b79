"""Top-k search in sorted runs of postings."""

from collections.abc import Iterable

import numpy as np

from recallnet._kernels import heap, postings
from recallnet._types import Array, Ints
from recallnet.search.topk import empty_heaps


def nearest_postings(
    runs: Iterable[Array], ranges: Array, words: Array, k: int, most: int, allowed: Ints | None
) -> tuple[Array, Array]:
    """The distances and the ids of the `k` nearest postings to each word, as `top_k` gives them.

    The arguments are those of `_kernels.postings.scan`, but that None allows every trigger.
    """
    costs, ids = empty_heaps(len(words), k)
    if allowed is None or len(allowed):
        triggers = np.zeros(0, np.int64) if allowed is None else np.array(allowed, np.int64)
        for run in runs:
            postings.scan(run, ranges, words, most, triggers, costs, ids)
        heap.sort(costs, ids)
    return costs, ids

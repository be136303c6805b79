"""Spreading a top-k scan over threads, and merging its parts."""

from collections.abc import Callable, Sequence

import numpy as np

from recallnet import threads
from recallnet._kernels.vector import LANES
from recallnet.search.patterns import Array

NOBODY = np.iinfo(np.int64).max  # The id in a heap's unfilled places.

_INLINE_WORK = 1 << 26  # Byte products that take about as long as waking a thread several times.
_TASK_WORK = 1 << 34  # Byte products in about 50 ms, after which Ctrl-C gets its turn.
_TASK_CUES = 128

Scan = Callable[[slice, slice, Array, Array], None]


def top_k(scan: Scan, cues: int, rows: int, k: int, *, work: int) -> tuple[Array, Array]:
    """The `k` lowest costs a cue and their ids, in order, with ties to the lower id.

    `scan(cues, rows, costs, ids)` offers a slice of the rows to the heaps of a slice of the cues.
    `work` is the byte products that one cue and one row take.
    """
    tiles, tile_work = -(-cues // LANES), LANES * rows * work
    workers = threads.count() if tiles * tile_work > _INLINE_WORK else 1
    most = min(_TASK_CUES // LANES, _TASK_WORK // tile_work, tiles // workers)
    cue_parts = [
        slice(part.start * LANES, min(cues, part.stop * LANES)) for part in threads.spans(tiles, most)
    ]
    row_parts = threads.spans(rows, -(-rows // max(workers // len(cue_parts), tile_work // _TASK_WORK, 1)))
    costs = np.full((len(row_parts), cues, k), np.inf)
    ids = np.full(costs.shape, NOBODY)
    tasks = [(c, r, costs[i, c], ids[i, c]) for c in cue_parts for i, r in enumerate(row_parts)]
    threads.run(lambda task: scan(*task), tasks)
    return _in_order(np.hstack(list(costs)), np.hstack(list(ids)), k)


def merge(results: Sequence[tuple[Array, Array]], k: int) -> tuple[Array, Array]:
    """The best `k` a cue among the costs and ids that several parts gave."""
    return _in_order(np.hstack([costs for costs, _ in results]), np.hstack([ids for _, ids in results]), k)


def _in_order(costs: Array, ids: Array, k: int) -> tuple[Array, Array]:
    if costs.shape[1] == 1:
        return costs, ids
    order = np.arange(len(ids))[:, None], np.lexsort((ids, costs))[:, :k]
    return costs[order], ids[order]

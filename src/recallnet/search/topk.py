"""Spreading a top-k scan over threads, and merging its parts.

Work is counted in byte products: multiplications of one byte of a cue with one byte of a row.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from recallnet import threads
from recallnet._kernels import heap
from recallnet._kernels.vector import LANES
from recallnet._types import Array

NOBODY = np.iinfo(np.int64).max  # The id in a heap's unfilled places.

_BATCH_CUES = 2 * LANES  # The cues that a kernel compares with a row at once. Tasks never split them.
# These three were chosen by hand. They decide only the speed, and never the answer.
_INLINE_WORK = 1 << 26  # About as long as waking a thread several times, so less stays on the caller's.
_TASK_WORK = 1 << 34  # About 50 ms, after which Ctrl-C gets its turn.
_TASK_CUES = 128  # More would read the rows less often, and share the work out less evenly.

Scan = Callable[[slice, slice, Array, Array], None]


def top_k(scan: Scan, cues: int, rows: int, k: int, *, work: int) -> tuple[Array, Array]:
    """The `k` lowest costs a cue and their ids, in order, with ties to the lower id.

    `scan(cues, rows, costs, ids)` offers a slice of the rows to the heaps of a slice of the cues.
    `work` is the byte products that one cue and one row take.
    """

    def scan_and_sort(task: tuple[slice, slice, Array, Array]) -> None:
        cue_span, row_span, costs, ids = task
        scan(cue_span, row_span, costs, ids)
        if k > 1:
            heap.sort(costs, ids)

    batches = math.ceil(cues / _BATCH_CUES)
    lanes_used = min(_BATCH_CUES, max(cues, LANES))  # Fewer cues than a vector holds cost as much as a full one.
    batch_work = lanes_used * rows * work
    if batches * batch_work <= _INLINE_WORK and cues <= _TASK_CUES:
        costs, ids = empty_heaps(cues, k)
        scan_and_sort((slice(0, cues), slice(0, rows), costs, ids))
        return costs, ids

    cue_spans, row_spans = _split(cues, rows, batches, batch_work)
    heaps = [empty_heaps(cues, k) for _ in row_spans]
    tasks = [
        (cue_span, row_span, costs[cue_span], ids[cue_span])
        for cue_span in cue_spans
        for row_span, (costs, ids) in zip(row_spans, heaps, strict=True)
    ]
    threads.run(scan_and_sort, tasks)
    return heaps[0] if len(heaps) == 1 else merge(heaps, k)


def merge(results: Sequence[tuple[Array, Array]], k: int) -> tuple[Array, Array]:
    """The best `k` a cue among the costs and ids that several parts gave."""
    costs = np.concatenate([costs for costs, _ in results], axis=1)
    ids = np.concatenate([ids for _, ids in results], axis=1)
    each_cue = np.arange(len(ids))[:, None]
    best = np.lexsort((ids, costs))[:, :k]
    return costs[each_cue, best], ids[each_cue, best]


def empty_heaps(cues: int, k: int) -> tuple[Array, Array]:
    """The costs and the ids of a heap for each cue."""
    costs = np.empty((cues, k))
    ids = np.empty((cues, k), np.int64)
    costs[:] = np.inf
    ids[:] = NOBODY
    return costs, ids


def _split(cues: int, rows: int, batches: int, batch_work: int) -> tuple[list[slice], list[slice]]:
    """Spans of cues and spans of rows, each pair of which is a task.

    Cues are split first, since that needs no merge. Rows are split only if threads would idle, or tasks be too long.
    """
    workers = threads.count()
    batches_a_task = min(_TASK_CUES // _BATCH_CUES, _TASK_WORK // batch_work, batches // workers)
    cue_spans = [
        slice(span.start * _BATCH_CUES, min(cues, span.stop * _BATCH_CUES))
        for span in threads.spans(batches, batches_a_task)
    ]
    row_parts = max(workers // len(cue_spans), batch_work // _TASK_WORK, 1)
    return cue_spans, threads.spans(rows, math.ceil(rows / row_parts))

"""Exact nearest neighbours."""

from collections import defaultdict
from functools import partial

import numpy as np

from recallnet._kernels import nearest as kernels
from recallnet._kernels.bytewise import tiled
from recallnet._kernels.vector import aligned_zeros
from recallnet.search import sketch
from recallnet.search.parts import Parts
from recallnet.search.patterns import Array, Patterns
from recallnet.search.topk import NOBODY, merge, top_k

METRICS = {"euclidean": kernels.EUCLIDEAN, "cosine": kernels.COSINE, "dot": kernels.DOT}

_FEW_CUES = 2
_SHARED_MASK = 64
_CHECK_COST = 12  # An exact check takes about as long as bounding this many rows by their whole codes.


def nearest(parts: Parts, cues: Array, k: int, metric: str) -> tuple[Array, Array]:
    """Triggers and distances of the best `k` patterns for each row of `cues`, in which NaN is unknown."""
    k = min(k, len(parts))
    if not k or not len(cues):
        return np.zeros((len(cues), k), np.int64), np.zeros((len(cues), k))
    costs, triggers = parts.search(partial(_within, cues, k, metric), partial(merge, k=k))
    if not np.isfinite(costs).all():
        raise ValueError("the distances overflow float64; scale the patterns down")
    return triggers, np.sqrt(costs) if metric == "euclidean" else costs if metric == "cosine" else 0 - costs


def _within(cues: Array, k: int, metric: str, patterns: Patterns) -> tuple[Array, Array]:
    k = min(k, len(patterns))
    with patterns.lock:
        if len(cues) >= _SHARED_MASK and cues.dtype.kind == "f" and (unknown := np.isnan(cues)).any():
            return _by_mask(patterns, cues, unknown, k, metric)
        return _pruned(patterns, cues, k, metric)


def _by_mask(patterns: Patterns, cues: Array, unknown: Array, k: int, metric: str) -> tuple[Array, Array]:
    """No bound holds for a cue with unknown values. Many with one mask get codes of the known columns alone."""
    costs, triggers = np.empty((len(cues), k)), np.empty((len(cues), k), np.int64)
    groups, rest = defaultdict(list), np.ones(len(cues), bool)
    for i, mask in enumerate(np.packbits(unknown, axis=1)):
        groups[mask.tobytes()].append(i)
    for some in groups.values():
        if len(some) >= _SHARED_MASK and 0 < len(known := np.flatnonzero(~unknown[some[0]])) < patterns.dim:
            narrow = Patterns(patterns.dtype, len(known), passing=True)
            narrow.add(patterns.triggers, patterns.rows.take(known, axis=1))
            found = _search(narrow, sketch.whole(narrow), cues[some].take(known, axis=1), k, metric, NOBODY)
            costs[some], triggers[some], rest[some] = *found[:2], False
    if rest.any():
        costs[rest], triggers[rest] = _pruned(patterns, cues[rest], k, metric)
    return costs, triggers


def _pruned(patterns: Patterns, cues: Array, k: int, metric: str) -> tuple[Array, Array]:
    budget = len(patterns) // _CHECK_COST
    if 10 * k >= budget or not (projected := sketch.projected(patterns)):
        return _search(patterns, sketch.whole(patterns), cues, k, metric, NOBODY)[:2]
    costs, triggers, unfinished = _search(patterns, projected, cues, k, metric, budget)
    if unfinished.any():
        again = _search(patterns, sketch.whole(patterns), cues[unfinished], k, metric, NOBODY)
        costs[unfinished], triggers[unfinished], _ = again
    return costs, triggers


def _search(
    patterns: Patterns, sketch: sketch.Sketch, cues: Array, k: int, metric: str, budget: int
) -> tuple[Array, Array, Array]:
    """Costs, triggers, and which cues needed more than `budget` exact checks and were left unfinished."""
    stored = patterns.rows, patterns.triggers, *sketch.of_patterns(patterns)
    few = len(cues) <= _FEW_CUES
    kernel = kernels.scan_few if few else kernels.scan_many
    unfinished = np.zeros(len(cues), bool)

    def scan(part: slice, rows: slice, costs: Array, ids: Array) -> None:
        values = aligned_zeros(cues[part].shape, np.float64)
        values[:] = cues[part]
        codes, terms, offsets = sketch.of_cues(values)
        budgets = np.full(len(values), budget)
        asked = values, codes if few else tiled(codes[: len(values)], sketch.width), terms, offsets, budgets
        kernel(stored, rows.start, rows.stop, asked, METRICS[metric], costs, ids)
        unfinished[part][budgets < 0] = True

    return *top_k(scan, len(cues), len(patterns), k, work=sketch.width), unfinished

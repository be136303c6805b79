"""Exact nearest neighbours."""

from collections import defaultdict
from functools import partial

import numpy as np

from recallnet._kernels import nearest as kernels
from recallnet._kernels.bytewise import MAX_BYTES, tiled
from recallnet.search import sketch
from recallnet.search.parts import Parts
from recallnet.search.patterns import Array, Patterns
from recallnet.search.topk import NOBODY, merge, top_k

METRICS = {"euclidean": kernels.EUCLIDEAN, "cosine": kernels.COSINE, "dot": kernels.DOT}

_FEW_CUES = 2
_SHARED_MASK = 64
_CHECK_BYTES = {
    False: 6000,
    True: 2000,
}  # A check takes as long as scanning so many, for many cues and for few.
_TERMS_BYTES = 24
_REST = 16
_NO_VALUES = np.zeros((0, 0))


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
    """By the projection for as long as that pays. After a search in which it mostly did not, it gets a rest."""
    whole, projected, few = sketch.whole(patterns), sketch.projected(patterns), len(cues) <= _FEW_CUES
    budget = len(patterns) * (whole.width - projected.width) // _CHECK_BYTES[few] if projected else 0
    if projected and projected.rests[kind := (few, k.bit_length())] > 0:
        projected.rests[kind] -= 1
    elif projected and budget > 10 * k:
        costs, triggers, unfinished = _search(patterns, projected, cues, k, metric, budget)
        if count := np.count_nonzero(unfinished):
            costs[unfinished], triggers[unfinished], _ = _search(
                patterns, whole, cues[unfinished], k, metric, NOBODY
            )
            projected.rests[kind] = (2 if few else _REST) if 3 * count > len(cues) else 0
        return costs, triggers
    return _search(patterns, whole, cues, k, metric, NOBODY)[:2]


def _search(
    patterns: Patterns, scanned: sketch.Sketch, cues: Array, k: int, metric: str, budget: int
) -> tuple[Array, Array, Array]:
    """Costs, triggers, and which cues needed more than `budget` checks and were left unfinished."""
    whole = sketch.whole(patterns)
    stored = patterns.rows, whole.of_patterns(patterns), scanned.of_patterns(patterns)
    few, unfinished = len(cues) <= _FEW_CUES, np.zeros(len(cues), bool)
    kernel = kernels.scan_few if few else kernels.scan_many
    in_bytes = (
        metric == "euclidean" and cues.dtype == patterns.dtype == np.uint8 and patterns.dim <= MAX_BYTES
    )

    def scan(part: slice, rows: slice, costs: Array, ids: Array) -> None:
        values = np.array(cues[part], None if in_bytes else np.float64, order="C")
        coded = whole.of_cues(values)
        codes, terms, sums = coded if scanned is whole else scanned.of_cues(values)
        asked = (
            _NO_VALUES if in_bytes else values,
            coded,
            (codes if few else tiled(codes, scanned.width), terms, sums),
        )
        budgets = np.array([budget * (rows.stop - rows.start) // len(patterns)] * len(values))
        kernel(
            stored, patterns.triggers, rows.start, rows.stop, asked, METRICS[metric], budgets, (costs, ids)
        )
        if budget != NOBODY:
            unfinished[part][budgets < 0] = True

    work = (scanned.width + _TERMS_BYTES) // (4 if few else 1)  # A lone cue does not pay for its idle lanes.
    return *top_k(scan, len(cues), len(patterns), k, work=work), unfinished

"""Exact top-k: byte codes give an upper bound on each score, and only rows that it spares are measured."""

from typing import Any

import numpy as np

from recallnet._kernels.bytewise import GROUP, byte_dots, row_dots
from recallnet._kernels.heap import offer
from recallnet._kernels.jit import helper, kernel
from recallnet._kernels.sketch import ALONG, ERROR, HALF_SQUARE, INVERSE, LENGTH, ONE, REST, STEP, TERMS
from recallnet._kernels.vector import (
    LANES,
    bits,
    doubles,
    load,
    load_column,
    lowest_bit,
    singles,
    total,
    where,
)

EUCLIDEAN, COSINE, DOT = range(3)
_BLOCK_BYTES = 200_000  # Codes that stay in the processor's cache while every cue meets them.
_STRETCH = 12 * LANES  # Values between two looks at whether a distance is already too long.


@helper
def _cost(rows: Any, i: int, cues: Any, c: int, metric: int, limit: float) -> float:
    """Squared distance, cosine distance or minus the dot product, over the cue's values that are not NaN.

    A squared distance stops early once it is past `limit`.
    """
    dim = rows.shape[1]
    whole = dim - dim % LANES
    sums = row_squares = cue_squares = doubles(0)
    if metric == EUCLIDEAN:
        for start in range(0, whole, _STRETCH):
            for j in range(start, min(start + _STRETCH, whole), LANES):
                gap = load(cues, c * dim + j) - doubles(load(rows, i * dim + j))
                sums = where(gap == gap, sums + gap * gap, sums)
            if total(sums) > limit:
                return np.inf
    else:
        for j in range(0, whole, LANES):
            q, x = load(cues, c * dim + j), doubles(load(rows, i * dim + j))
            q, x = where(q == q, q, 0), where(q == q, x, 0)
            sums, row_squares, cue_squares = sums + q * x, row_squares + x * x, cue_squares + q * q
    result: float = total(sums)
    xx, qq = total(row_squares), total(cue_squares)
    for j in range(whole, dim):
        q, x = cues[c, j], np.float64(rows[i, j])
        if q == q:
            result += (q - x) * (q - x) if metric == EUCLIDEAN else q * x
            xx, qq = xx + x * x, qq + q * q
    if metric == COSINE:
        result = 1 - result / np.sqrt(xx * qq) if xx * qq > 0 else 1.0
        return result if result > 0 else 0.0
    return result if metric == EUCLIDEAN else -result


@helper
def _check(rows: Any, triggers: Any, i: int, cues: Any, c: int, metric: int, costs: Any, ids: Any) -> float:
    """Measure row `i` for cue `c`. Returns the score that later rows must reach, cosines not yet scaled."""
    offer(costs, ids, c, _cost(rows, i, cues, c, metric, costs[c, 0]), triggers[i])
    worst: float = costs[c, 0]
    return 1 - worst - 1e-6 if metric == COSINE else -0.5 * worst if metric == EUCLIDEAN else -worst


@helper
def _bound(dot: Any, row: Any, cue: Any) -> Any:
    """At least the score. Either side holds vectors, and the other scalars."""
    return (
        row[0] * cue[0] * dot + row[1] * cue[2] + row[2] * cue[1] + row[3] * cue[3] + row[4] + cue[4]
    ) * row[5]


@helper
def _terms(terms: Any, i: int, constant: int, factor: int) -> Any:
    return (
        terms[i, STEP],
        terms[i, ERROR],
        terms[i, LENGTH],
        terms[i, REST],
        terms[i, constant],
        terms[i, factor],
    )


@helper
def _lane_terms(terms: Any, first: int, constant: int, factor: int) -> Any:
    at = first * TERMS
    return (
        load_column(terms, at + STEP, TERMS),
        load_column(terms, at + ERROR, TERMS),
        load_column(terms, at + LENGTH, TERMS),
        load_column(terms, at + REST, TERMS),
        load_column(terms, at + constant, TERMS),
        load_column(terms, at + factor, TERMS),
    )


@kernel
def scan_many(stored: Any, start: int, stop: int, asked: Any, metric: int, costs: Any, ids: Any) -> None:
    """Offer rows `start:stop` to each cue's heap in `costs` and `ids`, with a cue in each lane.

    The cues' codes come as tiles. Each exact check takes one from the cue's budget, and a cue whose
    budget has run out is dropped.
    """
    rows, triggers, codes, terms = stored
    cues, tiles, cue_terms, offsets, budgets = asked
    count, width = len(cues), codes.shape[1]
    floors = np.full(len(tiles) * LANES, -np.inf, np.float32)
    active = np.zeros(len(tiles), np.int64)
    dots = np.zeros((GROUP, LANES), np.int32)
    for c in range(count):
        active[c // LANES] |= 1 << (c % LANES)

    constant, factor = HALF_SQUARE if metric == EUCLIDEAN else ALONG, INVERSE if metric == COSINE else ONE
    block = GROUP * (1 + _BLOCK_BYTES // (GROUP * (width + 4 * TERMS)))
    for block_start in range(start, stop, block):
        for tile in range(len(tiles)):
            base = tile * LANES
            lanes, offset = _lane_terms(cue_terms, base, constant, factor), load(offsets, base)
            for first in range(block_start, min(block_start + block, stop) if active[tile] else 0, GROUP):
                byte_dots(codes, first, tiles, (tile,), dots)
                for i in range(first, min(first + GROUP, stop)):
                    dot = singles(load(dots, (i - first) * LANES) - offset)
                    bound = _bound(dot, _terms(terms, i, constant, factor), lanes)
                    spared = active[tile] & ~bits(bound < load(floors, base))
                    while spared:
                        c = base + lowest_bit(spared)
                        spared &= spared - 1
                        floors[c] = (
                            _check(rows, triggers, i, cues, c, metric, costs, ids) / cue_terms[c, factor]
                        )
                        budgets[c] -= 1
                        if budgets[c] < 0:
                            active[tile] &= ~(1 << (c - base))


@kernel
def scan_few(stored: Any, start: int, stop: int, asked: Any, metric: int, costs: Any, ids: Any) -> None:
    """As `scan_many`, with a row in each lane, which leaves none idle when the cues are few."""
    rows, triggers, codes, terms = stored
    cues, cue_codes, cue_terms, offsets, budgets = asked
    constant, factor = HALF_SQUARE if metric == EUCLIDEAN else ALONG, INVERSE if metric == COSINE else ONE
    for c in range(len(cues)):
        cue, floor = _terms(cue_terms, c, constant, factor), -np.inf
        for first in range(start, stop, LANES):
            dot = singles(row_dots(codes, first, cue_codes, c) - offsets[c])
            bound = _bound(dot, _lane_terms(terms, first, constant, factor), cue)
            spared = ~bits(bound < floor) & ((1 << min(LANES, stop - first)) - 1)
            while spared:
                floor = (
                    _check(rows, triggers, first + lowest_bit(spared), cues, c, metric, costs, ids) / cue[5]
                )
                spared &= spared - 1
                budgets[c] -= 1
            if budgets[c] < 0:
                break

"""Exact top-k: byte codes give an upper bound on each score, and only rows that it spares are measured.

Rows and cues each come as `(values, whole, scanned)`. The last two are sketches, `(codes, terms, sums)`: of every
value, and the one to scan, which may be the same. Cues with no values are bytes, as the rows are then.
"""

from typing import Any

import numpy as np

from recallnet._kernels.bytewise import GROUP, byte_dots, row_dot, row_dots
from recallnet._kernels.heap import offer
from recallnet._kernels.jit import helper, kernel
from recallnet._kernels.sketch import CONSTANT, COSINE, EUCLIDEAN, FACTOR, SPARE, STEP, TERMS
from recallnet._kernels.vector import (
    LANES,
    bits,
    doubles,
    load,
    load_column,
    lowest_bit,
    singles,
    store,
    total,
    where,
)

_BLOCK_BYTES = 200_000  # Codes that stay in the processor's cache while every cue meets them.
_PAIR = 2 * LANES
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
def _bound(dot: Any, row: Any, cue: Any) -> Any:
    """At least the score. Either side holds vectors, and the other scalars."""
    return (row[0] * (cue[0] * dot) + (row[1] * cue[1] + cue[2]) + row[2]) * row[3]


@helper
def _terms(terms: Any, i: int) -> Any:
    row = np.uint64(i)
    return terms[row, STEP], terms[row, SPARE], terms[row, CONSTANT], terms[row, FACTOR]


@helper
def _lane_terms(terms: Any, first: int) -> Any:
    at = first * TERMS
    step, spare = load_column(terms, at + STEP), load_column(terms, at + SPARE)
    return step, spare, load_column(terms, at + CONSTANT), load_column(terms, at + FACTOR)


@helper
def _check(
    stored: Any, triggers: Any, i: int, asked: Any, c: int, metric: int, floor: float, heaps: Any
) -> float:
    """Measure row `i` for cue `c`, unless their whole codes rule it out. Returns the score that rows must reach."""
    (rows, (codes, terms, sums), _), (cues, (cue_codes, cue_terms, cue_sums), _), (costs, ids) = (
        stored,
        asked,
        heaps,
    )
    dot = row_dot(codes, i, cue_codes, c) - 128 * cue_sums[c, 0]
    if not len(cues):
        cost = float(sums[i, 1] + cue_sums[c, 1] - 2 * dot)
    elif _bound(np.float32(dot), _terms(terms, i), _terms(cue_terms, c)) < floor:
        return floor
    else:
        cost = _cost(rows, i, cues, c, metric, costs[c, 0])
    offer(costs, ids, c, cost, triggers[i])
    worst: float = costs[c, 0]
    score: float = 1 - worst - 1e-6 if metric == COSINE else -0.5 * worst if metric == EUCLIDEAN else -worst
    return score / float(cue_terms[c, FACTOR])


@kernel
def scan_many(
    stored: Any, triggers: Any, start: int, stop: int, asked: Any, metric: int, budgets: Any, heaps: Any
) -> None:
    """Offer rows `start:stop` to each cue's heap of costs and ids, with a cue in each lane.

    The cues' scanned codes come as pairs of tiles. Each check takes one from the cue's budget, and a cue whose
    budget has run out is dropped.
    """
    (codes, terms, _), (tiles, cue_terms, cue_sums) = stored[2], asked[2]
    count, width = len(budgets), codes.shape[1]
    floors, offsets = np.full(len(tiles) * LANES, np.inf, np.float32), np.zeros(len(tiles) * LANES, np.int32)
    active = np.zeros(len(tiles) // 2, np.int64)
    dots, marks = np.zeros((2, GROUP, LANES), np.int32), np.zeros(GROUP, np.int64)
    for c in range(count):
        active[c // _PAIR] |= 1 << (c % _PAIR)
        floors[c], offsets[c] = -np.inf, 128 * cue_sums[c, 0]

    block = GROUP * (1 + _BLOCK_BYTES // (GROUP * (width + 4 * TERMS)))
    for block_start in range(start, stop, block):
        for pair in range(len(active)):
            low, high = pair * _PAIR, pair * _PAIR + LANES
            lows, highs = (
                _lane_terms(cue_terms, low),
                _lane_terms(cue_terms, high),
            )
            for first in range(block_start, min(block_start + block, stop) if active[pair] else 0, GROUP):
                byte_dots(codes, first, tiles, (2 * pair, 2 * pair + 1), dots)
                low_floor, high_floor, marked = load(floors, low), load(floors, high), 0
                for r in range(GROUP):
                    row = _terms(terms, first + r)
                    a = _bound(singles(load(dots, r * LANES) - load(offsets, low)), row, lows)
                    b = _bound(singles(load(dots, (GROUP + r) * LANES) - load(offsets, high)), row, highs)
                    marks[r] = spared = active[pair] & ~(bits(a < low_floor) | bits(b < high_floor) << LANES)
                    marked |= (spared != 0) << r
                marked &= (1 << min(GROUP, stop - first)) - 1
                while marked:
                    r = lowest_bit(marked)
                    c = low + lowest_bit(marks[r])
                    marks[r] &= marks[r] - 1
                    marked ^= (marks[r] == 0) << r
                    floors[c] = _check(stored, triggers, first + r, asked, c, metric, floors[c], heaps)
                    budgets[c] -= 1
                    if budgets[c] < 0:
                        active[pair] &= ~(1 << (c - low))


@kernel
def scan_few(
    stored: Any, triggers: Any, start: int, stop: int, asked: Any, metric: int, budgets: Any, heaps: Any
) -> None:
    """As `scan_many`, with a row in each lane, which leaves none idle when the cues are few.

    The rows with the highest bounds in each stretch are checked first, and then rule out most of the rest.
    """
    (codes, terms, _), (cue_codes, cue_terms, cue_sums) = stored[2], asked[2]
    stretches = 1 + heaps[0].shape[1] // 4
    stretch = LANES * (1 + (stop - start) // (LANES * stretches))
    bounds, tops = np.empty(stop - start + LANES, np.float32), np.empty((stretches, LANES), np.float32)
    for c in range(len(budgets)):
        cue, floor = _terms(cue_terms, c), -np.inf
        for s in range(stretches):
            top = singles(-np.inf)
            for first in range(start + s * stretch, min(start + (s + 1) * stretch, stop), LANES):
                dot = singles(row_dots(codes, first, cue_codes, c) - 128 * cue_sums[c, 0])
                bound = _bound(dot, _lane_terms(terms, first), cue)
                store(bounds, first - start, bound)
                top = where(bound > top, bound, top) if first + LANES <= stop else top
            store(tops, s * LANES, top)
        for turn in range(2 * stretches):
            s = turn % stretches
            top = load(tops, s * LANES)
            for first in range(start + s * stretch, min(start + (s + 1) * stretch, stop), LANES):
                bound = load(bounds, first - start)
                spared = ~bits(bound < floor) & (bits(bound == top) ^ -(turn >= stretches))
                spared &= (1 << min(LANES, stop - first)) - 1
                while spared and budgets[c] >= 0:
                    floor = _check(
                        stored, triggers, first + lowest_bit(spared), asked, c, metric, floor, heaps
                    )
                    spared &= spared - 1
                    budgets[c] -= 1

"""Turn patterns into byte codes, with the terms that bound what the codes leave out."""

from typing import Any

import numpy as np

from recallnet._kernels.jit import helper, kernel
from recallnet._kernels.vector import LANES, doubles, integers, load, singles, store, total, where

EUCLIDEAN, COSINE, DOT = METRICS = tuple(range(3))

# The columns of a metric's `terms`. With y = pattern - centre, and z its projection, z is about STEP * (code - 128).
# The score of two patterns is (y . y' + CONSTANT + CONSTANT') * FACTOR * FACTOR', or a little less.
STEP = 0
SPARE = 1  # y . y' is at most the product of the coded z, plus that of the SPAREs.
CONSTANT = 2  # At least -|y|^2 / 2 for a distance, and otherwise centre . y + |centre|^2 / 2.
FACTOR = 3  # For a cosine 1 / |pattern|, or 0. Otherwise 1.
TERMS = 4

_SLACK = 1e-5  # Covers float32 rounding in the scan, which is below 1e-6.
_PROJECTION_SLACK = 1e-4  # Covers it in the projection.
_ROWS = 4


@helper
def _project(unit: Any, basis: Any, out: Any) -> None:
    """out = unit @ basis, for four rows and 2 * LANES columns at a time."""
    width = basis.shape[1]
    for column in range(0, width, 2 * LANES):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = singles(0)
        for j in range(basis.shape[0]):
            left, right = load(basis, j * width + column), load(basis, j * width + column + LANES)
            a0, a1 = a0 + left * unit[0, j], a1 + right * unit[0, j]
            b0, b1 = b0 + left * unit[1, j], b1 + right * unit[1, j]
            c0, c1 = c0 + left * unit[2, j], c1 + right * unit[2, j]
            d0, d1 = d0 + left * unit[3, j], d1 + right * unit[3, j]
        for r, (left, right) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
            store(out, r * width + column, left)
            store(out, r * width + column + LANES, right)


@helper
def _quantise(z: Any, r: int, codes: Any, step: float) -> tuple[float, float, float]:
    """Code `z[r]`, which is no longer than 1, with this step or else the finest one.

    Returns the step, at least the length of what the codes miss, and |z[r]|^2.
    """
    width, peak = z.shape[1], singles(1e-20)
    if step == 0:
        for j in range(0, width, LANES):
            square = load(z, r * width + j) * load(z, r * width + j)
            peak = where(square > peak, square, peak)
        store(z, _ROWS * width, peak)
        for j in range(LANES):
            step = max(step, np.sqrt(z[_ROWS, j]) / 127)
    error = square = singles(0)
    for j in range(0, width, LANES):
        value = load(z, r * width + j)
        store(codes, j, value * (1 / step) + 128.5)
        miss = value - (singles(load(codes, j)) - 128) * step
        error, square = error + miss * miss, square + value * value
    return step, np.sqrt(total(error)) + _PROJECTION_SLACK, float(total(square))


@kernel
def encode(rows: Any, centre: Any, basis: Any, step: float, usual: float, flip: int, out: Any) -> None:
    """Fill `codes` xor `flip`, each metric's `terms`, and `sums`: those of code - 128 and of its square.

    An array with no columns is passed over. `centre` is padded with zeros to whole vectors. An empty basis
    projects nothing away. A `step` of 0 lets each row have its own.
    """
    (count, dim), (codes, terms, sums) = rows.shape, out
    padded, projects = len(centre), basis.shape[0] > 0
    row = np.zeros(padded, np.float64)
    unit = np.zeros((_ROWS + 1, padded), np.float32)
    z = np.zeros((_ROWS + 1, basis.shape[1]), np.float32) if projects else unit
    code, sizes = np.zeros(z.shape[1], np.uint8), np.zeros(_ROWS, np.float64)
    for first in range(0, count, _ROWS):
        for r in range(min(_ROWS, count - first)):
            i = first + r
            for j in range(dim):
                row[j] = rows[i, j]
            square = along = whole = doubles(0)
            for j in range(0, padded, LANES):
                x, mean = load(row, j), load(centre, j)
                square, along = square + (x - mean) * (x - mean), along + mean * (x - mean * 0.5)
                whole += x * x
            size, length, shift = np.sqrt(total(square)), np.sqrt(total(whole)), total(along)
            # Outside this range float32 terms are not to be trusted. NaN sends a row to the exact check.
            tame = size < 1e15 and length < 1e15 and (length > 1e-15 or length == 0)
            sizes[r] = max(size, 1e-15) if tame else np.nan
            for metric in range(len(terms)):
                if terms[metric].shape[1]:
                    along_centre = shift + _SLACK * (abs(shift) + 1e-6 * (size + length) ** 2)
                    constant = -0.5 * size * size * (1 - _SLACK) if metric == EUCLIDEAN else along_centre
                    factor = 1 if metric != COSINE else 1 / length if length > 0 else 0
                    terms[metric][i, CONSTANT], terms[metric][i, FACTOR] = constant, factor
            inverse = 1 / sizes[r]
            for j in range(0, padded, LANES):
                scaled = (load(row, j) - load(centre, j)) * inverse
                store(unit, r * padded + j, where(scaled == scaled, scaled, 0))
        if projects:
            _project(unit, basis, z)
        for r in range(min(_ROWS, count - first)):
            i = first + r
            own_step, miss, kept = _quantise(z, r, code, step / sizes[r] if step else 0.0)
            # Each side's miss meets the other's length, and the parts outside the basis meet each other.
            # By Cauchy and Schwarz one product bounds all three, and it is tight for the `usual` miss.
            rest = max(1 - kept, 0) + _PROJECTION_SLACK if projects else 0
            spare = np.sqrt(miss * miss / usual + usual * (1 + miss) ** 2 + rest)
            for table in terms:
                if table.shape[1]:
                    table[i, STEP], table[i, SPARE] = sizes[r] * own_step, sizes[r] * spare
            for j in range(min(codes.shape[1], basis.shape[1] if projects else dim)):
                codes[i, j] = code[j] ^ flip
            plain = squares = integers(0)
            for j in range(0, len(code), LANES):
                signed = integers(load(code, j)) - 128
                plain, squares = plain + signed, squares + signed * signed
            sums[i, 0], sums[i, 1] = total(plain), total(squares)

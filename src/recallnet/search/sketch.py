"""Byte codes of patterns, whole or projected on their principal components.

Any centre and any orthonormal basis give a valid bound, so a sketch that was fitted to earlier
patterns is never wrong for later ones. At worst it prunes less.
"""

from __future__ import annotations

import numpy as np

from recallnet._kernels import sketch as kernels
from recallnet._kernels.bytewise import MAX_BYTES
from recallnet._kernels.vector import LANES, padded
from recallnet.search.patterns import Array, Derived, Patterns

_NO_BASIS = np.zeros((0, 0), np.float32)
_SAMPLE_VALUES = 1 << 21
_LEAST_ROWS = 4096  # Below this, projecting a cue costs about what it saves.
_LEAST_KEPT = 0.7  # The share of the variance that a projection must keep to prune anything.
_GROWTH = 4  # A sketch is fitted again when the patterns have grown this many times.


class Sketch(Derived):
    def __init__(self, patterns: Patterns, centre: Array | float, basis: Array = _NO_BASIS) -> None:
        self.basis = basis
        self.centre = np.zeros(padded(patterns.dim))
        self.centre[: patterns.dim] = centre
        self.width = basis.shape[1] or patterns.dim
        self._rows_are_codes = patterns.rows.dtype == np.uint8 and not basis.size
        stored = 0 if self._rows_are_codes else self.width
        super().__init__(self._encode_rows, (np.uint8, (stored,)), (np.float32, (kernels.TERMS,)))

    def of_patterns(self, patterns: Patterns) -> tuple[Array, Array]:
        codes, terms = self.follow(patterns.rows)
        return patterns.padded if self._rows_are_codes else codes, terms

    def of_cues(self, cues: Array) -> tuple[Array, Array, Array]:
        """Signed codes, terms, and what the rows' offset of 128 adds to a dot product, padded for a scan.

        A cue that holds NaN gets NaN terms, so that no row is pruned for it.
        """
        codes = np.empty((len(cues), self.width), np.uint8)
        terms = np.zeros((len(cues) + LANES, kernels.TERMS), np.float32)
        kernels.encode(cues, self.centre, self.basis, 0.0, codes, terms)
        if self.width > MAX_BYTES:
            terms[:, kernels.STEP] = np.nan
        signed = np.zeros((len(terms), self.width + -self.width % (4 * LANES)), np.int8)
        signed[: len(cues), : self.width] = (codes ^ 128).view(np.int8)
        return signed, terms, signed.sum(axis=1, dtype=np.int32) * 128

    def _encode_rows(self, rows: Array, codes: Array, terms: Array) -> None:
        kernels.encode(rows, self.centre, self.basis, float(self._rows_are_codes), codes, terms)


def whole(patterns: Patterns) -> Sketch:
    """Codes of every value. Bytes are their own codes."""
    if _is_due(patterns, "whole"):
        centre = 128.0 if patterns.rows.dtype == np.uint8 else _sample(patterns).mean(axis=0)
        patterns.derived["whole"] = Sketch(patterns, centre)
    sketch: Sketch = patterns.derived["whole"]
    return sketch


def projected(patterns: Patterns) -> Sketch | None:
    """Codes of the leading components, or None where they would not pay."""
    width = min(128, patterns.dim // 128 * 32)
    if patterns.passing or len(patterns) < _LEAST_ROWS or not width or patterns.dim > MAX_BYTES:
        return None
    if _is_due(patterns, "projected"):
        sample = _sample(patterns, least=2 * width)
        centre = sample.mean(axis=0)
        basis = _leading_subspace(sample - centre, width)
        patterns.derived["projected"] = None if basis is None else Sketch(patterns, centre, basis)
    sketch: Sketch | None = patterns.derived["projected"]
    return sketch


def _is_due(patterns: Patterns, name: str) -> bool:
    if name in patterns.derived and len(patterns) < _GROWTH * patterns.derived[f"{name} at"]:
        return False
    patterns.derived[f"{name} at"] = len(patterns)
    return True


def _sample(patterns: Patterns, least: int = 8) -> Array:
    sample = patterns.sample(max(least, min(_LEAST_ROWS, _SAMPLE_VALUES // patterns.dim)))
    return sample.astype(np.float64).clip(-1e15, 1e15)


def _leading_subspace(sample: Array, width: int) -> Array | None:
    """An orthonormal basis by subspace iteration, turned at random so that no axis takes all the range."""
    sample = (sample / (np.abs(sample).max() or 1)).astype(np.float32)
    fitted, held_out = np.delete(sample, slice(None, None, 8), axis=0), sample[::8]
    rng = np.random.default_rng(0)
    basis = rng.standard_normal((sample.shape[1], width))
    for _ in range(3):
        basis = np.linalg.qr((fitted.T @ (fitted @ basis.astype(np.float32))).astype(np.float64))[0]
    basis = (basis @ np.linalg.qr(rng.standard_normal((width, width)))[0]).astype(np.float32)
    kept = np.square(held_out @ basis).sum() > _LEAST_KEPT * np.square(held_out).sum()
    return basis if kept else None

"""Candidates for a cue: the patterns that correlate best with several views of it.

Two views read every value: all that is known, and what looks intact. The others, one for each shift
and each region, read a coarse grid, which makes them cheap. A candidate is a trigger and a shift,
held as `trigger * len(layout.shifts) + shift`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from recallnet._kernels import correlate as kernels
from recallnet._kernels.vector import LANES, aligned_zeros
from recallnet.recall.cue import INTACT, KNOWN, Cue
from recallnet.recall.layout import Layout
from recallnet.search.nearest import nearest
from recallnet.search.patterns import Array, Derived, Patterns
from recallnet.search.topk import NOBODY, top_k

# How many candidates come from a whole view, from all shifts, from one shift, a region and a second look.
_WHOLE, _SHIFTED, _A_SHIFT, _A_REGION, _SECOND = 22, 22, 6, 3, 8
_FEW_VALUES = 20  # With fewer, some pattern correlates well by chance, and only distance can tell.
_PEAK = 4.0  # Values further out than this, in units of the cue's spread, would drown the rest.
_EVERY_ROW = np.zeros((0, 0), bool)


class Shortlist:
    def __init__(self, patterns: Patterns, layout: Layout) -> None:
        self._patterns, self._layout = patterns, layout
        self._regions = layout.regions()
        self._own_codes = patterns.rows.dtype == np.uint8 and layout.dim == patterns.dim
        self._fine = self._codes("fine", 0 if self._own_codes else layout.dim, layout.read)
        if layout.axes:
            self._coarse = self._codes("coarse", len(layout.cell_sizes), self._cell_means)
            self._regions = self._pool(self._regions.astype(np.float32)) / layout.cell_sizes > 0.5

    def refresh(self) -> None:
        """Code new patterns. After this, threads may share the shortlist."""
        for table in (self._fine, self._coarse) if self._layout.axes else (self._fine,):
            table.follow(self._patterns.rows)

    def first_look(self, cues: Sequence[Cue], width: int, allowed: Array | None) -> list[Array]:
        """Each cue's candidates, among the rows that `allowed` marks for it. `width` multiplies their number."""
        dim, base = self._layout.dim, len(self._layout.shifts)
        weights = np.array([cue.weights[: INTACT + 1, :dim] for cue in cues])
        if not self._layout.axes:
            weights = np.concatenate([weights, weights[:, INTACT:] * self._regions], axis=1)
        values = np.broadcast_to(self._values(cues)[:, None], weights.shape)
        triggers = self._scan(self._fine_codes(), values, weights, _WHOLE * width, allowed)[1].reshape(
            len(cues), -1
        )
        shifts = np.zeros_like(triggers)
        if self._layout.axes:
            more_triggers, more_shifts = self._scan_coarse(cues, width, allowed)
            triggers, shifts = np.hstack([triggers, more_triggers]), np.hstack([shifts, more_shifts])
        found = [t[t != NOBODY] * base + s[t != NOBODY] for t, s in zip(triggers, shifts, strict=True)]
        for i in np.flatnonzero(weights[:, INTACT].sum(axis=1) < _FEW_VALUES).tolist():
            found[i] = np.append(
                found[i], self._closest(cues[i], width, None if allowed is None else allowed[i]) * base
            )
        return [np.unique(candidates) for candidates in found]

    def second_look(self, cues: Sequence[Cue], allowed: Array | None) -> list[Array]:
        """The patterns that share the most intact values exactly, whatever has replaced the others."""
        rows, total = self._patterns.padded, len(self._patterns)
        intact = np.array([self._intact(cue) for cue in cues])
        width = rows.shape[1] * rows.itemsize
        values = aligned_zeros((len(cues), width + -width % 64), np.uint8)
        counted = np.zeros(values.shape, bool)
        counted[:, :width] = np.isfinite(intact).repeat(rows.itemsize, axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            values[:, :width] = (
                (intact if rows.dtype.kind == "f" else np.rint(intact)).astype(rows.dtype).view(np.uint8)
            )
        masks = np.packbits(counted, axis=1, bitorder="little").view(np.int64)
        stored = self._patterns.triggers, rows.view(np.uint8)

        def scan(part: slice, span: slice, costs: Array, ids: Array) -> None:
            asked = values[part], masks[part], _EVERY_ROW if allowed is None else allowed[part]
            kernels.agree(stored, span.start, span.stop, asked, costs, ids)

        triggers = top_k(scan, len(cues), total, min(_SECOND, total), work=width)[1]
        return [t[t != NOBODY] * len(self._layout.shifts) for t in triggers]

    def _intact(self, cue: Cue) -> Array:
        """The whole flat cue, with NaN for all but its intact values."""
        return self._layout.scatter(np.where(cue.weights[INTACT, : self._layout.dim], cue.raw, np.nan))

    def _values(self, cues: Sequence[Cue]) -> Array:
        values: Array = np.clip([cue.values[KNOWN, : self._layout.dim] for cue in cues], -_PEAK, _PEAK)
        return values

    def _closest(self, cue: Cue, width: int, allowed: Array | None) -> Array:
        with self._patterns.lock:
            triggers = nearest(self._patterns, self._intact(cue)[None], _WHOLE * width, "euclidean")[0][0]
        kept = slice(None) if allowed is None else np.isin(triggers, self._patterns.triggers[allowed])
        return np.asarray(triggers[kept], np.int64)

    def _fine_codes(self) -> tuple[Array, Array]:
        codes, ranges = self._fine.columns
        return self._patterns.padded if self._own_codes else codes, ranges

    def _scan_coarse(self, cues: Sequence[Cue], width: int, allowed: Array | None) -> tuple[Array, Array]:
        layout, count, moves = self._layout, len(cues), len(self._layout.shifts) - 1
        both = np.zeros((2, count, layout.dim + 1), np.float32)
        both[:, :, :-1] = self._values(cues), [cue.sound for cue in cues]
        both[0] *= both[1]
        sums, mass = self._pool(both.take(layout.sources, axis=2).reshape(-1, layout.dim)).reshape(
            2, count, moves + 1, -1
        )
        order = [*range(1, moves + 1), *[0] * len(self._regions)]
        means, shares = (sums / np.maximum(mass, 1))[:, order], (mass / layout.cell_sizes)[:, order]
        weights = (
            shares / shares.max(axis=2, keepdims=True).clip(1e-9)
        ) ** 6  # A part says little of its cell.
        weights[:, moves:] *= self._regions
        costs, triggers = self._scan(tuple(self._coarse.columns), means, weights, _A_SHIFT * width, allowed)
        best = np.argsort(costs[:, :moves].reshape(count, -1), kind="stable")[:, : _SHIFTED * width]
        moved = np.take_along_axis(triggers[:, :moves].reshape(count, -1), best, axis=1)
        partial = triggers[:, moves:, : _A_REGION * width].reshape(count, -1)
        return np.hstack([moved, partial]), np.hstack([1 + best // triggers.shape[2], np.zeros_like(partial)])

    def _scan(
        self, coded: tuple[Array, ...], values: Array, weights: Array, k: int, allowed: Array | None
    ) -> tuple[Array, Array]:
        """Costs and triggers, shaped (cues, views, k), for views shaped (cues, views, values)."""
        count, each, dim = weights.shape
        tile_count, total = -(-count * each // LANES), len(self._patterns)
        tiles = aligned_zeros((2 * tile_count, -(-dim // 4), LANES, 4), np.int8)
        stats = np.ones((3, tile_count * LANES), np.float32)
        values, weights = (np.array(a, np.float32, order="C").reshape(-1, dim) for a in (values, weights))
        kernels.prepare(values, weights, tiles, stats)
        stored = self._patterns.triggers, *coded
        asked = tiles, stats, np.arange(count * each) // each, _EVERY_ROW if allowed is None else allowed

        def scan(views: slice, rows: slice, costs: Array, ids: Array) -> None:
            kernels.scan(stored, rows.start, rows.stop, asked, views.start, costs, ids)

        costs, triggers = top_k(scan, count * each, total, min(k, total), work=3 * dim)
        return costs.reshape(count, each, -1), triggers.reshape(count, each, -1)

    def _codes(self, name: str, width: int, source: Callable[[Array], Array]) -> Derived:
        table = Derived(
            lambda rows, *out: kernels.stretch(source(rows), *out), (np.uint8, (width,)), (np.float32, (2,))
        )
        self._patterns.derived[name] = table
        return table

    def _cell_means(self, rows: Array) -> Array:
        means: Array = self._pool(self._layout.read(rows)) / self._layout.cell_sizes
        return means

    def _pool(self, rows: Array) -> Array:
        sums = np.zeros((len(rows), len(self._layout.cell_sizes)))
        kernels.pool(rows, self._layout.cells, sums)
        return sums

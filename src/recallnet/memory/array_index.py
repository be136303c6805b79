"""Nets of arrays and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.media.file import File
from recallnet.memory.files import picture_of
from recallnet.memory.index import Index
from recallnet.memory.nets import Array, Column, Net
from recallnet.recall.arrays import ArrayRecall
from recallnet.recall.match import Match
from recallnet.search.nearest import METRICS, nearest
from recallnet.search.patterns import Patterns
from recallnet.store.rows import Ints, Rows
from recallnet.store.store import Store


class ArrayIndex(Index):
    def __init__(self, net: Net, store: Store, number: int, dtype: np.dtype[Any]) -> None:
        super().__init__(net, store, number)
        self._complex = dtype.kind == "c"
        self._shape = (*net.shape, 2) if self._complex else net.shape
        self._patterns = Patterns(self._real(np.zeros((1, 1), dtype)).dtype, net.size * (1 + self._complex))
        self._recall = ArrayRecall(self._patterns, self._shape)

    def nearest(self, cues: Any, k: int, metric: str) -> tuple[Array, Array]:
        if metric not in METRICS:
            raise ValueError(f"metric is {metric!r}; choose from {', '.join(METRICS)}")
        array = self.net.numbers(cues if isinstance(cues, list | np.ndarray) else [cues])
        one = array.shape in (self.net.shape, (self.net.size,)) and array.shape[1:] != self.net.shape
        values, known = self._cues(array[None] if one else array)
        return nearest(
            self._patterns, values if known is None else np.where(known, values, np.nan), k, metric
        )

    def tagged(self, cues: Column) -> Sequence[Ints | None]:
        if self.net.size > 1:
            return [None] * len(cues)
        values, known = self._cues(cues)
        rows, triggers = self._patterns.rows, self._patterns.triggers
        if rows.dtype.kind == "f":  # A float32 net is cued with Python floats too.
            with np.errstate(over="ignore"):
                values = values.astype(rows.dtype)
        return [
            triggers[(rows == value).all(axis=1) & (known is None or known[i].all())]
            for i, value in enumerate(values)
        ]

    def match(self, cues: Column, among: Sequence[Ints] | None) -> list[Match]:
        values, known = self._cues(cues)
        return self._recall.match(values, np.ones(values.shape, bool) if known is None else known, among)

    def _reserve(self, count: int) -> None:
        self._patterns.reserve(count)

    def _add(self, rows: Rows) -> None:
        self._patterns.add(rows.triggers, self._real(np.reshape(self.net.decode(rows), (len(rows), -1))))

    def _remove(self, triggers: Ints) -> None:
        self._patterns.remove(triggers)

    def _cues(self, cues: Column) -> tuple[Array, Array | None]:
        """Flat cues, and which of their values are known, or None if all are."""
        net = self.net
        array = net.numbers([self._pattern_of(cue) for cue in cues] if isinstance(cues, list) else cues)
        if len(array) and array.shape[1:] not in (net.shape, (net.size,)):
            raise net.refusal(f"it holds shape {net.shape}, but the cue has {array.shape[1:]}")
        if array.dtype.kind == "c" and not self._complex:
            raise net.refusal("it holds real numbers, but the cue is complex")
        values = np.asarray(array).reshape(len(array), net.size)
        unknown = np.ma.getmaskarray(array).reshape(values.shape) if np.ma.is_masked(array) else None
        if values.dtype.kind in "fc" and not np.isfinite(values).all():
            unknown = np.isnan(values) if unknown is None else unknown | np.isnan(values)
            if (np.isinf(values) & ~unknown).any():
                raise net.refusal("a cue has an infinite value; mark unknown values with NaN or a mask")
        if self._complex:
            values = values.astype(np.result_type(values, np.complex64))
        return self._real(values), None if unknown is None else ~unknown.repeat(1 + self._complex, axis=1)

    def _pattern_of(self, cue: Any) -> Any:
        """A picture, at the size and in the colours of the net's patterns. Any other cue stays as it is."""
        if not (shape := self.net.picture_shape) or not (
            isinstance(cue, Path | File) or hasattr(cue, "getexif")
        ):
            return cue
        from PIL.Image import Resampling

        try:
            picture = picture_of(cue)
        except ValueError as error:
            raise self.net.refusal(f"{cue}: {error}") from None
        picture = picture.convert("RGB" if shape[2:] == (3,) else "L").resize(
            (shape[1], shape[0]), Resampling.BOX
        )
        return np.asarray(picture).reshape(self.net.shape)

    @staticmethod
    def _real(rows: Array) -> Array:
        """Flat rows in a dtype that kernels take. A complex number counts as two real ones."""
        if rows.dtype.kind == "c":
            rows = np.ascontiguousarray(rows).view(rows.real.dtype)
        if rows.dtype.kind == "f":
            return rows.astype(np.float32 if rows.itemsize <= 4 else np.float64, copy=False)
        return rows.astype(np.uint8 if rows.dtype.kind == "b" else rows.dtype.newbyteorder("="), copy=False)

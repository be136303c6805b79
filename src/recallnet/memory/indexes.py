"""A net's values in RAM, in the form that searches need, following the store as it changes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from recallnet.memory.nets import Array, Column, Net
from recallnet.recall.arrays import ArrayRecall
from recallnet.recall.match import Match
from recallnet.search.nearest import METRICS, nearest
from recallnet.search.patterns import Patterns
from recallnet.store.rows import Ints, Rows
from recallnet.store.store import Mark, Store


class Index(ABC):
    def __init__(self, net: Net) -> None:
        self.net = net
        self._mark = Mark()

    def follow(self, store: Store, net: int) -> None:
        if self._mark != store.mark:
            forgotten, gained = store.since(net, self._mark)
            if len(forgotten):
                self._remove(forgotten)
            if self._mark == Mark():
                self._reserve(store.count(net))
            for rows in gained:
                self._add(rows)
            self._mark = store.mark

    def _reserve(self, count: int) -> None:  # noqa: B027
        """Make room for the first rows, where that saves copying."""

    @abstractmethod
    def _add(self, rows: Rows) -> None: ...

    @abstractmethod
    def _remove(self, triggers: Ints) -> None: ...

    @abstractmethod
    def tagged(self, cues: Column) -> Sequence[Ints | None]:
        """For each cue that is a mere tag, such as a label, the triggers that carry it. Otherwise None."""

    @abstractmethod
    def match(self, cues: Column, among: Sequence[Ints] | None) -> list[Match]: ...


class ArrayIndex(Index):
    def __init__(self, net: Net, dtype: np.dtype[Any]) -> None:
        super().__init__(net)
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
        net, array = self.net, self.net.numbers(cues)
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

    @staticmethod
    def _real(rows: Array) -> Array:
        """Flat rows in a dtype that kernels take. A complex number counts as two real ones."""
        if rows.dtype.kind == "c":
            rows = np.ascontiguousarray(rows).view(rows.real.dtype)
        if rows.dtype.kind == "f":
            return rows.astype(np.float32 if rows.itemsize <= 4 else np.float64, copy=False)
        return rows.astype(np.uint8 if rows.dtype.kind == "b" else rows.dtype.newbyteorder("="), copy=False)


class TextIndex(Index):
    def __init__(self, net: Net) -> None:
        super().__init__(net)
        self._texts: dict[int, str] = {}

    def tagged(self, cues: Column) -> Sequence[Ints | None]:
        return [np.array([t for t, text in self._texts.items() if text == cue], np.int64) for cue in cues]

    def match(self, cues: Column, among: Sequence[Ints] | None) -> list[Match]:
        raise NotImplementedError

    def _add(self, rows: Rows) -> None:
        self._texts.update(zip(rows.triggers.tolist(), self.net.decode(rows), strict=True))

    def _remove(self, triggers: Ints) -> None:
        for trigger in triggers.tolist():
            self._texts.pop(trigger, None)


def index_for(net: Net) -> Index:
    return TextIndex(net) if net.dtype is None else ArrayIndex(net, net.dtype)

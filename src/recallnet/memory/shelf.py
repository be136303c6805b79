"""Items on a store: typed values in, typed values out, and an index for each net that is searched."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from recallnet.memory import files
from recallnet.memory.nets import Column, Net
from recallnet.store.rows import Ints, Rows
from recallnet.store.store import Store

if TYPE_CHECKING:
    from recallnet.memory.index import Index

Item = dict[str, Any]


class Shelf:
    """Methods hold while the store is being read or written."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.indexes: dict[str, Index] = {}

    def nets(self) -> list[tuple[int, Net]]:
        return [self.net(name) for name in self.store.nets]

    def net(self, name: str) -> tuple[int, Net]:
        """A net's number in the store, and what it holds."""
        if name not in self.store.nets:
            raise ValueError(
                f"no net is called {name!r}; this memory has {', '.join(map(repr, self.store.nets))}"
            )
        number, spec = self.store.nets[name]
        return number, Net.from_spec(name, spec)

    def known(self, triggers: Iterable[int]) -> Ints:
        """The triggers as an array. Raises KeyError for one that the store does not hold."""
        numbers = triggers.tolist() if isinstance(triggers, np.ndarray) else list(triggers)
        for trigger in numbers:
            if (
                isinstance(trigger, bool)
                or not isinstance(trigger, int | np.integer)
                or int(trigger) not in self.store
            ):
                raise KeyError(f"no trigger {trigger}")
        return np.array(numbers, np.int64)

    def put(self, name: str, triggers: Ints, column: Column, *, linking: bool = False) -> int:
        """Store a value for each trigger, new or else being linked to. Returns about how many bytes that took."""
        if name not in self.store.nets:
            self.store.set_net(name, Net.for_values(name, column).spec)
        number, net = self.net(name)
        rows = net.encode(triggers, column)
        if linking and any(self.store.read(number, triggers)):
            raise net.refusal(f"trigger {triggers[0]} already fills it, and is never altered")
        (self.store.insert if linking else self.store.append)(number, rows)
        if net.kind != "file":
            return len(rows.data)
        for trigger, upload in zip(triggers.tolist(), column, strict=True):
            upload.store(self.store, trigger, number)
        return sum(upload.file.size for upload in column)

    def column(self, name: str, rows: Rows, *, load_bytes: int = 0) -> Column:
        """The values in these rows. Files of up to `load_bytes` are read now, and larger ones when needed."""
        number, net = self.net(name)
        column = net.decode(rows)
        if net.kind != "file":
            return column
        pairs = zip(column, rows.triggers.tolist(), strict=True)
        return [
            files.attached(file, self.store, trigger, number, load=file.size <= load_bytes)
            for file, trigger in pairs
        ]

    def values(self, name: str, blocks: Iterable[Rows], *, load_bytes: int = 0) -> Iterator[tuple[int, Any]]:
        net = self.net(name)[1]
        for rows in blocks:
            column = self.column(name, rows, load_bytes=load_bytes)
            yield from (
                (trigger, net.single(column, place)) for place, trigger in enumerate(rows.triggers.tolist())
            )

    def items(self, triggers: Ints, *, load_bytes: int = 0) -> dict[int, Item]:
        """The items of sorted, distinct triggers."""
        items: dict[int, Item] = {trigger: {} for trigger in triggers.tolist()}
        for name, (number, _) in self.store.nets.items():
            for trigger, value in self.values(name, self.store.read(number, triggers), load_bytes=load_bytes):
                items[trigger][name] = value
        return items

    def stacks(self, triggers: Ints) -> dict[str, Any]:
        """Each net's values for these triggers, in their order, with the missing ones masked or None."""
        wanted, order = np.unique(triggers, return_inverse=True)
        stacks = {}
        for number, net in self.nets():
            stack = (
                np.zeros((len(wanted), *net.shape), net.dtype) if net.dtype else np.full(len(wanted), None)
            )
            empty = np.ones(len(wanted), bool)
            for rows in self.store.read(number, wanted):
                places = wanted.searchsorted(rows.triggers)
                stack[places], empty[places] = self.column(net.name, rows), False
            if len(wanted) and empty.all():
                continue
            if net.dtype and empty.any():
                stack = np.ma.array(stack, mask=empty.repeat(net.size).reshape(stack.shape))
            if not np.array_equal(wanted, triggers):
                stack = stack[order]
            stacks[net.name] = stack if net.dtype else stack.tolist()
        return stacks

    def index(self, name: str) -> Index:
        """The net's index, brought up to date."""
        index = self.indexes.pop(name, None)  # So that an interruption drops a half-updated one.
        if index is None:
            index = self._new_index(*self.net(name))
        index.follow()
        self.indexes[name] = index
        return index

    def _new_index(self, number: int, net: Net) -> Index:
        # Imported here, so that what does not search does not load Numba.
        if net.dtype is not None:
            from recallnet.memory.array_index import ArrayIndex

            return ArrayIndex(net, self.store, number, net.dtype)
        from recallnet.memory.content_index import FileIndex, TextIndex

        return (TextIndex if net.kind == "text" else FileIndex)(net, self.store, number)

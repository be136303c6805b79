"""The trigger memory: the paper's network at its fixed point, stored without loss."""

from __future__ import annotations

import copy
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from recallnet.errors import StoreError
from recallnet.memory.export import write_nets
from recallnet.memory.found import Found
from recallnet.memory.nets import Array, Column, Net, as_column, column_of_one
from recallnet.store.rows import Ints, Rows
from recallnet.store.store import Store

if TYPE_CHECKING:
    from recallnet.memory.indexes import Index

Item = dict[str, Any]

_CUES_A_SNAPSHOT = 256
_RUNNERS_UP = 4
_BULK_BYTES = 2**21  # After a write this large the log is emptied, so that it does not double the disk used.


class Memory:
    """Items, each under a trigger of its own. An item maps the names of nets to values.

    Parameters
    ----------
    path
        The store's file. With none, the memory lives in RAM.
    create
        Whether to create the file if there is none.

    Threads may share a memory, and processes may share its file.

    Examples
    --------
    >>> memory = Memory()
    >>> trigger = memory.learn({"shape": np.eye(2), "name": "diagonal"})
    >>> memory.fire(trigger)["name"]
    'diagonal'
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, create: bool = True) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self._store = Store(self.path, create=create)
        self._indexes: dict[str, Index] = {}

    def close(self) -> None:
        self._store.database.close()
        self._indexes = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._store.reading():
            return len(self._store)

    def __iter__(self) -> Iterator[int]:
        """The triggers, oldest first."""
        with self._store.reading():
            return iter(self._store.triggers().tolist())

    def __contains__(self, trigger: object) -> bool:
        with self._store.reading():
            return isinstance(trigger, int | np.integer) and int(trigger) in self._store

    def __repr__(self) -> str:
        try:
            nets = "".join(f"; {name}: {net}" for name, net in self.nets.items())
            state = f"{len(self):,} item{'s' * (len(self) != 1)}{nets}"
        except (ValueError, StoreError):
            state = "closed or unreadable"
        return f"<Memory {'in RAM' if self.path is None else repr(str(self.path))}: {state}>"

    @property
    def nets(self) -> dict[str, Net]:
        """What each net holds."""
        with self._store.reading():
            return {net.name: net for _, net in self._nets()}

    def counts(self) -> dict[str, int]:
        """How many items fill each net."""
        with self._store.reading():
            return {net.name: self._store.count(number) for number, net in self._nets()}

    def learn(self, item: Mapping[str, Any]) -> int:
        """Store an item under a new trigger, and return that. Once this returns, the item is durable."""
        return int(self._learn(1, {name: (None, column) for name, column in _as_columns(item).items()})[0])

    def learn_many(self, items: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> Ints:
        """Store all of these items or none, and return their triggers.

        `items` maps each net to its values, one an item, or is a list of items.
        """
        if isinstance(items, Mapping):
            count, columns = _equal_columns(items)
            return self._learn(count, {name: (None, column) for name, column in columns.items()})
        gathered: dict[str, tuple[list[int], list[Any]]] = {}
        count = 0
        for count, item in enumerate(items, 1):
            for name in _as_columns(item):
                places, values = gathered.setdefault(name, ([], []))
                places.append(count - 1)
                values.append(item[name])
        return self._learn(count, gathered)

    def link(self, trigger: int, item: Mapping[str, Any]) -> None:
        """Fill nets that this trigger has left empty."""
        columns = _as_columns(item)
        with self._store.writing():
            triggers = self._known([trigger])
            for name, column in columns.items():
                number, rows = self._encode(name, triggers, column)
                if any(self._store.read(number, triggers)):
                    raise ValueError(
                        f"net {name!r}: trigger {trigger} already fills it, and is never altered"
                    )
                self._store.insert(number, rows)

    def forget(self, triggers: int | Iterable[int] = ()) -> None:
        """Remove one item or many, and erase their bytes from the disk.

        Raises StoreError if they are removed but not yet erased; `forget()` then finishes the work.
        """
        with self._store.database.lock:
            with self._store.writing():
                self._store.remove(self._known(triggers if isinstance(triggers, Iterable) else [triggers]))
            self._store.erase()
            with self._store.reading():
                for name in list(self._indexes):
                    self._index(name)

    def fire(self, trigger: int, *, strength: float = 1.0) -> Item:
        """The item, exactly as it was learned. A strength below 1 scales its arrays: the faint recall."""
        _check_share("strength", strength)
        with self._store.reading():
            item = self._items(self._known([trigger]))[int(trigger)]
        return {name: _faint(v, strength) if isinstance(v, np.ndarray) else v for name, v in item.items()}

    def fire_many(self, triggers: Iterable[int], *, strength: float = 1.0) -> dict[str, Any]:
        """Each net's values for these triggers: arrays and numbers stacked, the rest in lists.

        Where an item leaves a net empty, its row is masked, or its entry is None.
        """
        _check_share("strength", strength)
        with self._store.reading():
            wanted, order = np.unique(self._known(triggers), return_inverse=True)
            fired = {}
            for number, net in self._nets():
                stack = (
                    np.zeros((len(wanted), *net.shape), net.dtype)
                    if net.dtype
                    else np.full(len(wanted), None)
                )
                empty = np.ones(len(wanted), bool)
                for rows in self._store.read(number, wanted):
                    places = wanted.searchsorted(rows.triggers)
                    stack[places], empty[places] = net.decode(rows), False
                if len(wanted) and empty.all():
                    continue
                if net.dtype and empty.any():
                    stack = np.ma.array(stack, mask=empty.repeat(net.size).reshape(stack.shape))
                if not np.array_equal(order, np.arange(len(wanted))):
                    stack = stack[order]
                fired[net.name] = (
                    _faint(stack, strength) if net.shape else stack if net.dtype else stack.tolist()
                )
        return fired

    def items(self) -> Iterator[tuple[int, Item]]:
        """Each trigger with its item, oldest first."""
        triggers = list(self)
        step = max(1, _BULK_BYTES // (1024 + sum(8 * net.size for net in self.nets.values())))
        for start in range(0, len(triggers), step):
            with self._store.reading():
                items = self._items(
                    np.array([t for t in triggers[start : start + step] if t in self._store], np.int64)
                )
            yield from items.items()

    def daydream(
        self,
        count: int | None = None,
        *,
        strength: float = 1.0,
        seed: int | None = None,
        net: str | None = None,
    ) -> Iterator[tuple[int, Item]]:
        """Fire random triggers, `count` times or without end, and yield each with its item.

        With `net`, only triggers that fill that net fire.
        """
        _check_share("strength", strength)
        rng = np.random.default_rng(seed)
        with self._store.reading():
            blocks = [] if net is None else self._store.scan(self._net(net)[0])
            triggers = list(self) if net is None else [t for rows in blocks for t in rows.triggers.tolist()]

        def dreams() -> Iterator[tuple[int, Item]]:
            while triggers:
                place = int(rng.integers(len(triggers)))
                try:
                    item = self.fire(triggers[place], strength=strength)
                except KeyError:  # Forgotten since the daydream began.
                    del triggers[place]
                else:
                    yield triggers[place], item

        return itertools.islice(dreams(), count)

    def nearest(self, net: str, cues: Any, k: int = 1, *, metric: str = "euclidean") -> tuple[Ints, Array]:
        """The exact `k` nearest patterns to each cue: triggers and distances, both shaped (cues, k).

        `metric` is "euclidean", "cosine" (one less the cosine) or "dot" (the product, largest first).
        Masked and NaN values of a cue are left out. Ties go to the older trigger, and a net with fewer
        than `k` patterns gives fewer columns.
        """
        from recallnet.memory.indexes import ArrayIndex

        if operator.index(k) < 1:
            raise ValueError(f"k is {k}; ask for at least 1")
        with self._store.database.lock:
            with self._store.reading():
                if not self._store.nets:
                    return np.zeros((len(cues), 0), np.int64), np.zeros((len(cues), 0))
                index = self._index(net)
            if not isinstance(index, ArrayIndex):
                raise index.net.refusal(f"it holds {index.net}, which has no distances; use recall")
            return index.nearest(cues, k, metric)

    def recall(self, cue: Mapping[str, Any], *, false_accepts: float = 0.01) -> Found:
        """The item that this cue is a copy or a damaged part of, or the verdict that there is none.

        The cue gives values for one net or several. At most a share `false_accepts` of the cues that
        were never learned are let through.
        """
        return self._recall(1, _as_columns(cue), false_accepts)[0]

    def recall_many(self, cues: Mapping[str, Any], *, false_accepts: float = 0.01) -> list[Found]:
        """`recall` for many cues. `cues` maps each net to its values, one a cue."""
        return self._recall(*_equal_columns(cues), false_accepts)

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a complete copy that opens as a store. Safe while the memory is in use."""
        with self._store.reading():
            self._store.database.backup(Path(path).expanduser(), overwrite=overwrite)

    def export(
        self, folder: str | os.PathLike[str], *, progress: Callable[[int], Any] = int
    ) -> dict[str, Any]:
        """Write everything in open formats into a new or empty folder, and return its manifest."""
        store = self._store
        with store.reading():
            nets = ((net, store.count(number), store.scan(number)) for number, net in self._nets())
            return write_nets(nets, len(store), Path(folder).expanduser(), progress)

    def verify(self) -> int:
        """Check every stored byte, and return the number of items. Raises DamagedStoreError."""
        with self._store.reading():
            self._store.verify()
            return len(self._store)

    def _nets(self) -> list[tuple[int, Net]]:
        return [self._net(name) for name in self._store.nets]

    def _net(self, name: str) -> tuple[int, Net]:
        if name not in self._store.nets:
            raise ValueError(
                f"no net is called {name!r}; this memory has {', '.join(map(repr, self._store.nets))}"
            )
        number, spec = self._store.nets[name]
        return number, Net.from_spec(name, spec)

    def _known(self, triggers: Iterable[int]) -> Ints:
        numbers = triggers.tolist() if isinstance(triggers, np.ndarray) else list(triggers)
        for trigger in numbers:
            if (
                isinstance(trigger, bool)
                or not isinstance(trigger, int | np.integer)
                or trigger not in self._store
            ):
                raise KeyError(f"no trigger {trigger}")
        return np.array(numbers, np.int64)

    def _learn(self, count: int, columns: Mapping[str, tuple[list[int] | None, Column]]) -> Ints:
        """`columns` gives each net's values, and which of the `count` items have them, or None for all."""
        written = 0
        with self._store.writing():
            triggers = self._store.new_triggers(count)
            for name, (places, column) in columns.items() if count else ():
                number, rows = self._encode(name, triggers if places is None else triggers[places], column)
                self._store.append(number, rows)
                written += len(rows.data)
        if written > _BULK_BYTES:
            with suppress(StoreError):  # The items are safe in the log either way.
                self._store.database.empty_log(0)
        return triggers

    def _encode(self, name: str, triggers: Ints, column: Column) -> tuple[int, Rows]:
        if name not in self._store.nets:
            self._store.add_net(name, Net.for_values(name, column).spec)
        number, net = self._net(name)
        return number, net.encode(triggers, column)

    def _items(self, triggers: Ints) -> dict[int, Item]:
        """The items of sorted, distinct triggers."""
        items: dict[int, Item] = {trigger: {} for trigger in triggers.tolist()}
        for number, net in self._nets():
            for rows in self._store.read(number, triggers):
                column = net.decode(rows)
                for place, trigger in enumerate(rows.triggers.tolist()):
                    items[trigger][net.name] = net.single(column, place)
        return items

    def _index(self, name: str) -> Index:
        from recallnet.memory.indexes import index_for

        number, net = self._net(name)
        index = self._indexes.pop(name, None) or index_for(net)
        index.follow(self._store, number)  # If this is interrupted, the half-updated index is dropped.
        self._indexes[name] = index
        return index

    def _recall(self, count: int, cues: dict[str, Column], false_accepts: float) -> list[Found]:
        from recallnet.memory.evidence import weigh

        _check_share("false_accepts", false_accepts)
        results: list[Found] = []
        for start in range(0, count, _CUES_A_SNAPSHOT):
            part = {
                name: copy.deepcopy(column[start : start + _CUES_A_SNAPSHOT]) for name, column in cues.items()
            }
            with self._store.reading():
                if not self._store.nets:
                    return [Found(None, None, 0.0)] * count
                answers = weigh({name: self._index(name) for name in cues}, part, len(self._store))
                items = self._items(np.unique(np.concatenate([joint.triggers[:1] for joint, _ in answers])))
            for i, (joint, matches) in enumerate(answers):
                best, *others = joint.triggers[: 1 + _RUNNERS_UP].tolist() or [None]
                fits = {name: m.fit for name, m in matches.items() if m.fit and m.triggers[0] == best}
                trigger = best if joint.chance <= false_accepts else None
                cue = {name: column[i] for name, column in part.items()}
                item = None if best is None else copy.deepcopy(items[best])
                results.append(Found(trigger, best, 1 - joint.chance, tuple(others), fits, item, cue))
        return results


def _as_columns(item: Mapping[str, Any]) -> dict[str, Column]:
    if not isinstance(item, Mapping) or not item:
        raise ValueError(
            f'expected a mapping from net names to values, such as {{"image": array}}, not {item!r:.40}'
        )
    return {name: column_of_one(value) for name, value in item.items()}


def _equal_columns(batch: Mapping[str, Any]) -> tuple[int, dict[str, Column]]:
    columns = {name: as_column(name, batch[name]) for name in _as_columns(batch)}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"every net needs the same number of values, but they have {lengths}")
    return next(iter(lengths.values())), columns


def _check_share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} is {value}; it must be from 0 to 1")


def _faint(array: Array, strength: float) -> Array:
    return array if strength == 1 else array * float(strength)

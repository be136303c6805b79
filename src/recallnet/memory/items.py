"""Items as callers give them, as columns of values, and as callers get them back."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recallnet import threads
from recallnet._types import Array, Ints
from recallnet.matching.net import Column, Net
from recallnet.media.extraction import decoding, examine
from recallnet.media.file import File, identify
from recallnet.memory.encoding import single
from recallnet.memory.files import locate, located

#: Maps the names of nets to values.
Item = dict[str, Any]

_ANY_TRIGGER = range(2**63 - 1)


class Filled(NamedTuple):
    """What a batch of items holds in one net."""

    places: Sequence[int] | Ints | None  # Which of the items have a value, or None if all do.
    values: Column


#: A batch of items, by net.
Columns = Mapping[str, Filled]


class Piece(NamedTuple):
    """Some triggers' values in one net."""

    net: Net
    triggers: Ints
    values: Column


def column_of_one(value: Any) -> Column:
    """One value as a column."""
    return value[None] if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" else [value]


def as_columns(item: Mapping[str, Any]) -> dict[str, Column]:
    """One item or cue, as columns of one value."""
    if not isinstance(item, Mapping) or not item:
        raise ValueError(f'expected a mapping from net names to values, such as {{"image": array}}, not {item!r:.40}')
    return {name: column_of_one(value) for name, value in item.items()}


def equal_columns(batch: Mapping[str, Any]) -> tuple[int, dict[str, Column]]:
    """The number of items or cues in a mapping from nets to many values, and its columns."""
    columns = {name: _as_column(name, batch[name]) for name in as_columns(batch)}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"every net needs the same number of values, but they have {lengths}")
    return next(iter(lengths.values())), columns


def gather_items(items: Iterable[Mapping[str, Any]]) -> tuple[int, Columns]:
    """The number of these items, and their columns."""
    places: dict[str, list[int]] = {}
    values: dict[str, list[Any]] = {}
    count = 0
    for item in items:
        for name in as_columns(item):
            places.setdefault(name, []).append(count)
            values.setdefault(name, []).append(item[name])
        count += 1
    return count, {name: Filled(places[name], values[name]) for name in places}


def examine_files(name: str, column: Column) -> Column:
    """Decode any files among a net's new values, on every core. Call it before the store is locked."""
    if not isinstance(column, list) or not any(isinstance(value, Path | File) for value in column):
        return column
    return threads.run(partial(_examined, name), column)


def take(column: Column, places: list[int]) -> Column:
    """The values at these places."""
    return [column[place] for place in places] if isinstance(column, list) else column[places]


def known(triggers: Iterable[int], held: Container[int] = _ANY_TRIGGER) -> Ints:
    """The triggers as an array, in their own shape. Raises KeyError for one that is not held."""
    given = np.array(triggers if hasattr(triggers, "__array__") else list(triggers), object)
    for trigger in given.flat:
        if isinstance(trigger, bool) or not isinstance(trigger, int | np.integer) or int(trigger) not in held:
            raise KeyError(f"no trigger {trigger}")
    return given.astype(np.int64)


def check_net(name: str, names: Collection[str]) -> None:
    """Refuse a name that is not among a memory's nets."""
    if name not in names:
        raise ValueError(f"no net is called {name!r}; this memory has {', '.join(map(repr, names))}")


def as_items(triggers: Ints, pieces: Iterable[Piece]) -> dict[int, Item]:
    """Each trigger's item."""
    items: dict[int, Item] = {trigger: {} for trigger in triggers.tolist()}
    for net, some, column in pieces:
        for place, trigger in enumerate(some.tolist()):
            items[trigger][net.name] = single(net, column, place)
    return items


def as_stacks(triggers: Ints, nets: Collection[Net], pieces: Iterable[Piece]) -> dict[str, Any]:
    """Each net's values for these triggers, in their order and shape, with the missing ones masked or None."""
    distinct, order = np.unique(triggers, return_inverse=True)
    stacks: dict[str, _Stack] = {}
    for net, some, column in pieces:
        if net.name not in stacks:
            stacks[net.name] = _Stack(net, len(distinct))
        stacks[net.name].fill(distinct.searchsorted(some), column)
    if not len(distinct):
        stacks = {net.name: _Stack(net, 0) for net in nets}
    rows = None if np.array_equal(distinct, triggers) else order.reshape(triggers.shape)
    return {net.name: stacks[net.name].result(rows) for net in nets if net.name in stacks}


class _Stack:
    """One net's values for some distinct triggers."""

    def __init__(self, net: Net, count: int) -> None:
        self._net = net
        self._values = np.zeros((count, *net.shape), net.dtype) if net.dtype else np.full(count, None)
        self._is_empty = np.ones(count, bool)

    def fill(self, places: Array, column: Column) -> None:
        self._values[places] = column
        self._is_empty[places] = False

    def result(self, rows: Array | None) -> Any:
        values = self._values
        if self._net.dtype and self._is_empty.any():
            values = np.ma.array(values, mask=self._is_empty.repeat(self._net.size).reshape(values.shape))
        if rows is not None:
            values = values[rows]
        return values if self._net.dtype else values.tolist()


def _as_column(name: str, values: Any) -> Column:
    if hasattr(values, "__array__") and (array := np.asanyarray(values)).ndim:
        return list(array.tolist()) if array.dtype.kind in "UOT" else array
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise ValueError(f"net {name!r}: expected a value for each item, but got one {type(values).__name__}")
    return list(values)


def _examined(name: str, value: Any) -> Any:
    if not isinstance(value, Path | File):
        return value
    with decoding(value, f"net {name!r}: "):
        if isinstance(value, File):
            return examine(value)
        location = locate(value)
        return located(examine(identify(value), value), location)

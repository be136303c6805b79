"""Writes to a memory's shards, each of which Dask may run more than once."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from recallnet._types import Array, Ints
from recallnet.cluster.indexes import by_shard
from recallnet.cluster.shard import Call
from recallnet.cluster.shards import Shards
from recallnet.errors import StoreError
from recallnet.matching.net import Column, Net
from recallnet.media.extraction import Examined
from recallnet.media.file import File
from recallnet.memory import encoding
from recallnet.memory.edits import Edit, Sighting
from recallnet.memory.files import checked_parts
from recallnet.memory.items import Columns, Filled, gather_items, take

_WRITE_NAME_BYTES = 16


class EditableShards(Shards):
    """The `Editable` of a `ShardedMemory`."""

    def position(self) -> tuple[tuple[int, int], ...]:
        """How far each shard had come, when it was last asked."""
        return tuple(state.mark for state in self.states)

    def holders(self, digests: Iterable[str]) -> Ints:
        """As `Editable.holders`."""
        return np.array(self.triggers(methodcaller("holders", list(digests))), np.int64)

    def records(self, triggers: Ints | None) -> Iterable[tuple[int, str, File | str]]:
        """As `Editable.records`."""
        calls = self.on_all(methodcaller("records")) if triggers is None else self.on_holders(triggers, "records")
        return [record for own in self.read(calls) for record in own]

    def set_net(self, net: Net) -> None:
        """As `Editable.set_net`."""
        self.write(self.on_all(methodcaller("set_net", net)))

    def link(self, trigger: int, values: Mapping[str, Column]) -> None:
        """As `Editable.link`."""
        portable = {name: _portable_column(column) for name, column in values.items()}
        call = methodcaller("link", secrets.token_bytes(_WRITE_NAME_BYTES), self._nets_for(values), trigger, portable)
        self.write({trigger % self.count: call})

    def apply(self, edits: Sequence[Edit]) -> list[int]:
        """As `Editable.apply`. The new items are one batch. If a later step fails, learning the files again ends it."""
        seen = self._with_wanted_bytes([(edit.trigger, one) for edit in edits for one in edit.sightings])
        linked = [(edit.trigger, edit.values) for edit in edits if edit.trigger is not None and edit.values]
        # Every file is read before anything is written, so that one which has changed stops nothing half way.
        links = [(trigger, {name: [_portable(value)] for name, value in own.items()}) for trigger, own in linked]
        new = iter(self.learn(*gather_items(edit.values for edit in edits if edit.trigger is None)).tolist())
        for trigger, values in links:
            self.link(trigger, values)
        triggers = [next(new) if edit.trigger is None else edit.trigger for edit in edits]
        for trigger, edit in zip(triggers, edits, strict=True):
            stored = (Sighting.of(name, value) for name, value in edit.values.items() if isinstance(value, Examined))
            seen += [(trigger, replace(sighting, to_copy=None)) for sighting in stored]
        self.write(self.on_all(methodcaller("note", seen)))
        with self.reading():  # So that `position` tells of these writes.
            return triggers

    def learn(self, count: int, columns: Columns) -> Ints:
        """Store `count` new items, all or none, and return their triggers."""
        old_nets = self.nets()
        nets = self._nets_for({name: values for name, (_, values) in columns.items()})
        firsts = [state.mark[0] for state in self.states]
        triggers = _free_triggers(firsts, count)
        name_of_write = secrets.token_bytes(_WRITE_NAME_BYTES)
        calls: dict[int, Call] = {}
        for number, own in by_shard(triggers, self.count).items():
            share = _share(columns, triggers % self.count == number)
            calls[number] = methodcaller("learn", name_of_write, nets, firsts[number], len(own), share)

        begun = calls
        try:
            # Of two clients, only one may say what a new net holds. So one shard is asked first.
            if any(net.name not in old_nets for net in nets):
                first = int(triggers[0] % self.count)
                begun = {first: calls[first]}
                self.visit(begun)
            begun = calls
            self.write(calls)
        except BaseException:
            self._take_back(begun, triggers)
            raise
        return triggers

    def _take_back(self, learns: dict[int, Call], triggers: Ints) -> None:
        """Undo a batch where that can be done.

        Each share is first seen through, so that no task that is still under way can bring it back, and so that
        another client's items are left alone.
        """
        forgets = self.on_holders(triggers, "forget")
        for number, learn in learns.items():
            with suppress(StoreError, OSError):
                self.visit({number: learn})
                self.write({number: forgets[number]})

    def _nets_for(self, values: Mapping[str, Column]) -> list[Net]:
        """Raises what any shard would, so that none is written to if another would refuse."""
        old_nets = self.nets()
        nets = [old_nets.get(name) or encoding.new_net(name, column) for name, column in values.items()]
        for net, column in zip(nets, values.values(), strict=True):
            encoding.encode(net, np.arange(len(column)), column)
        return nets

    def _with_wanted_bytes(self, sightings: list[tuple[Any, Sighting]]) -> list[tuple[int, Sighting]]:
        """Only the files that were learned in place, and are now to be copied, are sent."""
        offered: dict[int, list[tuple[int, str]]] = {}
        for trigger, sighting in sightings:
            if sighting.to_copy:
                offered.setdefault(trigger % self.count, []).append((trigger, sighting.net))
        answers = self.read({number: methodcaller("lacking", own) for number, own in offered.items()})
        wanted = {file for own in answers for file in own}
        return [
            (trigger, replace(one, to_copy=_read_now(one.to_copy if (trigger, one.net) in wanted else None)))
            for trigger, one in sightings
        ]


def _free_triggers(firsts: list[int], count: int) -> Ints:
    """The lowest triggers that are free, given each shard's own next one.

    Unless a write has failed, they follow on as in one store.
    """
    shards = len(firsts)
    stop = max(firsts) + count // shards + 1
    free = [np.arange(first, stop) * shards + number for number, first in enumerate(firsts)]
    return np.sort(np.concatenate(free))[:count]


def _share(columns: Columns, is_chosen: Array) -> Columns:
    """The columns of the chosen items."""
    new_places = np.cumsum(is_chosen) - 1
    shares = {}
    for name, filled in columns.items():
        places = np.arange(len(is_chosen)) if filled.places is None else np.array(filled.places)
        kept = np.flatnonzero(is_chosen[places])
        if len(kept):
            values = _portable_column(take(filled.values, kept.tolist()))
            shares[name] = Filled(new_places[places[kept]], values)
    return shares


def _portable_column(values: Column) -> Column:
    return [_portable(value) for value in values] if isinstance(values, list) else values


def _portable(value: Any) -> Any:
    """A file with just the bytes that are to be stored. Any other value stays as it is."""
    if not isinstance(value, Examined):
        return value
    return replace(value, file=_read_now(Sighting.of("", value).to_copy) or replace(value.file, parts=tuple))


def _read_now(file: File | None) -> File | None:
    """So that a task which is run again stores the same bytes."""
    return file and replace(file, parts=partial(iter, list(checked_parts(file))))

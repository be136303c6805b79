"""One shard, as its worker holds it. Of `n` shards, number `i` has the triggers `i`, `i + n`, `i + 2n` and so on."""

import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recallnet import threads
from recallnet._types import Ints
from recallnet.errors import StoreError
from recallnet.matching.net import Column, Net
from recallnet.media.file import File
from recallnet.memory.budget import Budget
from recallnet.memory.edits import Sighting
from recallnet.memory.items import Columns, Piece, known
from recallnet.memory.net_store import LocalNet
from recallnet.memory.patterns import StoredPatterns
from recallnet.memory.shelf import Shelf
from recallnet.memory.unlocked import searching
from recallnet.output import flush
from recallnet.store.store import Store

Call = Callable[["Shard"], Any]

_NO_NET, _WRITE = -1, "write"  # The net and the role under which a write's name is kept.

_open: dict[str, Shard] = {}  # By file. They stay loaded between tasks.
_budgets: dict[str, Budget] = {}  # By memory.
_opening = threading.Lock()


@dataclass(frozen=True)
class Address:
    """Which shard a call is for."""

    memory: str  # The id in the memory's manifest.
    file: str
    number: int
    count: int  # Of the memory's shards.
    mark: tuple[int, int]  # It has come at least this far.
    ram: float | str | None


@dataclass(frozen=True)
class State:
    """What a client knows of a shard."""

    mark: tuple[int, int]  # Its store's `Mark`.
    items: int
    nets: dict[str, tuple[str, int]]  # Each net's spec, and how many items fill it.


class Shard:
    """Methods take and give the triggers of the whole memory. From `verify` on, they are called through `read`."""

    def __init__(self, address: Address, ram_limit: int | None) -> None:
        self._store = Store(Path(address.file).expanduser(), create=False)
        self._number = address.number
        self._count = address.count
        budget = _budgets.setdefault(address.memory, Budget(address.ram, ram_limit))
        self._shelf = Shelf(self._store, budget, stride=self._count, offset=self._number)
        self._state: State | None = None

    def __contains__(self, trigger: Any) -> bool:
        return trigger % self._count == self._number and trigger // self._count in self._store

    def read(self, call: Call, mark: tuple[int, int]) -> Any:
        """Make a call within a transaction.

        A search visits a shard several times, and must not find that items have gone since the shard had `mark`.
        """

        def checked_call() -> Any:
            if self._store.mark.change != mark[1]:
                raise StoreError("another client has forgotten or linked items in the middle of this search; ask again")
            return call(self)

        return searching(self._store.reading, checked_call)

    def check(self, address: Address) -> None:
        """Refuse a file that has not come as far as the manifest says."""
        with self._store.reading():
            mark = astuple(self._store.mark)
        if any(here < wanted for here, wanted in zip(mark, address.mark, strict=True)):
            raise StoreError(
                f"{address.file} is an old copy of its shard, and lacks acknowledged changes; use "
                f"the newer one, or if that is lost, set its mark in the manifest to {list(mark)}"
            )

    def state(self) -> State:
        """How far the shard has come, and what it holds."""
        with self._store.reading():
            mark = astuple(self._store.mark)
            if self._state is None or self._state.mark != mark:
                nets = {name: (spec, self._store.count(number)) for name, (number, spec) in self._store.nets.items()}
                self._state = State(mark, len(self._store), nets)
            return self._state

    def learn(self, write: bytes, nets: Sequence[Net], first: int, count: int, columns: Columns) -> tuple[int, int]:
        """Store `count` items from the shard's own trigger `first` on.

        Dask reruns a task whose worker was lost. So the random name `write` is stored with the items, and a task
        that finds its own there has nothing to do.
        """
        with self._shelf.writing():
            if self._store.mark.next_trigger == first:
                for net in nets:
                    self._shelf.set_net(net)
                self._shelf.learn(count, columns)
                self._store.blobs.write(first, _NO_NET, _WRITE, [write])
            elif self._store.blobs.read(first, _NO_NET, _WRITE) != write:
                raise StoreError("another client has written to these shards meanwhile; learn these items again")
        return astuple(self._store.mark)

    def link(self, write: bytes, nets: Sequence[Net], trigger: int, values: Mapping[str, Column]) -> tuple[int, int]:
        """Add values to an item, once however often the task is run."""
        with self._shelf.writing():
            own = int(self.known(np.array([trigger]))[0]) // self._count
            if not self._store.blobs.has(own, _NO_NET, write.hex()):
                for net in nets:
                    self._shelf.set_net(net)
                self._shelf.link(own, values)
                self._store.blobs.write(own, _NO_NET, write.hex(), [write])
        return astuple(self._store.mark)

    def note(self, sightings: Sequence[tuple[int, Sighting]]) -> tuple[int, int]:
        """Record where its own items' files lie, and that none of them lies where another shard's does."""
        with self._shelf.writing():
            for trigger, sighting in sightings:
                if trigger in self:
                    self._shelf.note(trigger // self._count, sighting)
                elif sighting.location:
                    self._shelf.displace(sighting.location.path, sighting.digest)
        return astuple(self._store.mark)

    def set_net(self, net: Net) -> tuple[int, int]:
        """As `Editable.set_net`."""
        with self._shelf.writing():
            self._shelf.set_net(net)
            self._state = None
        return astuple(self._store.mark)

    def backup(self, files: Sequence[str]) -> tuple[int, int]:
        """Copy its store to its own among these files, on its worker's disk. Returns the copy's mark."""
        path = Path(files[self._number]).expanduser()
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with self._store.reading():
            self._store.database.backup(path, overwrite=True)
            return astuple(self._store.mark)

    def forget(self, triggers: Ints) -> tuple[int, int]:
        """Forget those of these triggers that it holds, and return its new mark."""
        with self._store.reading():
            held = [trigger // self._count for trigger in triggers.tolist() if trigger in self]
        self._shelf.forget(held)
        return astuple(self._store.mark)

    def close(self) -> None:
        """Close its store."""
        self._store.database.close()

    def verify(self) -> int:
        """Check every stored byte, and return the number of items."""
        self._store.verify()
        return len(self._store)

    def known(self, triggers: Ints) -> Ints:
        """The triggers. Raises KeyError if it lacks one."""
        return known(triggers, self)

    def triggers(self) -> Ints:
        """All that it holds."""
        return self._in_whole(self._store.triggers())

    def pieces(self, triggers: Ints) -> list[Piece]:
        """These triggers' values, with the bytes of every file."""
        pieces = self._shelf.pieces(self.known(triggers) // self._count, load_bytes=sys.maxsize)
        return [piece._replace(triggers=self._in_whole(piece.triggers)) for piece in pieces]

    def patterns(self, net: str) -> StoredPatterns:
        """Its part of a net of arrays."""
        return self._shelf.patterns(net)

    def net_store(self, net: str) -> LocalNet:
        """Its part of any other net, under its own store's triggers."""
        return self._shelf.net_store(net)

    def holders(self, digests: list[str]) -> Ints:
        """As `Editable.holders`."""
        return self._in_whole(self._shelf.holders(digests))

    def records(self, triggers: Ints | None = None) -> list[tuple[int, str, File | str]]:
        """As `Editable.records`."""
        records = self._shelf.records(None if triggers is None else triggers // self._count)
        return [(trigger * self._count + self._number, net, value) for trigger, net, value in records]

    def all_values(self) -> list[tuple[str, int, Any]]:
        """As `Readable.all_values`."""
        values = self._shelf.all_values()
        return [(net, trigger * self._count + self._number, value) for net, trigger, value in values]

    def at_several_paths(self) -> Ints:
        """As `Readable.at_several_paths`."""
        return self._in_whole(np.array(self._shelf.at_several_paths(), np.int64))

    def in_place(self) -> Ints:
        """As `Readable.in_place`."""
        return self._in_whole(np.array(self._shelf.in_place(), np.int64))

    def lacking(self, files: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
        """Those of these files, each a trigger and a net, of which it has no copy."""
        return [(one, net) for one, net in files if self.net_store(net).file(one // self._count).in_place]

    def _in_whole(self, triggers: Ints) -> Ints:
        return triggers * self._count + self._number


def reachable(files: Sequence[str]) -> list[bool]:
    """Which of these shards lie on this worker's disk."""
    return [Path(file).expanduser().is_file() for file in files]


def create(file: str) -> None:
    """Make an empty shard on this worker's disk."""
    path = Path(file).expanduser()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    Store(path).database.close()
    flush(path.parent.parent)


def release(memory: str, files: Sequence[str]) -> None:
    """Unload those of a memory's shards that this worker has open."""
    with _opening:
        _budgets.pop(memory, None)
        shards = [_open.pop(file) for file in files if file in _open]
    for shard in shards:
        shard.close()


def visit(calls: Mapping[Address, Call], cores: int, ram_limit: int | None) -> dict[int, Any]:
    """Each call's result, by shard, for the shards that this worker can reach."""
    results = {}
    for address, call in calls.items():
        if all(reachable([address.file])):
            with _opening:
                shard = _open.get(address.file) or _open.setdefault(address.file, Shard(address, ram_limit))
            shard.check(address)
            with threads.limit(cores):
                results[address.number] = call(shard)
    return results

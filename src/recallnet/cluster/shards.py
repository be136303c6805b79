"""The client's view of all of a memory's shards."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from recallnet._types import Ints
from recallnet.cluster.dask import Workers
from recallnet.cluster.indexes import ShardedPatterns, by_shard
from recallnet.cluster.manifest import Manifest
from recallnet.cluster.net_store import ShardedNetStore
from recallnet.cluster.shard import Address, Call, State
from recallnet.matching.net import Net, from_spec
from recallnet.memory.content_search import new_search
from recallnet.memory.items import Piece, check_net
from recallnet.memory.net_search import NetSearch
from recallnet.memory.pattern_search import PatternSearch


class Shards:
    """Makes calls on the shards whose manifest lies in `path`. All but `close` need `reading` or `writing`."""

    def __init__(self, path: Path, client: Any, ram: float | str | None) -> None:
        self._path = path
        self._ram = ram
        self._manifest = Manifest.read(path)
        self._files = self._manifest.files(path)
        self.count = len(self._files)
        self.states: list[State] = []  # Each shard's, as `reading` found it.
        self._workers = Workers(client, self._manifest.id, self._files)
        self._workers.place()
        self._lock = threading.RLock()
        self._closed = False
        self._searched: dict[str, tuple[ShardedPatterns | ShardedNetStore, NetSearch]] = {}

    def close(self) -> None:
        """Let the workers unload the shards."""
        with self._lock:
            self._closed = True
            self._workers.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold this client's lock, and find out how far each shard has come."""
        with self._lock:
            if self._closed:
                raise ValueError(f"{self._path} is closed")
            self.states = list(self.visit(self.on_all(methodcaller("state"))).values())
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """As `reading`, and hold the lock that all the cluster's clients share."""
        with self._lock, self._workers.writing(), self.reading():
            yield

    def nets(self) -> dict[str, Net]:
        """What each net holds."""
        return {name: from_spec(name, spec) for state in self.states for name, (spec, _) in state.nets.items()}

    def size(self) -> int:
        """The number of items."""
        return sum(state.items for state in self.states)

    def counts(self, name: str) -> list[int]:
        """How many items fill a net, in each shard."""
        return [state.nets[name][1] if name in state.nets else 0 for state in self.states]

    def search(self, name: str) -> NetSearch:
        """The search of one net, brought up to date."""
        nets = self.nets()
        check_net(name, nets)
        if name not in self._searched:
            self._searched[name] = self._new_search(nets[name])
        sharded, search = self._searched[name]
        if isinstance(sharded, ShardedPatterns):
            sharded.counts = self.counts(name)
            sharded.removals = sum(state.mark[1] for state in self.states)
        else:
            sharded.follow(self.states)
        return search

    def unload(self) -> None:
        """Let go of all that the client holds of the items."""
        self._searched.clear()

    def all_values(self) -> Iterable[tuple[str, int, Any]]:
        """As `Readable.all_values`."""
        values = (value for own in self.read(self.on_all(methodcaller("all_values"))) for value in own)
        return sorted(values, key=itemgetter(1))

    def at_several_paths(self) -> list[int]:
        """As `Readable.at_several_paths`."""
        return self.triggers(methodcaller("at_several_paths"))

    def in_place(self) -> list[int]:
        """As `Readable.in_place`."""
        return self.triggers(methodcaller("in_place"))

    def triggers(self, call: Call) -> list[int]:
        """Those that a call gives on all the shards, in order."""
        triggers: list[int] = np.sort(np.concatenate(self.read(self.on_all(call)))).tolist()
        return triggers

    def pieces(self, triggers: Ints, load_bytes: int) -> Iterable[Piece]:
        """These triggers' values. Files come with their bytes, unless they were learned in place."""
        shards = self.read(self.on_holders(np.unique(triggers), "pieces"))
        return [piece for pieces in shards for piece in pieces]

    def on_all(self, call: Call) -> dict[int, Call]:
        """The same call for every shard."""
        return dict.fromkeys(range(self.count), call)

    def on_holders(self, triggers: Ints, method: str) -> dict[int, Call]:
        """For each shard that would hold some of these triggers, a call of its `method` with those."""
        return {number: methodcaller(method, some) for number, some in by_shard(triggers, self.count).items()}

    def read(self, calls: Mapping[int, Call]) -> list[Any]:
        """Make calls that change nothing, each within a transaction of its shard."""
        reads = {number: methodcaller("read", call, self.states[number].mark) for number, call in calls.items()}
        return list(self.visit(reads).values())

    def write(self, calls: Mapping[int, Call]) -> None:
        """Make calls that each return their shard's new mark, and note the marks in the manifest."""
        marks = [state.mark for state in self.states]
        for number, mark in self.visit(calls).items():
            marks[number] = mark
        on_disk = Manifest.read(self._path).marks  # Another client may have written it.
        self._manifest.marks = list(map(max, marks, self._manifest.marks, on_disk, strict=True))
        self._manifest.write(self._path, overwrite=True)

    def visit(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        """Make these calls as they are, and return their results by shard."""
        return self._workers.visit({self._address(number): call for number, call in calls.items()})

    def _address(self, number: int) -> Address:
        manifest = self._manifest
        return Address(manifest.id, self._files[number], number, self.count, manifest.marks[number], self._ram)

    def _new_search(self, net: Net) -> tuple[ShardedPatterns | ShardedNetStore, NetSearch]:
        if net.dtype is None:
            source = ShardedNetStore(net, self.read)
            return source, new_search(source)
        patterns = ShardedPatterns(net, self.read)
        return patterns, PatternSearch(net, patterns)

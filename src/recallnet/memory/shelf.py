"""Items in one store: typed values in, typed values out, and what is held in RAM of each net that is searched."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from recallnet import locks
from recallnet._types import Ints
from recallnet.matching.library import CONTENT
from recallnet.matching.medium import FileMedium
from recallnet.matching.net import Column, Net, from_spec, refusal
from recallnet.media import table
from recallnet.media.extraction import Examined
from recallnet.media.file import File
from recallnet.memory import encoding, files, indexing
from recallnet.memory.budget import Budget
from recallnet.memory.content_search import ContentSearch, new_search
from recallnet.memory.edits import Edit, Sighting
from recallnet.memory.items import Columns, Piece, check_net, known
from recallnet.memory.net_search import NetSearch
from recallnet.memory.net_store import LocalNet
from recallnet.memory.unlocked import restart_after
from recallnet.store.rows import Rows
from recallnet.store.store import Mark, Store

if TYPE_CHECKING:
    from recallnet.memory.patterns import StoredPatterns


class Shelf:
    """Unless a method says otherwise, it may be called only while the store is being read or written.

    `stride` and `offset` are a shard's, as `StoredPatterns` takes them.
    """

    def __init__(self, store: Store, budget: Budget, stride: int = 1, offset: int = 0) -> None:
        self.store = store
        self._budget = budget
        self._stride = stride
        self._offset = offset
        self._patterns: dict[str, tuple[StoredPatterns, NetSearch]] = {}
        self._contents: dict[str, tuple[LocalNet, ContentSearch]] = {}
        self._written = 0  # About how many bytes the present transaction has added.
        self._catalogued_at = -1  # The database's `index_epoch`, when its catalogue was last seen to be whole.

    def reading(self) -> AbstractContextManager[None]:
        """Hold the store's lock, and see one snapshot."""
        return self.store.reading()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Outside a transaction: one that commits if the block succeeds. It brings a store of format 1 to format 2."""
        with self.store.writing():
            self.store.database.upgrade()
            self._catalogue_all()
            self._written = 0
            yield
            written = self._written
        self.store.settle(written)

    def position(self) -> Mark:
        """How far the store has come."""
        return self.store.mark

    def size(self) -> int:
        """The number of items."""
        return len(self.store)

    def nets(self) -> dict[str, Net]:
        """What each net holds."""
        return {name: from_spec(name, spec) for name, (_, spec) in self.store.nets.items()}

    def net(self, name: str) -> Net:
        """What one net holds. Raises ValueError if there is no such net."""
        check_net(name, self.store.nets)
        return from_spec(name, self.store.nets[name][1])

    def number(self, name: str) -> int:
        """A net's number in the store. Raises ValueError if there is no such net."""
        check_net(name, self.store.nets)
        return self.store.nets[name][0]

    def learn(self, count: int, columns: Columns) -> Ints:
        """Store `count` new items, and return their triggers."""
        triggers = self.store.new_triggers(count)
        for name, (places, column) in columns.items():
            self.put(name, triggers if places is None else triggers[places], column)
        return triggers

    def put(self, name: str, triggers: Ints, column: Column, *, linking: bool = False) -> None:
        """Store a value for each trigger, new or else being linked to."""
        if name not in self.store.nets:
            self.set_net(encoding.new_net(name, column))
        net = self.net(name)
        number = self.number(name)
        rows = encoding.encode(net, triggers, column)
        if not linking:
            self.store.append(number, rows)
        elif any(self.store.read(number, triggers)):
            raise refusal(net, f"trigger {triggers[0]} already fills it, and is never altered")
        else:
            self.store.insert(number, rows)
        self._written += len(rows.data)
        if net.kind == "file":
            for trigger, examined in zip(triggers.tolist(), column, strict=True):
                self._put_file(name, trigger, examined)
        elif medium := table.of_inline_values(net):
            indexing.index_new_rows(self.store, number, medium, rows)

    def set_net(self, net: Net) -> None:
        """Start a net, or change what is said of it."""
        self.store.set_net(net.name, net.spec)

    def link(self, trigger: int, values: Mapping[str, Column]) -> None:
        """Add a column of one value to each of an item's empty nets. Raises KeyError for an unknown trigger."""
        triggers = known([trigger], self.store)
        for name, column in values.items():
            self.put(name, triggers, column, linking=True)

    def apply(self, edits: Sequence[Edit]) -> list[int]:
        """Make these edits, and return the trigger of each."""
        triggers = []
        for edit in edits:
            is_new = edit.trigger is None
            trigger = int(self.store.new_triggers(1)[0]) if edit.trigger is None else edit.trigger
            for name, value in edit.values.items():
                self.put(name, np.array([trigger]), [value], linking=not is_new)
            for sighting in edit.sightings:
                self.note(trigger, sighting)
            triggers.append(trigger)
        return triggers

    def note(self, trigger: int, sighting: Sighting) -> None:
        """Record where an item's file lies, and keep its bytes if they come with it and the store has none."""
        number = self.number(sighting.net)
        if sighting.location:
            self.displace(sighting.location.path, sighting.digest)
            self.store.locations.add(trigger, number, sighting.location)
        if sighting.to_copy and not self.store.blobs.has(trigger, number, CONTENT):
            files.store_content(sighting.to_copy, self.store, trigger, number)
            self._written += sighting.to_copy.size

    def displace(self, path: bytes, digest: str | None) -> None:
        """Record that no other file than this one lies at a path."""
        for trigger, number, _ in self.store.locations.at(path, limit=1):  # All that lie there have the same bytes.
            entry = self.store.catalogue.entry(number, trigger)
            if entry is None or entry.digest != digest:
                self.store.locations.vacate(path)

    def holders(self, digests: Iterable[str]) -> Ints:
        """The triggers that hold any of these files, in any net. The search may restart."""
        self.require_catalogue()
        holders = {trigger for digest in digests for trigger, _ in self.store.catalogue.holders(digest)}
        return np.array(sorted(holders), np.int64)

    def files_of(self, name: str, medium: FileMedium) -> tuple[int, Ints]:
        """A net's number, and the triggers whose files in it are of this medium. The search may restart."""
        self.require_catalogue()
        return self.number(name), self.store.catalogue.of_kind(self.number(name), medium.name)

    def records(self, triggers: Ints | None) -> Iterator[tuple[int, str, File | str]]:
        """The trigger, the net and the value of each file and text of these items, or of all. Files lack bytes."""
        for name, net in self.nets().items():
            if net.dtype is None:
                number = self.number(name)
                for rows in self.store.scan(number) if triggers is None else self.store.read(number, triggers):
                    for trigger, value in zip(rows.triggers.tolist(), encoding.decode(net, rows), strict=True):
                        if isinstance(value, File):
                            value = files.with_paths(value, self.store, trigger, number)
                        yield trigger, name, value

    def require_catalogue(self) -> None:
        """If the catalogue lacks files, as that of format 1 does, restart the search once it has them."""

        def work() -> None:
            with self.store.indexing():
                self._catalogue_all()

        if self._uncatalogued():
            restart_after([work])

    def forget(self, triggers: Iterable[int]) -> None:
        """Outside a transaction: remove these items, and rid the disk and the indexes of them."""
        wanted = known(triggers)  # A generator may call the memory, so it is run before the lock is taken.
        with self.store.database.lock:
            with self.store.writing():
                self.store.remove(known(wanted, self.store))
            self.store.erase()
            with self.store.reading():
                self.store.database.drop_caches()
                for name in list(self._patterns):
                    self._following(name)
                for _, search in self._contents.values():
                    search.drop_forgotten()

    def values(self, name: str, blocks: Iterable[Rows] | None = None) -> Iterator[tuple[int, Any]]:
        """Each trigger with its value, in these blocks of a net or else in all of it."""
        net = self.net(name)
        for rows in self.store.scan(self.number(name)) if blocks is None else blocks:
            column = self._column(net, rows, load_bytes=0)
            for place, trigger in enumerate(rows.triggers.tolist()):
                yield trigger, encoding.single(net, column, place)

    def all_values(self) -> Iterator[tuple[str, int, Any]]:
        """The net, the trigger and the value of all that is stored. Files lack their bytes and paths."""
        for name, net in self.nets().items():
            for rows in self.store.scan(self.number(name)):
                column = encoding.decode(net, rows)
                for place, trigger in enumerate(rows.triggers.tolist()):
                    yield name, trigger, encoding.single(net, column, place)

    def at_several_paths(self) -> list[int]:
        """The triggers that have a file at more than one path."""
        return self.store.locations.several()

    def in_place(self) -> list[int]:
        """The triggers that have a file of which the store has no copy."""
        return self.store.catalogue.in_place()

    def pieces(self, triggers: Ints, load_bytes: int = 0) -> Iterator[Piece]:
        """These triggers' values, a block of one net at a time. Raises KeyError for an unknown trigger.

        Files of up to `load_bytes` are read now, and larger ones when they are needed.
        """
        distinct = np.unique(known(triggers, self.store))
        for name, net in self.nets().items():
            for rows in self.store.read(self.number(name), distinct):
                yield Piece(net, rows.triggers, self._column(net, rows, load_bytes))

    def search(self, name: str) -> NetSearch:
        """The search of one net, brought up to date."""
        if self.net(name).dtype is not None:
            return self._following(name)[1]
        return self._content(name)[1]

    def patterns(self, name: str) -> StoredPatterns:
        """What the search of a net of arrays looks through."""
        return self._following(name)[0]

    def net_store(self, name: str) -> LocalNet:
        """What the search of any other net looks through."""
        return self._content(name)[0]

    def unload(self) -> None:
        """At any time: let go of all that is held in RAM."""
        with self.store.database.lock:
            self._patterns.clear()
            self._contents.clear()
            self.store.database.drop_caches()

    def _put_file(self, name: str, trigger: int, examined: Examined) -> None:
        file = examined.file
        number = self.number(name)
        indexing.catalogue(self.store, number, trigger, file)
        if examined.medium:
            indexing.index_file(self.store, number, trigger, examined.medium, examined.features)
        self._written += examined.features.size if examined.features else 0
        self.note(trigger, Sighting.of(name, examined))

    def _uncatalogued(self) -> list[Net]:
        """The nets whose files the catalogue does not list. Our own writes leave none such."""
        if self._catalogued_at == self.store.database.index_epoch:
            return []
        nets = [net for net in self.nets().values() if net.kind == "file"]
        nets = [net for net in nets if not indexing.is_catalogued(self.store, self.number(net.name))]
        if not nets:
            self._catalogued_at = self.store.database.index_epoch
        return nets

    def _catalogue_all(self) -> None:
        for net in self._uncatalogued():
            indexing.catalogue_all(self.store, net, self.number(net.name))

    def _column(self, net: Net, rows: Rows, load_bytes: int) -> Column:
        column = encoding.decode(net, rows)
        if net.kind != "file":
            return column
        number = self.number(net.name)
        return [
            files.attached(file, self.store, trigger, number, load=file.size <= load_bytes)
            for file, trigger in zip(column, rows.triggers.tolist(), strict=True)
        ]

    def _content(self, name: str) -> tuple[LocalNet, ContentSearch]:
        self.require_catalogue()
        if name not in self._contents:
            source = LocalNet(self.net(name), self.store, self.number(name))
            self._contents[name] = source, new_search(source)
        return self._contents[name]

    def _following(self, name: str) -> tuple[StoredPatterns, NetSearch]:
        pair = self._patterns.pop(name, None) or self._start_following(self.net(name))
        pair[0].follow()  # While it is out of `_patterns`, so that an interruption drops a half-updated one.
        self._patterns[name] = pair
        return pair

    def _start_following(self, net: Net) -> tuple[StoredPatterns, NetSearch]:
        """The search is imported only now, so that a command which needs none starts sooner, and without Numba."""
        with locks.importing:
            from recallnet.memory.pattern_search import PatternSearch
            from recallnet.memory.patterns import StoredPatterns

        patterns = StoredPatterns(net, self.store, self.number(net.name), self._budget, self._stride, self._offset)
        return patterns, PatternSearch(net, patterns)

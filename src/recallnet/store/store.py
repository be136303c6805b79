"""Columns of byte rows under triggers that never shift and are never reused.

A block's key is its net and its first trigger, so a learn touches one page a net and no index or
counter. `changes` logs what a reader cannot tell from the last trigger alone: links and forgets.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recallnet._types import Ints
from recallnet.errors import StoreError
from recallnet.store.blobs import Blobs, FeatureBlobs
from recallnet.store.catalogue import Catalogue
from recallnet.store.database import Database
from recallnet.store.locations import Locations
from recallnet.store.postings import Postings
from recallnet.store.rows import BLOCK_BYTES, ROW_OVERHEAD, Rows

_NET_SPAN = 1 << 44  # Keys of one net, and so the most triggers. Part of the format.

# These were all chosen by hand.
# Each lone learn adds a small block. After this many appends to a net, those at its end are merged. Merging more
# often would slow learning, and less often reading.
_LOOSE_BLOCKS = 64
_LOOSE_BYTES = BLOCK_BYTES // 2  # A block is small below this.
_LEAST_MERGED = _LOOSE_BLOCKS // 2
_MOST_MERGED = 4 * _LOOSE_BLOCKS  # Bounds the delay to the one learn that does the merge.
_ABSORBING_BYTES = BLOCK_BYTES // 4  # A block below this is rewritten to take in a linked row that follows it.
_ERASE_PATIENCE = 10.0  # Seconds for which `erase` waits for other processes' reads.
_BULK_BYTES = 2**22  # A large write: twice an ordinary round of the log.
_VALUE_BYTES = 256  # About what Python adds to a value that it holds in an item.

_COLUMNS = "key, count, crc, triggers, ends, data"


@dataclass(frozen=True)
class Mark:
    """How far a reader has followed the store."""

    next_trigger: int = 0
    change: int = 0  # The id of the last row that it has seen in `changes`.


class Store:
    """Use its methods and attributes inside `reading` or `writing`, unless they say otherwise."""

    def __init__(self, path: Path | None, *, create: bool = True) -> None:
        self.database = Database(path, create=create)
        self.blobs = Blobs(self.database)
        self.features = FeatureBlobs(self.database)
        self.catalogue = Catalogue(self.database)
        self.postings = Postings(self.database)
        self.locations = Locations(self.database)
        self.nets: dict[str, tuple[int, str]] = {}  # Name: id and spec.
        self.forgotten: set[int] = set()
        self.mark = Mark()
        self._version: tuple[int, int] | None = None  # Of the database, when those three were read.
        self._appends: Counter[int] = Counter()  # By net.

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One snapshot, with all that any process has committed before it."""
        with self.database.transaction():
            self._catch_up()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, which commits if the block succeeds."""
        with self.database.lock:
            try:
                with self.database.transaction(write=True):
                    self._catch_up()
                    yield
                    self.database.issued = self.mark.next_trigger
            except BaseException:
                # What we hold may include changes that were rolled back, so the next call reads it all again.
                self._version, self.mark, self.forgotten = None, Mark(), set()
                raise

    @contextmanager
    def indexing(self) -> Iterator[None]:
        """A transaction that changes only the index. If the file is read-only, the changes last until it is closed."""
        with self.database.lock:
            if not self.database.is_read_only:
                with self.writing():
                    self.database.upgrade()
                    yield
                return
            self.database.use_stand_in()
            try:
                with self.reading():
                    yield
            finally:
                self.database.drop_caches()

    def __len__(self) -> int:
        return self.mark.next_trigger - len(self.forgotten)

    def __contains__(self, trigger: Any) -> bool:
        return bool(0 <= trigger < self.mark.next_trigger) and trigger not in self.forgotten

    def triggers(self) -> Ints:
        alive = np.ones(self.mark.next_trigger, bool)
        alive[list(self.forgotten)] = False
        return np.flatnonzero(alive)

    def count(self, net: int) -> int:
        sql = "SELECT total(count) FROM blocks WHERE key BETWEEN ? AND ?"
        return int(self.database.value(sql, *_keys(net)))

    def size(self, net: int) -> int:
        """The bytes of a net's rows."""
        sql = "SELECT total(length(data)) FROM blocks WHERE key BETWEEN ? AND ?"
        return int(self.database.value(sql, *_keys(net)))

    def set_net(self, name: str, spec: str) -> None:
        net = self.nets[name][0] if name in self.nets else len(self.nets)
        self.database.execute("INSERT OR REPLACE INTO nets VALUES (?, ?, ?)", net, name, spec)
        self.nets[name] = net, spec

    def new_triggers(self, count: int) -> Ints:
        """The next triggers. The caller appends a row for each, which is what records them."""
        first = self.mark.next_trigger
        self.mark = Mark(first + count, self.mark.change)
        return np.arange(first, first + count, dtype=np.int64)

    def append(self, net: int, rows: Rows) -> None:
        """Add rows for new triggers."""
        if self._appends[net] % _LOOSE_BLOCKS == 0:
            self._merge_tail(net)
        self._appends[net] += 1
        self._write(net, rows)

    def insert(self, net: int, row: Rows) -> None:
        """Add a row for an old trigger that has none in this net."""
        trigger = int(row.triggers[0])
        block = self._block_at(net, trigger)
        # Blocks may not overlap, so one that spans this trigger must take the row in.
        if block and (block.triggers[-1] > trigger or len(block.data) < _ABSORBING_BYTES):
            self._drop(net, block)
            row = Rows.join([block, row])
            row = row.take(np.argsort(row.triggers))
        self._write(net, row)
        self._record_change(trigger, net)

    def remove(self, triggers: Ints) -> None:
        """Delete these triggers' rows. Follow with `erase`, once committed."""
        triggers = np.unique(triggers)
        for net, _ in self.nets.values():
            filled = []
            for block, places in self._find(net, triggers):
                filled.append(block.triggers[places])
                self._drop(net, block)
                if len(places) < len(block):
                    self._write(net, block.take(np.delete(np.arange(len(block)), places)))
            if filled:
                self.unindex(net, np.concatenate(filled))
        for trigger in triggers.tolist():
            self.blobs.remove(trigger)
            self._record_change(trigger, None)
            self.forgotten.add(trigger)

    def unindex(self, net: int, triggers: Ints) -> None:
        """Delete from the index these triggers, which filled this net and have been removed."""
        self.postings.remove(net, triggers)
        for trigger in triggers.tolist() if self.catalogue.has_any(net) else []:
            self.catalogue.remove(trigger)
            self.features.remove(trigger)
            self.locations.remove(trigger)

    def skip_triggers(self, stop: int) -> None:
        """Never issue a trigger below `stop`. Those that are still unused count as forgotten."""
        for trigger in self.new_triggers(max(0, stop - self.mark.next_trigger)).tolist():
            self._record_change(trigger, None)
            self.forgotten.add(trigger)

    def spans(self, most_bytes: int) -> list[int]:
        """Triggers that cut the store into runs of about this many bytes of rows, from 0 to the end."""
        sql = "SELECT key % ?1, length(data) + ?2 * count FROM blocks ORDER BY 1"
        edges = [0]
        size = 0
        for first, block_bytes in self.database.execute(sql, _NET_SPAN, _VALUE_BYTES):
            if size > most_bytes and first > edges[-1]:
                edges.append(first)
                size = 0
            size += block_bytes
        return [*edges, self.mark.next_trigger]

    def settle(self, written: int) -> None:
        """Outside a transaction: after a large write, empty the log, so that it does not double the disk used."""
        if written > _BULK_BYTES:
            with suppress(StoreError):  # The items are safe in the log either way.
                self.database.empty_log(0)

    def erase(self) -> None:
        """Outside a transaction: rid the disk of the bytes of removed rows."""
        try:
            if self.database.empty_log(_ERASE_PATIENCE):
                return
            cause = "another process is in the middle of reading"
        except StoreError as error:
            cause = str(error)
        raise StoreError(
            f"forgotten, but the bytes are still in {self.database.name} or its log ({cause}); "
            "forget again to erase them"
        )

    def read(self, net: int, triggers: Ints) -> Iterator[Rows]:
        """The rows that exist for these sorted, distinct triggers."""
        for block, places in self._find(net, triggers):
            yield block if len(places) == len(block) else block.take(places)

    def scan(self, net: int, start: int = 0) -> Iterator[Rows]:
        """Every row from trigger `start` on, a block at a time."""
        low, high = _keys(net)
        before = "SELECT max(key) FROM blocks WHERE key BETWEEN ?1 AND ?2"
        sql = f"SELECT {_COLUMNS} FROM blocks WHERE key BETWEEN coalesce(({before}), ?1) AND ?3 ORDER BY key"
        for record in self.database.execute(sql, low, low + start, high):
            block = self._unpack(record)
            if block.triggers[0] >= start:
                yield block
            elif block.triggers[-1] >= start:
                yield block.take(np.flatnonzero(block.triggers >= start))

    def since(self, net: int, mark: Mark) -> tuple[Ints, Iterator[Rows]]:
        """The triggers forgotten after `mark`, and the rows that the net has gained since."""
        forgotten: list[int] = []
        linked: list[int] = []
        if mark.change != self.mark.change:
            sql = "SELECT trigger, net FROM changes WHERE id > ? AND trigger < ? AND (net IS NULL OR net = ?)"
            for trigger, where in self.database.execute(sql, mark.change, mark.next_trigger, net):
                (forgotten if where is None else linked).append(trigger)

        def gained() -> Iterator[Rows]:
            yield from self.read(net, np.array(sorted(linked), np.int64))
            yield from self.scan(net, mark.next_trigger)

        return np.array(forgotten, np.int64), gained()

    def verify(self) -> None:
        """Check every page and block, and that each trigger is either held or forgotten."""
        self.database.check()
        self.blobs.verify()
        self.features.verify()
        held = np.zeros(self.mark.next_trigger, bool)
        for net, _ in self.nets.values():
            for block in self.scan(net):
                held[block.triggers] = True
        if not np.array_equal(np.flatnonzero(held), self.triggers()):
            raise self.database.damaged("its rows and its list of triggers disagree")

    def _catch_up(self) -> None:
        """Take in what other connections have committed."""
        execute = self.database.execute
        version = self.database.value("PRAGMA data_version"), self.database.connections
        if version == self._version:
            return
        self.database.refresh()
        self.nets = {name: (net, spec) for net, name, spec in execute("SELECT * FROM nets ORDER BY id")}
        next_trigger = self.mark.next_trigger
        change = self.mark.change
        sql = "SELECT id, trigger, net FROM changes WHERE id > ? ORDER BY id"
        for number, trigger, net in execute(sql, change):
            change = number
            next_trigger = max(next_trigger, trigger + 1)
            if net is None:
                self.forgotten.add(trigger)
        for net, _ in self.nets.values():
            if last := self._block_at(net, _NET_SPAN - 1):
                next_trigger = max(next_trigger, int(last.triggers[-1]) + 1)
        self.mark = Mark(next_trigger, change)
        self._version = version

    def _find(self, net: int, triggers: Ints) -> Iterator[tuple[Rows, Ints]]:
        """Each block that holds any of these sorted triggers, and their places in it."""
        done = 0
        while done < len(triggers):
            block = self._block_at(net, int(triggers[done]))
            if block is None or block.triggers[-1] < triggers[done]:
                done = int(triggers.searchsorted(self._next_block(net, int(triggers[done]))))
                continue
            stop = int(triggers.searchsorted(block.triggers[-1], "right"))
            places = block.triggers.searchsorted(triggers[done:stop])
            places = places[block.triggers[places] == triggers[done:stop]]
            if len(places):
                yield block, places
            done = stop

    def _block_at(self, net: int, trigger: int) -> Rows | None:
        """The last block that starts at or before `trigger`."""
        low = _keys(net)[0]
        sql = f"SELECT {_COLUMNS} FROM blocks WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1"
        record = self.database.value(sql, low, low + trigger)
        return None if record is None else self._unpack(record)

    def _next_block(self, net: int, trigger: int) -> int:
        """The first trigger of the first block that starts after `trigger`, or one past all."""
        low, high = _keys(net)
        key = self.database.value("SELECT min(key) FROM blocks WHERE key > ? AND key <= ?", low + trigger, high)
        return _NET_SPAN if key is None else int(key) - low

    def _merge_tail(self, net: int) -> None:
        """Rewrite the small blocks at a net's end as full ones, if there are enough of them."""
        loose = []
        sql = f"SELECT key, length(data) + {ROW_OVERHEAD} * count FROM blocks WHERE key BETWEEN ? AND ? "
        sql += "ORDER BY key DESC LIMIT ?"
        for key, size in self.database.execute(sql, *_keys(net), _MOST_MERGED).fetchall():
            if size >= _LOOSE_BYTES:
                break
            loose.append(key)
        if len(loose) >= _LEAST_MERGED:
            rows = Rows.join(list(self.scan(net, loose[-1] % _NET_SPAN)))
            self.database.execute("DELETE FROM blocks WHERE key BETWEEN ? AND ?", loose[-1], loose[0])
            self._write(net, rows)

    def _write(self, net: int, rows: Rows) -> None:
        for block in rows.blocks():
            key = net * _NET_SPAN + int(block.triggers[0])
            self.database.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", key, *block.pack())

    def _drop(self, net: int, block: Rows) -> None:
        self.database.execute("DELETE FROM blocks WHERE key = ?", net * _NET_SPAN + int(block.triggers[0]))

    def _record_change(self, trigger: int, net: int | None) -> None:
        """Record a link to this net, or with no net a forget."""
        self.mark = Mark(self.mark.next_trigger, self.mark.change + 1)
        self.database.execute("INSERT INTO changes VALUES (?, ?, ?)", self.mark.change, trigger, net)

    def _unpack(self, record: tuple[Any, ...]) -> Rows:
        try:
            return Rows.unpack(record[0] % _NET_SPAN, *record[1:])
        except (ValueError, TypeError) as error:
            raise self.database.damaged(str(error)) from None


def _keys(net: int) -> tuple[int, int]:
    """The lowest and the highest key that a net's blocks can have."""
    return net * _NET_SPAN, (net + 1) * _NET_SPAN - 1

"""Where on the disk each stored file was last seen, and which folders were learned."""

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from recallnet.store.database import Database

_SIGNED = 2**63 - 1  # SQLite's integers are signed, and some file systems fill all 64 bits of an inode's number.
_STATUS = "size, modified, changed, device, inode"


class Status(NamedTuple):
    """What `stat` says of a file. While the first three stay the same, it is taken to be unchanged."""

    size: int
    modified: int  # In nanoseconds, as is the next.
    changed: int
    device: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> Status:
        """The part of `stat`'s answer that is kept."""
        times = min(status.st_mtime_ns, _SIGNED), min(status.st_ctime_ns, _SIGNED)
        return cls(status.st_size, *times, status.st_dev & _SIGNED, status.st_ino & _SIGNED)


class Location(NamedTuple):
    """An absolute path, in the file system's own bytes, and the file's status there."""

    path: bytes
    status: Status


class Root(NamedTuple):
    """A folder that was learned, and how."""

    path: bytes
    net: str | None
    in_place: bool


class Locations:
    """Call its methods inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, trigger: int, net: int, location: Location) -> None:
        """Note that this item's file lies there."""
        sql = f"INSERT OR REPLACE INTO {self._schema}.locations VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.execute(sql, location.path, trigger, net, *location.status)

    def discard(self, path: bytes, trigger: int, net: int) -> None:
        """Note that it lies there no more."""
        sql = f"DELETE FROM {self._schema}.locations WHERE path = ? AND trigger = ? AND net = ?"
        self._database.execute(sql, path, trigger, net)

    def vacate(self, path: bytes) -> None:
        """Note that no stored file lies there any more."""
        self._database.execute(f"DELETE FROM {self._schema}.locations WHERE path = ?", path)

    def remove(self, trigger: int) -> None:
        """Delete an item's paths, and with them any learned folder in which they were the last."""
        sql = f"DELETE FROM {self._schema}.locations WHERE trigger = ? RETURNING path"
        for (path,) in self._database.execute(sql, trigger).fetchall():
            for folder in map(os.fsencode, PurePath(os.fsdecode(path)).parents):
                if self.has_any_under(folder):
                    break
                self.discard_root(folder)

    def of(self, trigger: int, net: int) -> list[Location]:
        """Those of one item's file, in order."""
        sql = f"SELECT path, {_STATUS} FROM {self._schema}.locations WHERE trigger = ? AND net = ? ORDER BY path"
        return [Location(path, Status(*status)) for path, *status in self._database.execute(sql, trigger, net)]

    def at(self, path: bytes, limit: int = -1) -> list[tuple[int, int, Status]]:
        """The trigger and the net of each file that was last seen at a path, and its status then."""
        sql = f"SELECT trigger, net, {_STATUS} FROM {self._schema}.locations WHERE path = ? LIMIT ?"
        return [(trigger, net, Status(*status)) for trigger, net, *status in self._database.execute(sql, path, limit)]

    def fingerprints(self) -> Iterator[tuple[bytes, int, int, int, int]]:
        """Every path, with the size, the two times and the device that its file had."""
        sql = f"SELECT path, size, modified, changed, device FROM {self._schema}.locations"
        yield from self._database.execute(sql)

    def several(self) -> list[int]:
        """The triggers that have a file at more than one path."""
        sql = f"SELECT DISTINCT trigger FROM {self._schema}.locations GROUP BY trigger, net HAVING count(*) > 1"
        return [trigger for (trigger,) in self._database.execute(sql)]

    def has_any_under(self, folder: bytes) -> bool:
        prefix = as_prefix(folder)
        sql = f"SELECT 1 FROM {self._schema}.locations WHERE path > ? AND path < ? LIMIT 1"
        return bool(self._database.value(sql, prefix, prefix[:-1] + bytes([prefix[-1] + 1])))

    def roots(self) -> list[Root]:
        rows = self._database.execute(f"SELECT path, net, in_place FROM {self._schema}.roots ORDER BY path, net")
        return [Root(path, net or None, bool(in_place)) for path, net, in_place in rows]

    def add_root(self, root: Root) -> None:
        """The way in which a folder was last learned is the one that counts."""
        sql = f"INSERT OR REPLACE INTO {self._schema}.roots VALUES (?, ?, ?)"
        self._database.execute(sql, root.path, root.net or "", root.in_place)

    def discard_root(self, path: bytes) -> None:
        self._database.execute(f"DELETE FROM {self._schema}.roots WHERE path = ?", path)

    @property
    def _schema(self) -> str:
        return self._database.index_schema


def as_prefix(folder: bytes) -> bytes:
    """What the paths within a folder start with."""
    return os.path.join(folder, b"")  # noqa: PTH118 - Path has no bytes, and drops a last separator.

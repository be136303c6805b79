"""Blobs: long runs of bytes that belong to a row, such as a file's contents, kept in parts and read by range."""

import zlib
from collections.abc import Iterable, Iterator

from recallnet.store.database import Database

# Part of the format. Chosen by hand: smaller parts would need more rows, and larger ones would slow short reads.
PART_BYTES = 256 * 1024

_END = 2**62  # Past any blob's last byte, and within SQLite's integers.


class Blobs:
    """A blob is named by its trigger, its net and its role. Call its methods inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def _table(self) -> str:
        return "parts"

    def write(self, trigger: int, net: int, role: str, parts: Iterable[bytes]) -> None:
        """Each of `parts` but the last has PART_BYTES bytes."""
        for number, data in enumerate(parts):
            self._database.execute(
                f"INSERT INTO {self._table} VALUES (?, ?, ?, ?, ?, ?)",
                trigger,
                net,
                role,
                number,
                zlib.crc32(data),
                data,
            )

    def stream(self, trigger: int, net: int, role: str, first: int = 0, last: int = _END) -> Iterator[bytes]:
        """The parts numbered from `first` to `last`, both included, each checked against its checksum."""
        sql = f"SELECT crc, data FROM {self._table} WHERE trigger = ? AND net = ? AND role = ? "
        sql += "AND number BETWEEN ? AND ? ORDER BY number"
        for crc, data in self._database.execute(sql, trigger, net, role, first, last):
            yield self._checked(trigger, crc, data)

    def read(self, trigger: int, net: int, role: str, start: int = 0, stop: int = _END) -> bytes:
        """The bytes `start:stop`. Only the parts that hold them are read."""
        first = start // PART_BYTES
        data = b"".join(self.stream(trigger, net, role, first, (stop - 1) // PART_BYTES))
        return data[start - first * PART_BYTES : stop - first * PART_BYTES]

    def has(self, trigger: int, net: int, role: str) -> bool:
        sql = f"SELECT 1 FROM {self._table} WHERE trigger = ? AND net = ? AND role = ? LIMIT 1"
        return bool(self._database.value(sql, trigger, net, role))

    def remove(self, trigger: int) -> None:
        self._database.execute(f"DELETE FROM {self._table} WHERE trigger = ?", trigger)

    def keep_only(self, trigger: int, net: int, role: str | None) -> None:
        """Delete this trigger's blobs of every other role in the net."""
        sql = f"DELETE FROM {self._table} WHERE trigger = ? AND net = ? AND role IS NOT ?"
        self._database.execute(sql, trigger, net, role)

    def verify(self) -> None:
        for record in self._database.execute(f"SELECT trigger, crc, data FROM {self._table}"):
            self._checked(*record)

    def _checked(self, trigger: int, crc: int, data: bytes) -> bytes:
        if not isinstance(data, bytes) or zlib.crc32(data) != crc:
            raise self._database.damaged(f"a file of trigger {trigger} fails its checksum")
        return data


class FeatureBlobs(Blobs):
    """The blobs that are part of the index, and can be worked out again from the others."""

    @property
    def _table(self) -> str:
        return f"{self._database.index_schema}.features"


def cut(data: bytes) -> Iterator[bytes]:
    """`data` as the parts that `Blobs.write` takes."""
    return (data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))

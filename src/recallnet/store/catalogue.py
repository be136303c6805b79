"""The catalogue: a line for each stored file, by which it is found without reading its net."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recallnet._types import Ints
from recallnet.store.database import Database

_LAST_TRIGGER = 2**63 - 1
_SAME_FILE = "other.trigger = catalogue.trigger AND other.net = catalogue.net"
# An empty file has no parts, however it was learned.
_EMPTY = hashlib.sha256().hexdigest()
_IN_PLACE = f"NOT EXISTS (SELECT 1 FROM parts AS other WHERE {_SAME_FILE}) AND digest != x'{_EMPTY}'"


class Entry(NamedTuple):
    """What the catalogue says of one file."""

    digest: str
    kind: str
    suffix: str


class Section(NamedTuple):
    """The files of a net that have one kind and suffix, and features of one version."""

    kind: str
    suffix: str
    version: int | None  # None until features have been extracted.
    files: int
    searchable: int  # Those of them that have features.
    feature_bytes: int


class Catalogue:
    """Call its methods inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, net: int, trigger: int, entry: Entry) -> None:
        """Note a file, as yet without features."""
        sql = f"INSERT INTO {self._table} VALUES (?, ?, unhex(?), ?, ?, NULL, NULL)"
        self._database.execute(sql, trigger, net, *entry)

    def set_features(self, net: int, trigger: int, version: int, size: int | None) -> None:
        """Note that a file has so many bytes of features of this version, or with None that it has none."""
        sql = f"UPDATE {self._table} SET version = ?, feature_bytes = ? WHERE trigger = ? AND net = ?"
        self._database.execute(sql, version, size, trigger, net)

    def remove(self, trigger: int) -> None:
        self._database.execute(f"DELETE FROM {self._table} WHERE trigger = ?", trigger)

    def entry(self, net: int, trigger: int) -> Entry | None:
        sql = f"SELECT lower(hex(digest)), kind, suffix FROM {self._table} WHERE trigger = ? AND net = ?"
        found = self._database.value(sql, trigger, net)
        return found and Entry(*found)

    def version(self, net: int, trigger: int) -> int | None:
        """That of a file's features."""
        sql = f"SELECT version FROM {self._table} WHERE trigger = ? AND net = ?"
        version: int | None = self._database.value(sql, trigger, net)
        return version

    def holders(self, digest: str) -> Iterator[tuple[int, int]]:
        """Each trigger that holds a file with this digest, oldest first, with the net."""
        sql = f"SELECT trigger, net FROM {self._table} WHERE digest = unhex(?) ORDER BY trigger"
        yield from self._database.execute(sql, digest)

    def has_any(self, net: int) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM {self._table} WHERE net = ? LIMIT 1", net))

    def triggers(self, net: int) -> Ints:
        return self._triggers("net = ?", net)

    def in_place(self) -> list[int]:
        """The triggers with a file whose bytes the store lacks."""
        return sorted(set(self._triggers(_IN_PLACE).tolist()))

    def lost(self, trigger: int | None = None) -> Counter[int]:
        """For this trigger or for all, how many such files it has that lie at no path either."""
        location = f"SELECT 1 FROM {self._database.index_schema}.locations AS other WHERE {_SAME_FILE}"
        condition = f"NOT EXISTS ({location}) AND {_IN_PLACE}"
        # A range of triggers has SQLite read the catalogue in their order, and so the other tables too.
        first, last = (0, _LAST_TRIGGER) if trigger is None else (trigger, trigger)
        return Counter(self._triggers(f"trigger BETWEEN ? AND ? AND {condition}", first, last).tolist())

    def count(self, trigger: int) -> int:
        """How many files an item has."""
        return len(self._triggers("trigger = ?", trigger))

    def of_kind(self, net: int, kind: str) -> Ints:
        return self._triggers("net = ? AND kind = ?", net, kind)

    def has_features(self, net: int, trigger: int, kind: str, version: int) -> bool:
        condition = "trigger = ? AND net = ? AND kind = ? AND version = ? AND feature_bytes NOT NULL"
        return bool(self._database.value(f"SELECT 1 FROM {self._table} WHERE {condition}", trigger, net, kind, version))

    def outdated(self, net: int, kind: str, version: int) -> Ints:
        """The triggers whose files are of this kind, and lack features of this version."""
        return self._triggers("net = ? AND kind = ? AND version IS NOT ?", net, kind, version)

    def sections(self, net: int) -> list[Section]:
        """All of a net's files, counted."""
        sql = "SELECT kind, suffix, version, count(*), count(feature_bytes), coalesce(sum(feature_bytes), 0) "
        sql += f"FROM {self._table} WHERE net = ? GROUP BY 1, 2, 3"
        return self._database.cached(("sections", net), lambda: [*map(Section._make, self._database.execute(sql, net))])

    @property
    def _table(self) -> str:
        return f"{self._database.index_schema}.catalogue"

    def _triggers(self, condition: str, *values: object) -> Ints:
        rows = self._database.execute(f"SELECT trigger FROM {self._table} WHERE {condition}", *values)
        return np.sort(np.fromiter((trigger for (trigger,) in rows), np.int64))

"""What a store's file is: its format, its tables, and how a new one is made."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import apsw
import apsw.sqlite_extra

from recallnet import locks
from recallnet.errors import StoreError
from recallnet.output import new_file
from recallnet.store.log import PAGE_BYTES, log_of

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"RNET")

_CHECKSUM_BYTES = 8  # At the end of each page, as sqlite.org/cksumvfs.html requires.
_SCHEMA = """
CREATE TABLE nets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, spec TEXT NOT NULL) STRICT;
CREATE TABLE blocks (
    key INTEGER PRIMARY KEY, count INTEGER NOT NULL, crc INTEGER NOT NULL,
    triggers BLOB NOT NULL, ends BLOB NOT NULL, data BLOB NOT NULL
) STRICT;
CREATE TABLE parts (
    trigger INTEGER NOT NULL, net INTEGER NOT NULL, role TEXT NOT NULL, number INTEGER NOT NULL,
    crc INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (trigger, net, role, number)
) STRICT;
CREATE TABLE changes (id INTEGER PRIMARY KEY, trigger INTEGER NOT NULL, net INTEGER) STRICT;
"""
# What format 2 adds to format 1: the index. Its tables lie in the file, or for a reader that cannot write there, in
# SQLite's temporary schema.
_INDEX_TABLES = "catalogue", "features", "lexicons", "postings", "locations", "roots"
_INDEX = """
CREATE TABLE {0}.catalogue (
    trigger INTEGER, net INTEGER, digest BLOB NOT NULL, kind TEXT NOT NULL, suffix TEXT NOT NULL,
    version INTEGER, feature_bytes INTEGER, PRIMARY KEY (trigger, net)
) STRICT, WITHOUT ROWID;
CREATE INDEX {0}.catalogue_by_digest ON catalogue (digest);
CREATE INDEX {0}.catalogue_by_kind ON catalogue (net, kind, suffix, version, feature_bytes);
CREATE TABLE {0}.features (
    trigger INTEGER NOT NULL, net INTEGER NOT NULL, role TEXT NOT NULL, number INTEGER NOT NULL,
    crc INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (trigger, net, role, number)
) STRICT;
CREATE TABLE {0}.lexicons (id INTEGER PRIMARY KEY, net INTEGER NOT NULL, name TEXT NOT NULL) STRICT;
CREATE TABLE {0}.postings (
    id INTEGER PRIMARY KEY, lexicon INTEGER NOT NULL, level INTEGER NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, data BLOB NOT NULL
) STRICT;
CREATE INDEX {0}.postings_by_level ON postings (lexicon, level, first, last);
CREATE TABLE {0}.locations (
    path BLOB, trigger INTEGER, net INTEGER, size INTEGER NOT NULL, modified INTEGER NOT NULL, changed INTEGER NOT NULL,
    device INTEGER NOT NULL, inode INTEGER NOT NULL, PRIMARY KEY (path, trigger, net)
) STRICT, WITHOUT ROWID;
CREATE INDEX {0}.locations_by_trigger ON locations (trigger, net);
CREATE TABLE {0}.roots (
    path BLOB, net TEXT, in_place INTEGER NOT NULL, PRIMARY KEY (path, net)
) STRICT, WITHOUT ROWID;
"""


def checksum_vfs() -> str:
    """The name under which SQLite opens a file with page checksums."""
    with locks.importing:
        return _load_checksums()


@cache
def _load_checksums() -> str:
    """The extension makes itself the default. That is undone, for the sake of the process's other connections."""
    default = apsw.vfs_names()[0]
    with closing(apsw.Connection(":memory:")) as connection:
        apsw.sqlite_extra.load(connection, "cksumvfs")
    apsw.set_default_vfs(default)
    return "cksmvfs"


def shape_pages(connection: apsw.Connection) -> None:
    """Give an empty database a store's first page. Checksums are written only once the extension has seen that."""
    connection.pragma("page_size", PAGE_BYTES)
    connection.reserve_bytes("main", _CHECKSUM_BYTES)
    connection.pragma("secure_delete", True)
    connection.pragma("application_id", APPLICATION_ID)


def lay_out(connection: apsw.Connection) -> None:
    """Make an empty database an empty store."""
    shape_pages(connection)
    with connection:
        connection.execute(_SCHEMA)
        upgrade(connection)


def upgrade(connection: apsw.Connection) -> None:
    """Within a transaction: make a store of format 1 one of format 2, with an empty index."""
    connection.execute(_INDEX.format("main"))
    connection.pragma("user_version", FORMAT)


def stand_in_index(connection: apsw.Connection) -> None:
    """Outside a transaction: make an index that lasts as long as the connection, with all that the file's own holds."""
    with connection:
        connection.execute(_INDEX.format("temp"))
        if connection.pragma("user_version") == FORMAT:
            for table in _INDEX_TABLES:
                connection.execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")


@contextmanager
def new_database(path: Path, *, overwrite: bool = False) -> Iterator[apsw.Connection]:
    """Build a database aside and then name it, so that no process meets a half-made one."""
    if log_of(path).exists() and (overwrite or not path.exists()):
        raise StoreError(
            f"{log_of(path)} belongs to a store that is in use, has crashed or was moved away; close that "
            "store, or move the file with it. To put a backup in its place, use `recallnet restore`"
        )
    with (
        new_file(path, overwrite=overwrite, durable=True) as scratch,
        closing(apsw.Connection(str(scratch), vfs=checksum_vfs())) as connection,
    ):
        connection.pragma("journal_mode", "memory")
        connection.pragma("secure_delete", True)
        yield connection
        connection.pragma("journal_mode", "wal")

"""The SQLite file: creating it, checking what it is, transactions, and errors in plain words."""

import errno
import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import apsw
import apsw.sqlite_extra

from recallnet.errors import DamagedStoreError, NewerStoreError, StoreError
from recallnet.output import new_file

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"RNET")
PAGE_BYTES = 16384
PATIENCE = 60.0  # Seconds to wait for another process.

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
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
_SETTINGS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA trusted_schema = OFF;
PRAGMA wal_autocheckpoint = 128;
PRAGMA journal_size_limit = 3000000;
"""


class Database:
    """One connection, shared by threads under `lock`. With no path it lives in RAM."""

    def __init__(self, path: Path | None, *, create: bool) -> None:
        self.path = path and path.resolve()
        self.name = str(path or "the memory")
        self.lock = threading.RLock()
        self.connections = 0  # How many were made; data_version means nothing across two.
        self._connection: apsw.Connection | None = None
        self.closed = False
        with self.lock, self._plain_errors():
            if self.path is None:
                self._connection = apsw.Connection(":memory:")
                _lay_out(self._connection)
                return
            if create:
                with suppress(FileExistsError), _new_database(self.path) as connection:
                    _lay_out(connection)
            with _registry_lock:
                _on_disk.add(self)
            self._connect()

    def execute(self, sql: str, *values: Any) -> Any:
        """Run a statement inside `transaction`."""
        return self._connect().execute(sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        return self.execute(sql, *values).get

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """Hold the lock and one snapshot. Writes commit together, or not at all."""
        with self.lock, self._plain_errors():
            connection = self._connect()
            if connection.in_transaction:
                yield
                return
            try:
                self._begin(connection, write)
                yield
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def _begin(self, connection: apsw.Connection, write: bool) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:  # SQLite waits only briefly, since Ctrl-C cannot reach it.
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN; PRAGMA schema_version").fetchall()
                return
            except apsw.BusyError:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
                if time.monotonic() > deadline:
                    raise

    def empty_log(self, patience: float) -> bool:
        """Move the write-ahead log into the file and cut it to nothing. False if a reader prevents it."""
        deadline = time.monotonic() + patience
        with self.lock, self._plain_errors():
            while self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.005)
        return True

    def check(self) -> None:
        """Read every page in use from the disk, and check SQLite's own structure."""
        with self.transaction():
            self._check_length()
            self._connect().release_memory()
            if (report := self.value("PRAGMA integrity_check(1)")) != "ok":
                raise self.damaged(" ".join(report.split()))

    def backup(self, path: Path, *, overwrite: bool) -> None:
        if self.path is not None and path.exists() and path.samefile(self.path):
            raise ValueError(f"{path} is the store itself; back it up under another name")
        with (
            self._plain_errors(),
            _new_database(path, overwrite=overwrite) as copy,
            self.transaction(),
            copy.backup("main", self._connect(), "main") as backup,
        ):
            while not backup.done:
                backup.step(1024)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.disconnect()

    def disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close(True)
            self._connection = None

    def damaged(self, cause: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self.name} is damaged ({cause}); restore it from a backup")

    def _connect(self) -> apsw.Connection:
        if self._connection is not None:
            return self._connection
        if self.closed or self.path is None:
            raise ValueError(f"{self.name} is closed")
        if not self.path.is_file():
            cause = "is not a file" if self.path.exists() else "no such store"
            raise FileNotFoundError(errno.ENOENT, cause, self.name)
        if self.path.stat().st_size == 0:
            raise DamagedStoreError(f"{self.name} is empty: it was cut short, or is not a recallnet store")
        # SQLite keeps an index beside the file, which a read-only folder does not allow.
        frozen = not os.access(self.path.parent, os.W_OK) and not _log_of(self.path).exists()
        connection = apsw.Connection(
            self.path.as_uri() + ("?immutable=1" if frozen else ""),
            apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI,
            _checksum_vfs(),
        )
        try:
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # A refused file is left alone.
            connection.set_busy_timeout(int(PATIENCE * 1000))
            self._check_identity(connection)
            self._check_length()
            connection.execute(_SETTINGS).fetchall()
            connection.set_busy_timeout(100)
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
        except BaseException:
            connection.close(True)
            raise
        self.connections += 1
        self._connection = connection
        return connection

    def _check_identity(self, connection: apsw.Connection) -> None:
        # A later format may check its pages differently, so its number is read unchecked.
        connection.execute("PRAGMA checksum_verification = OFF").fetchall()
        if connection.pragma("application_id") != APPLICATION_ID:
            raise apsw.NotADBError
        if (version := connection.pragma("user_version")) > FORMAT:
            raise NewerStoreError(
                f"{self.name} has format version {version}, newer than this release's {FORMAT}; "
                "upgrade recallnet to open it"
            )
        if connection.execute("PRAGMA checksum_verification = ON").get != "1":
            raise self.damaged("its page checksums are switched off")
        connection.release_memory()
        connection.pragma("user_version")

    def _check_length(self) -> None:
        """SQLite misses a cut inside the last page. After a full disk, the log still holds that page."""
        if self.path is None or self.path.stat().st_size % PAGE_BYTES == 0:
            return
        with suppress(FileNotFoundError):
            if _log_of(self.path).stat().st_size:
                return
        raise self.damaged("it is cut short")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError as error:
            raise DamagedStoreError(
                f"{self.name} is not a recallnet store, or its header is damaged"
            ) from error
        except apsw.CorruptError as error:
            raise self.damaged("it is cut short, or its pages have changed") from error
        except apsw.FullError as error:
            raise StoreError(f"{self.name}: the disk is full") from error
        except apsw.BusyError as error:
            raise StoreError(f"{self.name} is locked by another process; try again later") from error
        except apsw.SQLError as error:  # Every statement is ours, so it is the schema that is wrong.
            raise self.damaged(str(error)) from error
        except apsw.Error as error:
            code = getattr(error, "extendedresult", None)
            if code == apsw.SQLITE_IOERR_DATA:
                raise self.damaged("a page fails its checksum") from error
            hint = "; the disk may be full" if code == apsw.SQLITE_IOERR_WRITE else ""
            raise StoreError(f"{self.name}: {error}{hint}") from error


@cache
def _checksum_vfs() -> str:
    """Load SQLite's page checksums, and keep them away from the process's other connections."""
    default = apsw.vfs_names()[0]
    with closing(apsw.Connection(":memory:")) as connection:
        apsw.sqlite_extra.load(connection, "cksumvfs")
    apsw.set_default_vfs(default)
    return "cksmvfs"


def own_files(path: Path) -> set[Path]:
    """The real paths of a store and of the files that SQLite keeps beside it."""
    return {Path(f"{path.resolve()}{end}") for end in ("", "-wal", "-shm")}


def _log_of(path: Path) -> Path:
    return path.with_name(path.name + "-wal")


def _lay_out(connection: apsw.Connection) -> None:
    connection.pragma("page_size", PAGE_BYTES)
    connection.reserve_bytes("main", 8)  # Room for each page's checksum.
    connection.pragma("secure_delete", True)
    with connection:
        connection.execute(_SCHEMA)


@contextmanager
def _new_database(path: Path, *, overwrite: bool = False) -> Iterator[apsw.Connection]:
    """Build a database aside and then name it, so that no process meets a half-made one."""
    if _log_of(path).exists() and (overwrite or not path.exists()):
        raise StoreError(
            f"{_log_of(path)} belongs to a store that is in use or was moved away; "
            "close that store, or move the file with it"
        )
    with (
        new_file(path, overwrite=overwrite) as scratch,
        closing(apsw.Connection(str(scratch), vfs=_checksum_vfs())) as connection,
    ):
        connection.pragma("journal_mode", "memory")
        yield connection
        connection.pragma("journal_mode", "wal")
    if os.name == "posix":  # The new name must outlast a power cut too.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


# A connection carried across fork() holds locks that the child does not own, and can corrupt the file.
# So every connection closes before a fork, and each side opens a new one when it next needs one.
_on_disk: weakref.WeakSet[Database] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: list[Database] = []


def _before_fork() -> None:
    with _registry_lock:
        databases = list(_on_disk)
    for database in databases:
        database.lock.acquire()
        _held.append(database)
        database.disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)

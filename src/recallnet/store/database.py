"""Transactions on a store, in RAM or on the disk, and SQLite's errors in plain words."""

import atexit
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import apsw

from recallnet import locks
from recallnet.errors import DamagedStoreError, StoreError
from recallnet.store import lineage
from recallnet.store.holds import PATIENCE
from recallnet.store.layout import FORMAT, lay_out, new_database, shape_pages, stand_in_index, upgrade
from recallnet.store.opened import Opened, damaged

# All chosen by hand.
_PAGES_A_STEP = 1024  # 16 MiB of a backup. Between two steps, Ctrl-C gets its turn.
_POLL_SECONDS = 0.005  # Between tries at a checkpoint that a reader prevents.
_WIDE_CACHE_KIB = 96 * 1024  # It holds the postings of 10,000 pictures.


class Database:
    """One connection, shared by threads under `lock`. With no path it lives in RAM."""

    def __init__(self, path: Path | None, *, create: bool) -> None:
        self.path = path and path.resolve()
        self.name = str(path or "the memory")
        self.lock = locks.new_lock()
        self.connections = 0  # How many were made; data_version means nothing across two.
        self.closed = False
        self.issued = 0  # How many triggers there are. A writer sets this before it commits.
        self.format = FORMAT  # That of the file, at the last `refresh`.
        # It grows whenever the index may have fallen behind the rows, which only a writer of format 1 can bring about.
        self.index_epoch = 0
        self._has_stand_in = False  # Whether this connection has an index of its own, for want of one in the file.
        self._cache: dict[Hashable, Any] = {}
        self._changes = 0  # The connection's count of changed rows, for which the cache holds.
        self._connection: apsw.Connection | None = None
        self._cursors: weakref.WeakSet[apsw.Cursor] = weakref.WeakSet()
        self._opened: Opened | None = None
        self._identity: tuple[int, int] | None = None  # The file's device and inode, when first opened.
        with self.lock, self._plain_errors():
            if self.path is None:
                self._connection = apsw.Connection(":memory:")
                lay_out(self._connection)
                return
            if create:
                with suppress(FileExistsError), new_database(self.path) as connection:
                    lay_out(connection)
            _on_disk.add(self)
            self._connect()

    def execute(self, sql: str, *values: Any) -> Any:
        """Run a statement inside `transaction`."""
        cursor = self._connect().execute(sql, values)
        self._cursors.add(cursor)
        return cursor

    def value(self, sql: str, *values: Any) -> Any:
        """The one value, or the one row, that a statement gives. None if it gives none."""
        return self._connect().execute(sql, values).get

    def read_into(self, out: memoryview, schema: str, table: str, column: str, rows: Sequence[int]) -> int:
        """Copy one value of each of these rows into a buffer, end to end. Returns how many bytes they are."""
        size = 0
        if rows:
            with self._connect().blob_open(schema, table, column, rows[0], False) as blob:
                for row in rows:
                    blob.reopen(row)
                    length = blob.length()
                    blob.read_into(out, size, length)
                    size += length
        return size

    def cached[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """What `compute` gives, worked out once until the store changes."""
        if (changes := self._connect().total_changes()) != self._changes:
            self._cache.clear()
            self._changes = changes
        if key not in self._cache:
            self._cache[key] = compute()
        value: Value = self._cache[key]
        return value

    def drop_caches(self) -> None:
        """Keep nothing in RAM that was read from the store."""
        self._cache.clear()

    def widen_cache(self) -> None:
        """Let SQLite keep many more pages in RAM. Learning and firing have no use for that, and searching has."""
        self.execute(f"PRAGMA {self.index_schema}.cache_size = -{_WIDE_CACHE_KIB}")

    def refresh(self) -> None:
        """Within a transaction: take note that another connection has written, or that a write was rolled back."""
        self._cache.clear()
        had_stand_in = self.index_schema == "temp"
        self.format = self.value("PRAGMA user_version")
        self.index_epoch += had_stand_in or self.index_schema == "temp"

    @property
    def is_read_only(self) -> bool:
        return self._connect().readonly("main")

    @property
    def index_schema(self) -> str:
        """The schema in which the index's tables lie."""
        return "temp" if self.format < FORMAT or (self._has_stand_in and self.is_read_only) else "main"

    def upgrade(self) -> None:
        """Within a write: give the file the present format, if it lacks that."""
        if self.format < FORMAT:
            upgrade(self._connect())
            self.refresh()

    def use_stand_in(self) -> None:
        """Outside a transaction: have an index that can be written, though the file cannot."""
        with self.lock, self._plain_errors():
            connection = self._connect()
            if not self._has_stand_in:
                stand_in_index(connection)
                self._has_stand_in = True

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """Hold the lock and one snapshot. Writes commit together, or not at all."""
        with self.lock, self._plain_errors():
            connection = self._connect()
            if connection.in_transaction:  # A nested call joins the outer transaction.
                yield
                return
            if write and self._opened and self._opened.may_now_be_written:
                self.disconnect()
                connection = self._connect()
            writer = self._opened if write else None
            try:
                if writer:
                    writer.holds.take_turn(writer)
                self._begin(connection, write)
                changes = connection.total_changes()
                try:
                    yield
                finally:
                    # A scan that was left half way would keep its snapshot for as long as anything refers to it.
                    for cursor in list(self._cursors):
                        cursor.close(True)
                if writer and connection.total_changes() != changes:
                    writer.commit(self.issued)
                else:
                    connection.execute("COMMIT")
            finally:
                try:
                    if connection.in_transaction:
                        connection.execute("ROLLBACK")
                finally:
                    if writer:
                        writer.holds.end_turn(writer)

    def _begin(self, connection: apsw.Connection, write: bool) -> None:
        """A plain BEGIN takes no snapshot until something is read, so a reader asks for the schema's version."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN; PRAGMA schema_version").fetchall()
                return
            except apsw.BusyError:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
                if time.monotonic() > deadline:
                    raise

    def long_read(self) -> AbstractContextManager[None]:
        """Within a transaction: guard a snapshot from which a copy is made."""
        return self._opened.holds.long_read() if self._opened else nullcontext()

    def empty_log(self, patience: float) -> bool:
        """Move the write-ahead log into the file and cut it to nothing. False if another process prevents it."""
        deadline = time.monotonic() + patience
        with self.lock, self._plain_errors():
            self._connect()
            while self._opened and not self._opened.empty_log(patience):
                if time.monotonic() > deadline:
                    return False
                time.sleep(_POLL_SECONDS)
        return True

    def check(self) -> None:
        """Read every page in use from the disk, and check SQLite's own structure."""
        with self.transaction():
            if self._opened:
                self._opened.check_length()
            self._connect().release_memory()
            if (report := self.value("PRAGMA integrity_check(1)")) != "ok":
                raise self.damaged(" ".join(report.split()))

    def backup(self, path: Path, *, overwrite: bool) -> None:
        """Copy one snapshot into a new store."""
        if self.path is not None and path.exists() and path.samefile(self.path):
            raise ValueError(f"{path} is the store itself; back it up under another name")
        with self._plain_errors(), new_database(path, overwrite=overwrite) as copy:
            shape_pages(copy)  # A backup writes its first page last, and pages from the log come without checksums.
            with self.transaction(), self.long_read(), copy.backup("main", self._connect(), "main") as backup:
                while not backup.done:
                    backup.step(_PAGES_A_STEP)
            lineage.begin(copy)

    def close(self) -> None:
        """Close for good."""
        with self.lock:
            self.closed = True
            self.disconnect()

    def disconnect(self) -> None:
        """Close the connection. A store on the disk makes a new one when it next needs one."""
        opened, connection = self._opened, self._connection
        self._opened = self._connection = None
        if opened is not None:
            opened.close()
        elif connection is not None:
            connection.close(True)

    def disconnect_if_idle(self) -> None:
        """Run at exit and on collection, so that a program that never closes its memory still leaves one whole file.

        If a daemon thread is in the middle of a call, the files are left as a crash would leave them.
        """
        if getattr(self, "_opened", None) and self.lock.acquire(blocking=False):
            try:
                self.disconnect()
            finally:
                self.lock.release()

    __del__ = disconnect_if_idle

    def damaged(self, cause: str) -> DamagedStoreError:
        """The error to raise."""
        return damaged(self.name, cause)

    def _connect(self) -> apsw.Connection:
        if self._connection is None:
            if self.closed or self.path is None:
                raise ValueError(f"{self.name} is closed")
            self._opened = Opened(self.path, self.name)
            self._identity = self._identity or self._opened.holds.identity
            # A fork closes the connection, and another file may take the name before it is made again.
            if self._opened.holds.identity != self._identity:
                self.disconnect()
                raise StoreError(f"{self.name} has been replaced since it was opened; open it again")
            self._connection = self._opened.connection
            self.connections += 1
            self.index_epoch += 1
            self._has_stand_in = False
            if self._connection.pragma("user_version") < FORMAT:
                self.use_stand_in()
        return self._connection

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError as error:
            raise DamagedStoreError(f"{self.name} is not a recallnet store, or its header is damaged") from error
        except apsw.CorruptError as error:
            raise self.damaged("it is cut short, or its pages have changed") from error
        except apsw.FullError as error:
            raise StoreError(f"{self.name}: the disk is full") from error
        except apsw.BusyError as error:
            raise StoreError(f"{self.name} is locked by another process; try again later") from error
        except apsw.ReadOnlyError as error:
            raise StoreError(f"{self.name} or its folder is read-only") from error
        except apsw.SQLError as error:  # Every statement is ours, so it is the schema that is wrong.
            raise self.damaged(str(error)) from error
        except apsw.Error as error:
            code = getattr(error, "extendedresult", None)
            if code == apsw.SQLITE_IOERR_DATA:
                raise self.damaged("a page fails its checksum") from error
            hint = "; the disk may be full" if code == apsw.SQLITE_IOERR_WRITE else ""
            raise StoreError(f"{self.name}: {error}{hint}") from error


_on_disk: weakref.WeakSet[Database] = weakref.WeakSet()


@locks.before_fork
def _disconnect_all() -> None:
    """A connection carried across a fork holds locks that the child does not own, and can corrupt the file."""
    for database in list(_on_disk):
        database.disconnect()


@atexit.register
def _disconnect_idle() -> None:
    for database in list(_on_disk):
        database.disconnect_if_idle()

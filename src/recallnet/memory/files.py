"""A file's bytes, on their way into a store and out of it."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from recallnet.errors import ForgottenError
from recallnet.matching.library import CONTENT
from recallnet.media.extraction import Examined, cause_of
from recallnet.media.file import File
from recallnet.media.in_place import InPlace
from recallnet.store.blobs import PART_BYTES, cut
from recallnet.store.locations import Location, Status
from recallnet.store.store import Store

_PARTS_A_READ = 64  # 16 MiB in one transaction.


@dataclass(frozen=True, eq=False)
class Located(Examined):
    """An examined file that lies on the disk."""

    location: Location | None = None
    in_place: bool = False  # Whether the store is to keep no copy of it.


class ChangedError(ValueError):
    """A file on the disk is no longer the one that was examined."""

    def __init__(self, digest: str, cause: str) -> None:
        super().__init__(digest, cause)
        self.digest = digest

    def __str__(self) -> str:
        return str(self.args[1])


def locate(path: Path) -> Location:
    """Where a file really lies, past any symbolic links. Call it before the file is read, so no change is missed."""
    return Location(os.fsencode(os.path.realpath(path)), Status.of(path.stat()))


def located(examined: Examined, location: Location | None, *, in_place: bool = False) -> Located:
    """The same file, with where it lies."""
    return Located(examined.file, examined.medium, examined.features, examined.unsearchable, location, in_place)


def as_path(path: bytes) -> Path:
    """A path that the store has kept."""
    return Path(os.fsdecode(path))


def checked_parts(file: File) -> Iterator[bytes]:
    """The bytes of a file that is being learned. Raises ChangedError at their end if they are not its own."""
    digest = hashlib.sha256()
    try:
        for part in file.parts():
            digest.update(part)
            yield part
    except OSError as error:
        if not error.filename:
            raise
        raise ChangedError(file.sha256, f"{file.name} could not be read again ({cause_of(error)})") from None
    if digest.hexdigest() != file.sha256:
        raise changed(file)


def changed(file: File) -> ChangedError:
    """The error to raise."""
    return ChangedError(file.sha256, f"{file.name} changed while it was being learned; learn it again")


def store_content(file: File, store: Store, trigger: int, net: int) -> None:
    """Write a file's bytes."""
    store.blobs.write(trigger, net, CONTENT, (piece for part in checked_parts(file) for piece in cut(part)))


def with_paths(record: File, store: Store, trigger: int, net: int) -> File:
    """The file with the paths at which it was last seen."""
    return replace(record, paths=tuple(as_path(one.path) for one in store.locations.of(trigger, net)))


def attached(record: File, store: Store, trigger: int, net: int, *, load: bool = False) -> File:
    """The file with its paths and its bytes. Those are loaded now, or read when they are asked for."""
    record = with_paths(record, store, trigger, net)
    if record.size and not store.blobs.has(trigger, net, CONTENT):
        return replace(record, parts=InPlace(record.name, record.size, record.sha256, record.paths))
    path = store.database.path
    if load or path is None:
        return replace(record, parts=partial(iter, list(store.blobs.stream(trigger, net, CONTENT))))

    def read(source: Store, first: int) -> list[bytes]:
        with source.reading():
            if trigger not in source:
                raise ForgottenError(f"{record.name} was forgotten with trigger {trigger}")
            return list(source.blobs.stream(trigger, net, CONTENT, first, first + _PARTS_A_READ - 1))

    def read_without_waiting(first: int) -> list[bytes]:
        """The thread that holds the memory may be waiting for this one, so a busy memory is opened again."""
        if store.database.lock.acquire(blocking=False):
            try:
                if not store.database.closed:
                    return read(store, first)
            finally:
                store.database.lock.release()
        reopened = Store(path, create=False)
        with closing(reopened.database):
            return read(reopened, first)

    def parts() -> Iterator[bytes]:
        digest = hashlib.sha256()
        for first in range(0, math.ceil(record.size / PART_BYTES), _PARTS_A_READ):
            for part in read_without_waiting(first):
                digest.update(part)
                yield part
        if digest.hexdigest() != record.sha256:
            raise store.database.damaged(f"{record.name} is not the file that was learned")

    return replace(record, parts=parts)

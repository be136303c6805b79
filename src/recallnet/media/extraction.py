"""Decode a file and extract its features, whichever medium it is of. No lock is held meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from recallnet.errors import ForgottenError, StoreError, UnreachableError, UnreadableError
from recallnet.matching.medium import HEAD_BYTES, Features, FileMedium, UnsearchableError
from recallnet.media import table
from recallnet.media.file import File, source_of

# A stored file of no known kind must be loaded whole to be probed. That is done up to the size that `fire` loads.
_MOST_PROBED_BYTES = 2**26


@dataclass(frozen=True, eq=False)
class Examined:
    """A file whose kind its decoder has confirmed. It is ready to be stored, or to be a cue."""

    file: File
    medium: FileMedium | None = None  # It and the features are None for a file that is not searched.
    features: Features | None = None
    unsearchable: str = ""  # Why only its exact bytes will recall it, if that is so.


def examine(file: File, path: Path | None = None) -> Examined:
    """Decode a file, from `path` if it lies there. Raises whatever its decoder raises for a broken one."""
    if file.kind == table.PLAIN:
        return _examine_unclaimed(file, path)
    medium = table.of_kind(file.kind)
    if medium is None:  # It came from another store. Its features can be extracted once its plug-in is back.
        return Examined(file, unsearchable=f"no medium called {file.kind!r} is registered")
    return examine_as(medium, file, path)


def examine_as(medium: FileMedium, file: File, path: Path | None = None) -> Examined:
    """As `examine`, with this medium."""
    try:
        features = medium.extract(medium.decode(source_of(file, path)))
    except UnsearchableError as error:
        return _plain(file, str(error))
    if not isinstance(features, Features):
        raise TypeError(f"{type(medium).__name__}.extract must return Features, not {type(features).__name__}")
    return Examined(replace(file, kind=medium.name), medium, features, features.caveat)


@contextmanager
def decoding(value: Any, context: str = "") -> Iterator[None]:
    """Turn whatever a decoder raises into an UnreadableError that names the file, after `context`."""
    try:
        yield
    except ImportError, StoreError, ForgottenError, UnreachableError:  # These are not the file's fault.
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        name = value if isinstance(value, Path) else getattr(value, "name", "the cue")
        raise UnreadableError(f"{context}{name}: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    """Why a file could not be read, in words."""
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    if isinstance(error, OSError | ValueError | ImportError):
        return getattr(error, "strerror", None) or str(error)
    return f"its decoder failed ({type(error).__name__}: {error})"


def _examine_unclaimed(file: File, path: Path | None) -> Examined:
    """Find out why no medium has this file, and let those that probe have a try."""
    if not file.size:
        return _plain(file, "it is empty")
    head = next(iter(file.parts()))[:HEAD_BYTES]
    with suppress(ValueError):  # A stored file may be misnamed in a way that would now be refused.
        if obstacle := table.sniff(head, file.name, file.size).obstacle:
            return _plain(file, obstacle)
    why = "it is no picture, sound or text that can be read"
    if path or file.size <= _MOST_PROBED_BYTES:
        for medium in table.file_media():
            if medium.probes:
                with suppress(ValueError, ImportError):
                    examined = examine_as(medium, file, path)
                    if examined.medium:
                        return examined
                    why = examined.unsearchable
    return _plain(file, why)


def _plain(file: File, why: str) -> Examined:
    return Examined(replace(file, kind=table.PLAIN), unsearchable=why)

"""The bytes of a file that was learned in place. They are read where it lies, and never trusted without their hash."""

import hashlib
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from recallnet.errors import UnreachableError

_BYTES_A_READ = 2**22
_READ_ONCE = 2**26  # A larger file is read twice, first for its hash, so that it is never held whole.
_CHANGED = "it has changed since it was learned"


@dataclass(frozen=True)
class InPlace:
    """Calling it yields the file's bytes, from the first of its paths that still has them."""

    name: str
    size: int
    sha256: str
    paths: tuple[Path, ...]

    def __call__(self) -> Iterator[bytes]:
        faults = []
        for path in self.paths:
            try:
                with self._open(path) as handle:
                    whole = handle.read(self.size + 1) if self.size <= _READ_ONCE else None
                    digest = hashlib.file_digest(handle, "sha256") if whole is None else hashlib.sha256(whole)
                if digest.hexdigest() == self.sha256:
                    return self._streamed(path) if whole is None else iter([whole])
                faults.append(f"{path}: {_CHANGED}")
            except OSError as error:
                faults.append(f"{path}: {error.strerror or error}")
        raise self._unreachable("; ".join(faults) or "it was deleted, changed or moved out of the learned folders")

    def _open(self, path: Path) -> BufferedReader:
        """Opening a pipe that has taken the file's name would wait for ever."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size != self.size:
            raise OSError(_CHANGED)
        return path.open("rb")

    def _streamed(self, path: Path) -> Iterator[bytes]:
        digest = hashlib.sha256()
        with self._open(path) as handle:
            while part := handle.read(_BYTES_A_READ):
                digest.update(part)
                yield part
        if digest.hexdigest() != self.sha256:
            raise self._unreachable(f"{path}: it changed while it was being read")

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(f"{self.name} was learned in place, and cannot be read ({cause})")

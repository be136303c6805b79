"""New files that appear whole and never replace another unasked."""

import errno
import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a private scratch file that takes the name `path` once the block has succeeded."""
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "already exists", str(path))
    try:
        handle, name = tempfile.mkstemp(prefix=".recallnet-", suffix=path.suffix[:16], dir=path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        if overwrite:
            scratch.replace(path)
        else:
            _claim(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _claim(scratch: Path, path: Path) -> None:
    try:
        os.link(scratch, path)
    except FileExistsError:
        raise FileExistsError(errno.EEXIST, "already exists", str(path)) from None
    except OSError:  # FAT and some network disks have no hard links.
        path.touch(exist_ok=False)
        scratch.replace(path)


def free_name(path: Path) -> Path:
    """The first of `name.ext`, `name-2.ext`, ... that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2))
    return next(p for p in itertools.chain([path], numbered) if not os.path.lexists(p))


def safe_name(text: str) -> str:
    """`text` as one visible file name that is valid on every system and leaves no folder."""
    name = re.sub(r'[\x00-\x1f\x7f\ud800-\udfff<>:"/\\|?*]|^[.\s-]|[.\s]$', "_", text) or "_"
    if len(name.encode()) > 200:
        name = name.encode()[:160].decode(errors="ignore") + Path(name).suffix[:8]
    return f"_{name}" if _DEVICES.match(name) else name

"""A file with its bytes, whether it lies on the disk or in a store."""

from __future__ import annotations

import hashlib
import html
import io
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recallnet._types import StrPath
from recallnet.errors import UnreachableError
from recallnet.matching.medium import HEAD_BYTES
from recallnet.matching.source import Source
from recallnet.media import table
from recallnet.media.in_place import InPlace
from recallnet.media.picture import PictureMedium
from recallnet.media.sound import SoundMedium
from recallnet.media.sound.decode import decode as decode_sound
from recallnet.media.sound.samples import Sound
from recallnet.media.text import TextMedium
from recallnet.output import new_file, safe_name
from recallnet.plots import PLAYED_SECONDS, audio_player

if TYPE_CHECKING:
    from PIL.Image import Image

#: Larger files are refused.
MOST_BYTES = 64 * 2**30

_BYTES_A_READ = 2**22
# How much of a picture and of a text a notebook shows.
_SHOWN_SIDE = 800
_SHOWN_CHARACTERS = 5000


@dataclass(frozen=True)
class File:
    """A stored file: its own bytes and name. A notebook shows or plays it.

    A large file's bytes are read from the store when they are asked for, and a pickled file carries them. Those of a
    file that was learned in place are read from the disk. If it is gone or has changed, that raises `UnreachableError`.

    Attributes
    ----------
    name
        Its name, without a folder.
    size
        Its size in bytes.
    sha256
        The digest of its bytes, in hexadecimal.
    kind
        The name of its medium, such as "photo", "sound" or "text". It is "file" if no medium can search it.
    folder
        Where it lay, within the folder that was learned.
    parts
        A function that yields its bytes a part at a time.
    paths
        Every absolute path at which it lay, when it was last learned or rescanned.
    """

    name: str
    size: int
    sha256: str
    kind: str
    folder: str = field(default="", compare=False)
    parts: Callable[[], Iterable[bytes]] = field(default=tuple, compare=False, repr=False)
    paths: tuple[Path, ...] = field(default=(), compare=False)

    def __repr__(self) -> str:
        return f"<File {self.name!r}: {self.kind}, {self.size:,} bytes>"

    def __copy__(self) -> File:
        return self

    def __deepcopy__(self, _: Any) -> File:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """The process that gets a pickled file may not reach the source of its bytes."""
        parts = self.parts if self.in_place else partial(iter, [self.data])
        return File, (self.name, self.size, self.sha256, self.kind, self.folder, parts, self.paths)

    @property
    def in_place(self) -> bool:
        """Whether it was learned in place, so that the store has no copy of its bytes."""
        return isinstance(self.parts, InPlace)

    @property
    def data(self) -> bytes:
        """All the file's bytes."""
        return b"".join(self.parts())

    def save(self, path: StrPath = ".", *, overwrite: bool = False) -> Path:
        """Write the file to the disk.

        Parameters
        ----------
        path
            The new file, or a folder in which to write it under its own name.
        overwrite
            Whether to replace a file that is there.

        Returns
        -------
        Path
            Where it went.

        Raises
        ------
        FileExistsError
            If the name is taken, and `overwrite` is not set.
        """
        target = Path(path).expanduser()
        if target.is_dir():
            target /= safe_name(self.name)
        with new_file(target, overwrite=overwrite) as scratch, scratch.open("wb") as file:
            file.writelines(self.parts())
        return target

    def picture(self, side: int | None = None) -> Image:
        """Decode the picture as a person sees it: upright, on white, and by its first frame.

        Parameters
        ----------
        side
            If given, a larger picture is reduced until its longer side has this many pixels.

        Returns
        -------
        PIL.Image.Image
            An RGB picture.

        Raises
        ------
        ValueError
            If the file's medium has no pictures.
        """
        medium = table.of_kind(self.kind)
        if medium is None or not medium.has_pictures:
            raise wrong_kind(self, PictureMedium.name)
        return medium.as_picture(source_of(self), side)

    def sound(self) -> Sound:
        """Decode the sound.

        Returns
        -------
        Sound
            Its samples at its own rate, in one channel.

        Raises
        ------
        ValueError
            If the file is no sound.
        """
        if self.kind != SoundMedium.name:
            raise wrong_kind(self, SoundMedium.name)
        return decode_sound(source_of(self))

    def text(self) -> str:
        """Decode the text, in whichever encoding it was saved.

        Returns
        -------
        str
            The text.

        Raises
        ------
        ValueError
            If the file's medium has no text.
        """
        text = text_of(self)
        if text is None:
            raise wrong_kind(self, TextMedium.name)
        return text

    def summary(self) -> dict[str, Any]:
        """The file in a form that JSON can hold.

        Returns
        -------
        dict
            Every attribute but `parts`, and `in_place`.
        """
        return record_of(self) | {"paths": list(map(str, self.paths)), "in_place": self.in_place}

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        try:
            return self._shown()
        except UnreachableError as error:
            return {"text/plain": str(error)}

    def _shown(self) -> dict[str, Any]:
        if (picture := picture_of(self, _SHOWN_SIDE)) is not None:
            picture.save(buffer := io.BytesIO(), "PNG")
            return {"image/png": buffer.getvalue()}
        if (wav := wav_of(self, PLAYED_SECONDS)) is not None:
            return {"text/html": audio_player(wav)}
        if (text := text_of(self)) is not None:
            return {"text/html": f"<pre>{html.escape(text[:_SHOWN_CHARACTERS])}</pre>"}
        return {}


def record_of(file: File) -> dict[str, Any]:
    """What never changes of a file, and is kept in its row."""
    return {"name": file.name, "size": file.size, "sha256": file.sha256, "kind": file.kind, "folder": file.folder}


def identify(path: Path, folder: str = "") -> File:
    """A file on the disk with its digest, not yet decoded. Its kind is what its first bytes suggest."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a regular file")
    if status.st_size > MOST_BYTES:
        raise ValueError(f"it is past the limit of {MOST_BYTES >> 30} GiB")
    with path.open("rb") as handle:
        kind = table.sniff(handle.read(HEAD_BYTES), path.name, status.st_size).kind
        handle.seek(0)
        digest = hashlib.file_digest(handle, "sha256").hexdigest()
        size = handle.tell()

    def parts() -> Iterator[bytes]:
        with path.open("rb") as handle:
            yield from iter(lambda: handle.read(_BYTES_A_READ), b"")

    return File(path.name, size, digest, kind, folder, parts)


def from_bytes(data: bytes, name: str) -> File:
    """As `identify`, for a file in RAM."""
    kind = table.sniff(data[:HEAD_BYTES], name, len(data)).kind
    return File(name, len(data), hashlib.sha256(data).hexdigest(), kind, parts=partial(iter, [data]))


def source_of(file: File, path: Path | None = None) -> Source:
    """The file as a medium reads it: straight from `path` if it lies there, and otherwise through RAM."""
    return Source(file.name, path or (lambda: file.data))


def picture_of(file: File, side: int | None) -> Image | None:
    """The file as a picture, if its medium has one."""
    medium = table.of_kind(file.kind)
    return medium.as_picture(source_of(file), side) if medium and medium.has_pictures else None


def text_of(file: File) -> str | None:
    """The file as text, if its medium has any."""
    medium = table.of_kind(file.kind)
    return medium.as_text(source_of(file)) if medium else None


def wav_of(file: File, seconds: float) -> bytes | None:
    """About the first `seconds` of the file as WAV, if its medium has something to hear."""
    medium = table.of_kind(file.kind)
    return medium.as_wav(source_of(file), seconds) if medium and medium.has_sound else None


def wrong_kind(file: File, wanted: str) -> ValueError:
    """The error for a file that is not of this kind."""
    return ValueError(f"{file.name} is a {file.kind}, not a {wanted}")

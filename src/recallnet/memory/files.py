"""Files on their way into a store and out of it, with what recall derives from them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recallnet.media import kinds
from recallnet.media.file import File, identify
from recallnet.store.parts import PART_BYTES, cut
from recallnet.store.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image

# Roles of a file's parts. A derived role's number changes when its form does; what is missing is derived afresh.
CONTENT, FEATURES, WAVEFORM = "content", "features 1", "waveform 1"

_PARTS_A_READ = 64


@dataclass(frozen=True, eq=False)
class Upload:
    """A file that has been read and understood, and is ready to store."""

    file: File
    derived: dict[str, bytes]

    def store(self, store: Store, trigger: int, net: int) -> None:
        digest = hashlib.sha256()

        def hashed() -> Iterator[bytes]:
            for part in self.file.parts():
                digest.update(part)
                yield from cut(part)

        store.parts.write(trigger, net, CONTENT, hashed())
        if digest.hexdigest() != self.file.sha256:
            raise ValueError(f"{self.file.name} changed while it was being learned; learn it again")
        self.store_derived(store, trigger, net)

    def store_derived(self, store: Store, trigger: int, net: int) -> None:
        for role, data in self.derived.items():
            store.parts.write(trigger, net, role, cut(data))


def kind_of(cue: Any) -> str:
    """The kind of a Path, a File or a Pillow image."""
    if isinstance(cue, Path):
        with cue.open("rb") as handle, suppress(ValueError):  # The net that is asked will name the cause.
            return kinds.sniff(handle.read(kinds.HEAD_BYTES), cue.stat().st_size, cue.name)[0]
        return kinds.PHOTO
    return cue.kind if isinstance(cue, File) else kinds.PHOTO if hasattr(cue, "getexif") else kinds.OTHER


def picture_of(cue: Any, side: int | None = None) -> Image:
    """A Path, a File, a Pillow image or an array as an RGB picture, no larger than `side` if that is given."""
    from recallnet.media import pictures

    if isinstance(cue, Path):
        return identify(cue).picture(side)
    return (
        cue.picture(side)
        if isinstance(cue, File)
        else pictures.as_seen(cue if hasattr(cue, "getexif") else pictures.from_array(cue), side)[0]
    )


def examine(file: File, source: Path | None = None) -> Upload:
    """Decode a file, from `source` if it lies there, and derive what recall needs."""
    if file.kind == kinds.PHOTO:
        from recallnet.media import pictures
        from recallnet.recall.keypoints import SIDE, Photo

        return Upload(
            file,
            {
                FEATURES: Photo.of(
                    *pictures.decode(source or file.data, heif=file.format == "heif", side=SIDE)
                ).pack()
            },
        )
    if file.kind == kinds.SOUND:
        from recallnet.media import sounds
        from recallnet.recall import spectra

        try:
            with sounds.stream(source or file.data, file.format, spectra.RATE) as (rate, pieces):
                return Upload(
                    file, dict(zip((FEATURES, WAVEFORM), spectra.derive(pieces, rate), strict=True))
                )
        except sounds.NoSoundError:
            return Upload(replace(file, kind=kinds.OTHER), {})
    try:
        return Upload(
            file if file.kind != kinds.TEXT or file.text().strip() else replace(file, kind=kinds.OTHER), {}
        )
    except UnicodeDecodeError:
        return Upload(replace(file, kind=kinds.OTHER), {})


def prepared(net: str, value: Any) -> Any:
    """A Path or a File as an Upload. Any other value stays as it is."""
    if not isinstance(value, Path | File):
        return value
    try:
        return examine(value) if isinstance(value, File) else examine(identify(value), value)
    except ValueError as error:
        raise ValueError(
            f"net {net!r}: {value.name if isinstance(value, File) else value}: {error}"
        ) from None


def attached(record: File, store: Store, trigger: int, net: int, *, load: bool = False) -> File:
    """The file with its bytes: loaded now, or read from the store when they are asked for."""
    path = store.database.path
    if load or path is None:
        return replace(record, parts=partial(iter, list(store.parts.stream(trigger, net, CONTENT))))

    def read(source: Store) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for first in range(0, -(-record.size // PART_BYTES), _PARTS_A_READ):
            with source.reading():
                if trigger not in source:
                    raise KeyError(f"{record.name} was forgotten with trigger {trigger}")
                some = list(source.parts.stream(trigger, net, CONTENT, first, first + _PARTS_A_READ - 1))
            for part in some:
                digest.update(part)
                yield part
        if digest.hexdigest() != record.sha256:
            raise source.database.damaged(f"{record.name} is not the file that was learned")

    def parts() -> Iterator[bytes]:
        if not store.database.closed:
            yield from read(store)
            return
        reopened = Store(path, create=False)
        with closing(reopened.database):
            yield from read(reopened)

    return replace(record, parts=parts)

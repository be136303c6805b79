"""A cue as the caller gave it. This is the one place that works out what sort of thing that is."""

import copy
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from recallnet._types import Array
from recallnet.errors import UnreadableError
from recallnet.matching.medium import FileMedium, Medium, UnsearchableError
from recallnet.matching.net import Net
from recallnet.media import table
from recallnet.media.extraction import decoding, examine
from recallnet.media.file import File, from_bytes, identify, source_of, wrong_kind
from recallnet.media.picture import PictureMedium


@dataclass(frozen=True, eq=False)
class Prepared:
    """A cue in the form that its medium's index takes."""

    medium: FileMedium
    form: Any  # It becomes `Query.cue`.


class Cue:
    """One value of a cue. Making it reads and hashes a file. It is *prepared* (decoded, and its features
    extracted) only when that is asked for, and only once.

    Attributes
    ----------
    value
        What the caller gave.
    file
        The file, if it is a Path, a File or bytes.
    """

    def __init__(self, value: Any) -> None:
        self.value = value
        self.file: File | None = value if isinstance(value, File) else None
        self._path = value if isinstance(value, Path) else None
        self._prepared: dict[FileMedium | None, Prepared | None] = {}  # By the medium that was asked for, if any.
        self._patterns: dict[Net, Array] = {}
        self._medium: FileMedium | None = None
        if isinstance(value, Path | bytes):
            with decoding(value):
                self.file = identify(value) if isinstance(value, Path) else from_bytes(value, "the cue")

    @property
    def medium(self) -> FileMedium | None:
        """The medium as which a net of files would take it, if any would."""
        if self._medium is None:
            self._medium = table.of_kind(self.file.kind) if self.file else table.of_value(self.value)
        return self._medium

    @property
    def is_content(self) -> bool:
        """Whether it is a file, a text, a picture or the like, and not bare numbers or something unknown."""
        if isinstance(self.value, np.ndarray | list | Number | np.bool_):
            return False
        return self.file is not None or self.medium is not None

    @property
    def is_named_file(self) -> bool:
        """Whether it is a Path or a File. Bare bytes are only ever compared with stored files."""
        return isinstance(self.value, Path | File)

    @property
    def is_picture(self) -> bool:
        """Whether a net of images could take it, once it is resized."""
        medium = self.medium if self.is_content and not isinstance(self.value, bytes) else None
        return medium is not None and medium.has_pictures

    def is_value_of(self, medium: FileMedium | None) -> bool:
        """Whether a net that holds this medium's values as they are could take it."""
        if medium is None or isinstance(self.value, bytes):
            return False
        return self.file.kind == medium.name if self.file else medium.takes(self.value)

    def possible_kinds(self) -> list[str]:
        """The kinds that this file may prove to be of, once it is decoded."""
        assert self.file is not None
        if self.file.kind != table.PLAIN:
            return [self.file.kind]
        return [medium.name for medium in table.file_media() if medium.probes]

    def is_prepared(self, medium: FileMedium | None = None) -> bool:
        """Whether `prepare` will take no time. A `str` needs no decoding."""
        return medium in self._prepared or isinstance(self.value, str)

    def prepare(self) -> Prepared | None:
        """Decode it and extract its features. None if it is a file that no medium can search."""
        if None not in self._prepared:
            self._prepared[None] = self._prepare_file(self.file) if self.file else self._prepare_value()
        return self._prepared[None]

    def prepare_as(self, medium: FileMedium) -> Prepared:
        """As `prepare`, for a net that holds this medium's values as they are. Any other file is an error."""
        if prepared := self._prepared.get(medium):
            return prepared
        value = self.value
        if self.file:
            with decoding(value):
                if self.medium is not medium:
                    raise wrong_kind(self.file, medium.name)
                value = medium.decode(source_of(self.file, self._path))
        self._prepared[medium] = prepared = Prepared(medium, medium.cue_from_value(value))
        return prepared

    def has_pattern(self, net: Net) -> bool:
        """Whether `as_pattern` will take no time."""
        return net in self._patterns

    def as_pattern(self, net: Net) -> Array:
        """Its picture, as a cue for a net of images. A file that has none is an error."""
        if net not in self._patterns:
            medium = self.medium
            with decoding(self.value):
                if self.file and not self.is_picture:
                    raise wrong_kind(self.file, PictureMedium.name)
                assert medium is not None
                picture = medium.as_picture(source_of(self.file, self._path) if self.file else self.value, None)
            self._patterns[net] = table.of_patterns().as_pattern(net, picture)
        return self._patterns[net]

    def for_drawing(self) -> tuple[Medium, Any] | None:
        """A medium, and what its `draw` takes. None if no medium can draw it."""
        if isinstance(self.value, np.ndarray):
            return (table.of_patterns(), self.value) if self.value.ndim else None
        medium = self.medium
        if medium is None:
            return None
        if self.file is None:
            return medium, medium.convert(self.value)
        try:
            return medium, medium.decode(source_of(self.file, self._path))
        except UnsearchableError:
            return None

    def _prepare_file(self, file: File) -> Prepared | None:
        with decoding(self.value):
            if medium := self.medium:
                try:
                    return Prepared(medium, medium.cue_from_file(source_of(file, self._path)))
                except UnsearchableError:
                    return None
            examined = examine(file, self._path)  # A medium may find by probing that it is its own.
            if examined.medium is None or examined.features is None:
                return None
            return Prepared(examined.medium, examined.medium.cue_from_features(examined.features))

    def _prepare_value(self) -> Prepared | None:
        medium = self.medium
        if medium is None:
            raise ValueError(f"a cue is a Path, a picture, an array, a Sound or a str, not {self.value!r:.40}")
        try:
            return Prepared(medium, medium.cue_from_value(self.value))
        except UnsearchableError:
            return None
        except ValueError:  # The value is malformed, which is the caller's mistake and stops a batch.
            raise
        except Exception:
            with decoding(self.value):
                raise


def is_file(value: Any) -> bool:
    """Whether a cue is a file, which takes time to read."""
    return isinstance(value, Path | File | bytes)


def as_array(value: Any) -> Any:
    """A tuple of numbers, a Series, a tensor or the like as an array. Any other value stays as it is."""
    is_array_like = isinstance(value, tuple) or hasattr(value, "__array__")
    if not is_array_like or isinstance(value, np.ndarray | np.generic) or table.of_value(value):
        return value
    return list(value) if isinstance(value, tuple) else np.asanyarray(value)


def kept(value: Any) -> Any:
    """A copy for a result to keep. A Pillow image is decoded by copying it, so it may prove broken here."""
    try:
        return copy.deepcopy(as_array(value))
    except OSError as error:
        raise UnreadableError(f"the picture is broken ({error})") from None


def check_bare(value: Any) -> None:
    """Refuse a cue that names no net, and that no net could hold."""
    if is_file(value) or Cue(value).is_content:
        return
    try:
        is_numbers = np.asanyarray(value).dtype.kind in "biufc"
    except ValueError:
        is_numbers = False
    if not is_numbers:
        raise ValueError(
            "a cue is numbers, a str, a Path, bytes, a picture, a Sound or a mapping from nets to those, "
            f"not {value!r:.40}"
        )

"""What a medium must supply."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from recallnet._types import Array, Ints
from recallnet.matching.candidates import Ranking
from recallnet.matching.library import CONTENT, FEATURES, Library
from recallnet.matching.net import Net
from recallnet.matching.pipeline import Index, Query, Reader, Searcher
from recallnet.matching.source import Source, suffix_of
from recallnet.matching.words import Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image

    from recallnet.search.parts import Parts

#: How many of a file's first bytes a medium is shown, to tell whether the file is its own.
HEAD_BYTES = 4096


class Clue(IntEnum):
    """What shows that a file belongs to a medium. The medium with the strongest clue gets it.

    Attributes
    ----------
    RESEMBLANCE
        The weakest. The file's first bytes could be this medium's, as many files could be text.
    NAME
        Its name has one of the medium's suffixes.
    SIGNATURE
        The strongest. It starts with the medium's signature.
    """

    RESEMBLANCE = 1
    NAME = 2
    SIGNATURE = 3


@dataclass(frozen=True)
class Claim:
    """A medium's claim to a file.

    Attributes
    ----------
    clue
        What the claim rests on.
    obstacle
        Why the file cannot be searched all the same, if so. It is then kept as a plain file.
    fault
        Why the file must be broken, if so. It is then refused.
    """

    clue: Clue
    obstacle: str = ""
    fault: str = ""


@dataclass(frozen=True)
class Features:
    """What is extracted from a file, and stored beside it in the same transaction.

    Attributes
    ----------
    data
        What the medium's `Index` is given.
    extra
        Further bytes, by the names of their roles. They stay in the store until the index reads a range of them.
    caveat
        Why the file will be recalled only by its exact bytes, if so, as a silent sound is.
    words
        What it adds to the inverted index, by the names of lexicons. Only a medium with an `open_index` needs any.

    Raises
    ------
    TypeError
        If `data` or an extra is not bytes.
    ValueError
        If an extra has the role "features", which is that of `data`, or "content", which is the file's.
    """

    data: bytes
    extra: Mapping[str, bytes] = field(default_factory=dict)
    caveat: str = ""
    words: Mapping[str, Words] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for data in self.data, *self.extra.values():
            if not isinstance(data, bytes):
                raise TypeError(f"features are bytes, not {type(data).__name__}; an array has tobytes()")
        for role, owner in (FEATURES, "`data`"), (CONTENT, "the file"):
            if role in self.extra:
                raise ValueError(f"the role {role!r} is that of {owner}; give the extra another")

    @property
    def size(self) -> int:
        """About how many bytes they take."""
        postings = sum(own.words.nbytes + own.values.nbytes for own in self.words.values())
        return len(self.data) + sum(map(len, self.extra.values())) + postings


class UnsearchableError(ValueError):
    """Raised by a medium for a file that is whole, but that it cannot search. The file is kept as a plain one."""


class Medium(ABC):
    """A sort of value that can be recalled by its content."""

    #: The `kind` of its files, and the net in which `learn_files` puts them.
    name: ClassVar[str]
    #: The kinds of net whose values are of this medium without being files.
    net_kinds: ClassVar[Collection[str]] = ()

    def __repr__(self) -> str:
        return f"<Medium {self.name!r}>"

    def draw(self, axes: Axes, decoded: Any, fit: Any) -> None:
        """Draw a cue or a stored value, for `found.plot()`. By default the panel stays empty.

        Parameters
        ----------
        axes
            The Matplotlib panel.
        decoded
            The value, as `decode` or `convert` gives it.
        fit
            The `Fit` to mark on it, or None.
        """
        axes.axis("off")


@dataclass(frozen=True, eq=False)
class PatternCue:
    """A cue for a net of arrays: its flat, real values, and which of them are known."""

    values: Array
    known: Array


class PatternMatcher(Protocol):
    """Matches cues with the rows of one net."""

    def match(self, queries: Sequence[Query[PatternCue]]) -> list[Ranking]:
        """A ranking for each query."""

    def copies(self) -> Iterable[tuple[int, int]]:
        """Pairs of triggers whose patterns are unequal, and surely copies. The store must be being read."""


class PatternMedium(Medium):
    """A medium whose values are the rows of a net. They are their own features, and are searched where they lie."""

    @abstractmethod
    def as_pattern(self, net: Net, picture: Image) -> Array:
        """A picture as a cue for a net that has a `picture_shape`."""

    @abstractmethod
    def new_matcher(self, patterns: Parts, shape: tuple[int, ...]) -> PatternMatcher:
        """A matcher for these rows, which have this shape when they are not flat."""


class FileMedium(Medium):
    """A sort of file that can be recalled by its content. Derive from it, and pass an instance to `register_medium`.

    A subclass sets `name`, and `suffixes` or `signature`, and writes `decode`, `extract` and `new_index`. The rest
    is optional. An instance keeps no state: threads share it, and it is sent to a cluster's workers.

    Attributes
    ----------
    name
        The `kind` of its files, and the net in which `learn_files` puts them.
    version
        Raise it whenever `extract` changes. Features of another version are then extracted afresh from the stored
        files.
    resident_bytes
        While a net's `Features.data` are at most this large together, they are searched in RAM, by `new_index`. Past
        that they are searched where they lie, by `open_index`. By default there is no limit.
    suffixes
        The suffixes of its files' names, in lower case and without the dot.
    signature
        A regular expression for its files' first bytes. It outweighs any medium's suffix.
    probes
        Whether to try `decode` on the files that no medium claims.
    column_names
        Besides `name`, the headers under which a manifest's column holds its files.
    identifies_items
        Whether `duplicates` takes two items that share such a file for copies. Captions, say, do not.
    has_pictures, has_sound
        Whether the subclass has an `as_picture`, and an `as_wav`.
    """

    version: ClassVar[int] = 1
    resident_bytes: ClassVar[float] = math.inf
    suffixes: ClassVar[Collection[str]] = ()
    signature: ClassVar[bytes | None] = None
    probes: ClassVar[bool] = False
    column_names: ClassVar[Collection[str]] = ()
    identifies_items: ClassVar[bool] = True
    has_pictures: ClassVar[bool] = False
    has_sound: ClassVar[bool] = False

    @abstractmethod
    def decode(self, source: Source) -> Any:
        """Read a file. No lock is held, and several threads may decode at once.

        Raise `UnsearchableError` to have the file kept as a plain one. Any other error marks it as broken.

        Parameters
        ----------
        source
            The file.

        Returns
        -------
        Any
            Its content, in the form that `extract` and `draw` take.
        """

    @abstractmethod
    def extract(self, decoded: Any) -> Features:
        """Work out what is needed to search for a value, or with it.

        Parameters
        ----------
        decoded
            What `decode` or `convert` gave.

        Returns
        -------
        Features
            The bytes to store.
        """

    def new_index(self, read: Reader) -> Index[Any, Any]:
        """Make an empty index in RAM, for the files of one net. Every medium needs one, unless `resident_bytes` is 0.

        Parameters
        ----------
        read
            `read(trigger, role, start, stop)` gives `Features.extra[role][start:stop]` of a stored file. `start` and
            `stop` are whole numbers from 0 on, and may be left out. The role "content" gives the file
            itself, and an unknown role no bytes.

        Returns
        -------
        Index
            The index.

        Raises
        ------
        NotImplementedError
            Unless a subclass overrides it.
        """
        raise NotImplementedError(f"{type(self).__name__} has no new_index")

    def open_index(self, library: Library) -> Searcher[Any]:
        """Make a searcher of the inverted index, for a net that is past `resident_bytes`.

        It may keep what it has read. A new one is made once an item has been forgotten.

        Parameters
        ----------
        library
            The net's stored values of this medium, and their `Features.words`.

        Returns
        -------
        Retriever
            Or anything else that has its `match`.

        Raises
        ------
        NotImplementedError
            Unless a subclass overrides it.
        """
        raise NotImplementedError(f"{type(self).__name__} has no open_index")

    def words_of_rows(self, features: Sequence[bytes]) -> Mapping[str, tuple[Words, Ints]]:
        """Work out the words of many values at once, for a medium that has `net_kinds`.

        Parameters
        ----------
        features
            The `Features.data` of each.

        Returns
        -------
        Mapping
            For each lexicon, its words, and the number of the value that each comes from.
        """
        return {}

    def claim(self, head: bytes, name: str, size: int) -> Claim | None:
        """Say whether a file is of this medium. By default `signature` and `suffixes` decide.

        Parameters
        ----------
        head
            The file's first 4,096 bytes.
        name
            Its name.
        size
            Its size in bytes.

        Returns
        -------
        Claim or None
            None if nothing suggests that it is.
        """
        if self.signature is not None and re.match(self.signature, head, re.DOTALL):
            return Claim(Clue.SIGNATURE)
        if suffix_of(name) in self.suffixes:
            return Claim(Clue.NAME, fault="" if size else "it is empty")
        return None

    def takes(self, value: Any) -> bool:
        """Say whether a cue that is no file, such as a Pillow image, is of this medium. By default none is.

        Parameters
        ----------
        value
            The cue, as the caller gave it.

        Returns
        -------
        bool
            True if `convert` can take it.
        """
        return False

    def convert(self, value: Any) -> Any:
        """Bring a cue that is no file into the form that `decode` gives. By default it is in that form already.

        Parameters
        ----------
        value
            A cue that `takes` accepted.

        Returns
        -------
        Any
            Its content.
        """
        return value

    def cue_from_features(self, features: Features) -> Any:
        """Make the `Query.cue` of a file.

        Parameters
        ----------
        features
            What was extracted from the file.

        Returns
        -------
        Any
            By default `features.data`.
        """
        return features.data

    def cue_from_file(self, source: Source) -> Any:
        """Make the `Query.cue` of a file, if that needs more than its features. By default it does not.

        Parameters
        ----------
        source
            The file.

        Returns
        -------
        Any
            By default, `cue_from_features` of what is extracted from it.
        """
        return self.cue_from_features(self.extract(self.decode(source)))

    def cue_from_value(self, value: Any) -> Any:
        """Make the `Query.cue` of a value that is no file. By default it goes the way of a file.

        Parameters
        ----------
        value
            A cue that `takes` accepted.

        Returns
        -------
        Any
            The same sort of thing as `cue_from_features` gives.
        """
        return self.cue_from_features(self.extract(self.convert(value)))

    def cue_from_store(self, read: Reader, trigger: int) -> Any:
        """Make the `Query.cue` with which `duplicates` looks for a stored file's copies.

        Parameters
        ----------
        read
            As for `new_index`. Without a role it gives `Features.data`.
        trigger
            The file's item.

        Returns
        -------
        Any
            By default, `cue_from_features` of that data alone. So write this too if that reads `Features.extra`.
        """
        return self.cue_from_features(Features(read(trigger)))

    def surplus(self, source: Source, kept: Source, fit: Any) -> str:
        """Say what a file has that its copy lacks. `missing` and `duplicates` let a file go only if it has nothing.

        Parameters
        ----------
        source
            A file that has been recalled as a copy of `kept`, and has other bytes.
        kept
            The file that would be left.
        fit
            How that accounts for it.

        Returns
        -------
        str
            A few words, such as "it is longer", or none. By default only the same bytes can stand in for a file.
        """
        return "it has other bytes"

    def resolution(self, source: Source) -> tuple[int, ...]:
        """Measure a file, for `duplicates`, which keeps the one with the largest product.

        Parameters
        ----------
        source
            The file.

        Returns
        -------
        tuple of int
            Its width and height in pixels, say. By default there are none.
        """
        return ()

    def as_picture(self, value: Any, side: int | None) -> Image:
        """Show a value as a picture, in notebooks and the playground. Called only if `has_pictures` is set.

        Parameters
        ----------
        value
            A `Source`, or a cue that `takes` accepted.
        side
            The longest side that is wanted, or None for the full size.

        Returns
        -------
        PIL.Image.Image
            An RGB picture.

        Raises
        ------
        NotImplementedError
            Unless a subclass overrides it.
        """
        raise NotImplementedError

    def as_text(self, source: Source) -> str | None:
        """Show a file as text, in notebooks and the playground.

        Parameters
        ----------
        source
            The file.

        Returns
        -------
        str or None
            None, the default, if it has none.
        """
        return None

    def as_wav(self, source: Source, seconds: float) -> bytes:
        """Play a file, in notebooks and the playground. Called only if `has_sound` is set.

        Parameters
        ----------
        source
            The file.
        seconds
            About how much of its start is wanted.

        Returns
        -------
        bytes
            A WAV file.

        Raises
        ------
        NotImplementedError
            Unless a subclass overrides it.
        """
        raise NotImplementedError

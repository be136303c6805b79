"""What an index sees of the stored values that it searches, whether they lie in one store or in many."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from recallnet._types import Array, Ints
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.matching.words import Hits, Probes

#: The role under which `Features.data` is stored.
FEATURES = "features"
#: The role under which an index may read the file itself.
CONTENT = "content"
#: Past the last byte of anything.
END = 2**62


class Library(ABC):
    """The values of one medium in one net, and their inverted index. `len` gives their number.

    It is always up to date. On a cluster each call takes a round trip, so ask for much at once.

    Attributes
    ----------
    feature_bytes
        The size of all their `Features.data`.
    """

    feature_bytes: int

    @abstractmethod
    def __len__(self) -> int: ...

    def read(self, trigger: int, role: str = FEATURES, start: int = 0, stop: int = END) -> bytes:
        """Read a part of what is stored of one value.

        Parameters
        ----------
        trigger
            Its item.
        role
            "features" for `Features.data`, "content" for the file itself, or a key of `Features.extra`.
        start, stop
            The range of bytes.

        Returns
        -------
        bytes
            An unknown role has none.

        Raises
        ------
        UnreachableError
            If the content is asked for, and the file was learned in place and is not to be had.
        """
        return self.read_many([(trigger, start, stop)], role)[0]

    @abstractmethod
    def read_many(self, ranges: Sequence[tuple[int, int, int]], role: str = FEATURES) -> list[bytes]:
        """Read several parts.

        Parameters
        ----------
        ranges
            Each a trigger, a start and a stop.
        role
            As for `read`.

        Returns
        -------
        list of bytes
            One for each range.
        """

    @abstractmethod
    def digest(self, trigger: int) -> str:
        """Say which file an item holds.

        Parameters
        ----------
        trigger
            The item.

        Returns
        -------
        str
            The same for two items only if they hold the same bytes.
        """

    @abstractmethod
    def nearest(self, lexicon: str, probes: Probes, count: int, most: int, allowed: Filter = EVERYTHING) -> Hits:
        """Look words up in the inverted index.

        Parameters
        ----------
        lexicon
            A key of `Features.words`.
        probes
            The words, and where to look for each.
        count
            The most postings that a word may find. Ties go to the older item.
        most
            The greatest distance at which it may find one.
        allowed
            The items whose postings count.

        Returns
        -------
        Hits
            Where thousands of postings share a prefix, only those that sort next to the variant are looked at.
        """

    @abstractmethod
    def between(self, lexicon: str, low: int, high: int) -> tuple[Array, Ints, Ints]:
        """List every posting in a range of words.

        Parameters
        ----------
        lexicon
            A key of `Features.words`.
        low, high
            The first and the last word.

        Returns
        -------
        words, triggers, values
            In the order of the words, and then of the triggers.
        """

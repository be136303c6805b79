"""Words: the 64-bit keys under which the store's inverted index files the parts of a value.

Alike parts have words that differ in few bits, and seldom in the first ones. The index keeps postings in the order of
their words. So a cue reads the few that start as its own words do, and takes the nearest of those by Hamming distance.
The larger the collection, the longer the prefix, as in Bawa, Condie and Ganesan (2005, "LSH forest"). That is why an
index never needs training.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recallnet._types import Array, Ints

#: The bits of a word.
BITS = 64

_POSTINGS_A_PREFIX = 1000  # About a page of the store, which is read whole in any case.
_LONGEST_PREFIX = 16  # Chosen by hand. Longer ones too seldom survive damage, so past that more pages are read.
_SHAKY_BITS = 6  # Of a prefix: those that probes may flip. Their 64 subsets are more than any medium asks for.
_SUBSETS = (np.arange(2**_SHAKY_BITS)[:, None] >> np.arange(_SHAKY_BITS) & 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Words:
    """What a value adds to one lexicon of the inverted index.

    Attributes
    ----------
    words
        Unsigned 64-bit numbers.
    values
        An unsigned 32-bit number for each, which comes back with it: its place in the value, say.
    """

    words: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Probes:
    """A cue's words, and where in a lexicon to look for each.

    Attributes
    ----------
    words
        Unsigned 64-bit numbers.
    firm
        For each word, a mask of the bits that damage is least likely to have flipped. They count twice in a distance.
    variants
        Shaped (words, probes). Each word is compared with the postings that start as any of its variants does.
    prefix
        How many bits must agree for that.
    """

    words: Array
    firm: Array
    variants: Array
    prefix: int

    @classmethod
    def exact(cls, words: Array, prefix: int) -> Probes:
        """Look for each word under its own prefix alone.

        Parameters
        ----------
        words
            Unsigned 64-bit numbers.
        prefix
            How many of their first bits a posting must share.

        Returns
        -------
        Probes
            In which every bit counts once.
        """
        return cls(words, np.zeros_like(words), words[:, None], prefix)

    @classmethod
    def around(cls, projections: Array, postings: int, count: int) -> Probes:
        """Look for each word under its likeliest prefixes, as in Lv and others (2007, "Multi-probe LSH").

        Parameters
        ----------
        projections
            Shaped (words, 64), as `words_of` takes them. The nearer one is to 0, the likelier its bit is to flip.
        postings
            About how many the lexicon holds.
        count
            How many prefixes to try for each word, up to 64.

        Returns
        -------
        Probes
            With a prefix that about a page of postings share.
        """
        prefix = min(max(0, math.ceil(math.log2(max(postings, 1) / _POSTINGS_A_PREFIX))), _LONGEST_PREFIX)
        margins = abs(projections)
        words = words_of(projections)
        firm = words_of(margins - np.sort(margins, axis=1)[:, BITS // 2 - 1, None])
        shaky = np.argsort(margins[:, :prefix], axis=1)[:, :_SHAKY_BITS]
        subsets = _SUBSETS[: 2 ** shaky.shape[1], : shaky.shape[1]]
        costs = np.take_along_axis(margins, shaky, axis=1) @ subsets.T
        flips = subsets[np.argsort(costs, axis=1, kind="stable")[:, :count]].astype(np.uint64)
        masks = (flips << (BITS - 1 - shaky).astype(np.uint64)[:, None]).sum(axis=2)
        return cls(words, firm, words[:, None] ^ masks, prefix)

    def ranges(self) -> Array:
        """A row for each variant: the lowest word with its prefix, the highest, and the number of its own word."""
        rest = np.uint64(2 ** (BITS - self.prefix) - 1)
        variants = self.variants.reshape(-1)
        rows = np.arange(len(self.words), dtype=np.uint64).repeat(self.variants.shape[1])
        return np.column_stack([variants & ~rest, variants | rest, rows])


@dataclass(frozen=True, eq=False)
class Hits:
    """Postings that were found for a cue's words. They are in the order of those words, and then nearest first.

    Attributes
    ----------
    rows
        For each posting, the number of the word that found it.
    distances
        The bits in which the two differ.
    triggers
        Its item.
    values
        Its value.
    """

    rows: Ints
    distances: Ints
    triggers: Ints
    values: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array) -> Hits:
        return Hits(self.rows[chosen], self.distances[chosen], self.triggers[chosen], self.values[chosen])


@dataclass(frozen=True, eq=False)
class Projection:
    """An affine map from a medium's descriptors to the 64 numbers whose signs are a word.

    `benchmarks/fit_words.py` fits those of the built-in media. Stored words depend on them.
    """

    directions: Array  # Shaped (a descriptor's values, 64).
    offsets: Array

    @classmethod
    def load(cls, path: Path) -> Projection:
        """That of a NumPy file, which has the offsets as a last row below the directions."""
        table = np.ascontiguousarray(np.load(path), np.float32)
        return cls(table[:-1], table[-1])

    def __call__(self, descriptors: Array) -> Array:
        # Row by row, so that BLAS starts no threads to fight those that decode other files. `threads.serial_blas` will
        # not do here: it walks the loaded libraries, which deadlocks with a thread that is importing a decoder.
        projections: Array = (descriptors.astype(np.float32)[:, None] @ self.directions)[:, 0] + self.offsets
        return projections


def words_of(projections: Array) -> Array:
    """Make words of signs, as in Charikar (2002, "Similarity estimation techniques from rounding algorithms").

    Parameters
    ----------
    projections
        Shaped (words, 64), with the directions that damage disturbs the least first.

    Returns
    -------
    Array
        A word for each row, with a bit set for each positive number.
    """
    return np.packbits(np.ascontiguousarray(projections > 0), axis=1).view(">u8").reshape(-1).astype(np.uint64)

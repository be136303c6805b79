"""A text's words in the inverted index. A long text is cut into *pages*, and a word says on which it stands.

- `GRAMS`: a word every few characters. It starts with the hash of an n-gram, and goes on with a few bits of each of the
  characters after and before that. So the Hamming distance says how well a hit would extend, with no text read.
- `WHOLES`: the hash of the folded text, with a checksum of the text itself as its value.
- `PAGES`: the hashes of some pages. Those below any bound are a fair sample of the collection.
"""

import hashlib
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from recallnet._types import Array, Ints
from recallnet.matching.words import BITS, Words
from recallnet.media.text import parameters as params
from recallnet.media.text.folding import fold

GRAMS = "grams"
WHOLES = "wholes"
PAGES = "pages"

#: The bits of an n-gram's hash, and those of each character around it.
GRAM_BITS = 20
CHARACTER_BITS = 4

_AFTER = 6
_BEFORE = (BITS - GRAM_BITS) // CHARACTER_BITS - _AFTER
_GAP = "\0" * (params.GRAM + _AFTER)  # Around each page. An n-gram may take in one of these at either end.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash: 2**64 over the golden ratio.
_GRAMS_AT_ONCE = 2**16


def words_of_texts(texts: Sequence[bytes]) -> dict[str, tuple[Words, Ints]]:
    """The words of texts in UTF-8, and for each word the number of its text."""
    hashes = []
    pages: list[str] = []
    origins: list[tuple[int, int]] = []  # Each page's text, and its first byte.
    sampled: list[tuple[int, int, int]] = []
    for number, data in enumerate(texts):
        own = [(start, fold(decoded(data[start:stop]))) for start, stop in _pages(data)]
        hashes.append(hash_of(own[0][1] if len(own) == 1 else fold(decoded(data))))
        for start, page in own:
            pages.append(page)
            origins.append((number, start))
            if (word := hashes[-1] if len(own) == 1 else hash_of(page)) < params.SAMPLED_PAGES * 2**BITS:
                sampled.append((word, number, start))
    words, owners = grams(pages, for_storing=True)
    numbers, starts = np.array(origins, np.int64).reshape(-1, 2)[owners].T
    sample = np.array(sampled, np.uint64).reshape(-1, 3)
    checksums = np.array([zlib.crc32(data) for data in texts], np.uint32)
    return {
        GRAMS: (Words(words, starts.astype(np.uint32)), numbers),
        WHOLES: (Words(np.array(hashes, np.uint64), checksums), np.arange(len(texts))),
        PAGES: (Words(sample[:, 0], sample[:, 2].astype(np.uint32)), sample[:, 1].astype(np.int64)),
    }


def grams(folded: Sequence[str], *, for_storing: bool) -> tuple[Array, Ints]:
    """The words of these folded texts, and the number of the text of each. A cue has one at every character."""
    codes = np.frombuffer(_GAP.join(["", *folded, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = np.array([len(text) for text in folded], np.int64)
    steps = np.where(lengths < params.SHORT_TEXT, params.SHORT_STEP, params.STEP) if for_storing else 1 + 0 * lengths
    counts = np.maximum((lengths + 2 - params.GRAM) // steps + 1, 0)
    owners = np.arange(len(folded)).repeat(counts)
    firsts = (lengths + len(_GAP)).cumsum() - lengths - 1
    places = firsts[owners] + (np.arange(len(owners)) - (counts.cumsum() - counts)[owners]) * steps[owners]
    words = np.empty(len(places), np.uint64)
    for start in range(0, len(places), _GRAMS_AT_ONCE):
        words[start : start + _GRAMS_AT_ONCE] = _words_at(codes, places[start : start + _GRAMS_AT_ONCE])
    return words, owners


def hash_of(folded: str) -> int:
    """The word of a whole text or page."""
    return int.from_bytes(hashlib.blake2b(folded.encode(errors="surrogatepass"), digest_size=BITS // 8).digest())


def checksum_of(text: str) -> int:
    """The value that a text has in `WHOLES`."""
    return zlib.crc32(text.encode(errors="surrogatepass"))


def decoded(data: bytes) -> str:
    """Stored text, which was cut between characters."""
    return data.decode(errors="surrogatepass")


def next_character(data: bytes, place: int) -> int:
    """This place in some UTF-8, or the next at which a character starts."""
    while place < len(data) and data[place] >> 6 == 0b10:
        place += 1
    return place


def _pages(data: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while True:
        stop = next_character(data, start + params.PAGE_BYTES)
        yield start, stop
        if stop >= len(data):
            return
        start = stop


def _words_at(codes: Array, places: Ints) -> Array:
    words: Array = np.zeros(len(places), np.uint64)
    for shift in range(params.GRAM):
        words = ((words ^ words >> 29) + codes[places + shift]) * _GOLDEN
    words >>= BITS - GRAM_BITS
    for shift in *range(params.GRAM, params.GRAM + _AFTER), *range(-1, -1 - _BEFORE, -1):
        words = words << CHARACTER_BITS | codes[places + shift] * _GOLDEN >> BITS - CHARACTER_BITS
    return words

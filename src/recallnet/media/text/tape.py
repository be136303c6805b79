"""Folded texts end to end, with the counts and the chains of their n-grams.

Retrieving is the seeding of BLAST (Altschul and others, 1990, "Basic local alignment search tool"): the cue's rarest
n-grams are looked up, and the places where many of them hit are worth aligning. Nothing here depends on the order in
which the texts came, or on those that have gone.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from recallnet._kernels import text as kernels
from recallnet._types import Array, Ints
from recallnet.media.text import parameters as params
from recallnet.search.patterns import Table
from recallnet.search.topk import NOBODY, top_k

#: The owner of a slot whose text is gone, or is not to be searched.
NO_OWNER = -1

_BLOCK = 2**18  # Characters that are converted at once.
_MOST_CHARACTERS = 2**31  # A hit's key holds its place on the tape in this range.
_COUNTS_A_HEAD = 8  # The counts are of five orders of n-gram, and the chains of one.
_SCENE_HEADS = 2**16  # Chosen by hand, for the excerpts of a cue of ordinary length.


class Hit(NamedTuple):
    """A place in a cue that seems to answer to a place in the text of a slot."""

    slot: int
    in_text: int
    in_cue: int


def characters(text: str, out: Array | None = None) -> Array:
    """The code points of a text."""
    codes = np.empty(len(text), np.uint32) if out is None else out
    for start in range(0, len(text), _BLOCK):
        block = text[start : start + _BLOCK].encode("utf-32-le", "surrogatepass")
        codes[start : start + _BLOCK] = np.frombuffer(block, np.uint32)
    return codes


def text_of(codes: Array) -> str:
    """Undo `characters`."""
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


class Tape:
    """A text's place in the order of the tape is its *slot*.

    Attributes
    ----------
    counts
        Of the n-grams, by hash. The table's size depends only on `total`.
    total
        The characters that are counted.
    """

    def __init__(self) -> None:
        self.total = 0
        self.counts = np.zeros(_COUNTS_A_HEAD, np.int32)
        self._heads = np.zeros(1, np.int32)
        self._places = Table((np.uint32, ()), (np.int32, ()))  # Each character, and the link of its seed.
        self._slots = Table((np.int64, ()), (np.int64, ()))  # Where each starts, and its owner.

    @property
    def searched(self) -> int:
        """The characters among which a cue has been looked for."""
        return self.total

    @property
    def owners(self) -> Ints:
        """For each slot, the trigger that ranks it among equals, or `NO_OWNER`. The caller may write to it."""
        owners: Array = self._slots.columns[1]
        return owners[: self._slots.count]

    @property
    def _edges(self) -> Ints:
        edges: Array = self._slots.columns[0]
        return edges[: self._slots.count + 1]

    def text(self, slot: int) -> Array:
        """The `characters` of a slot, as a view."""
        edges = self._slots.columns[0]
        return self._places.columns[0][edges[slot] : edges[slot + 1]]

    def spans(self, slots: Ints) -> Ints:
        """A row for each slot, of where it starts and stops on the tape."""
        spans: Ints = np.column_stack([self._edges[slots], self._edges[slots + 1]])
        return spans

    def slot_at(self, place: int) -> int:
        """That which has this place on the tape."""
        return int(self._edges.searchsorted(place, "right")) - 1

    def owners_without(self, place: int) -> Ints:
        """A copy of `owners`, without that of the slot which has this place on the tape."""
        owners = self.owners.copy()
        owners[self.slot_at(place)] = NO_OWNER
        return owners

    def add(self, texts: list[str], owners: list[int]) -> None:
        """Give these texts the next slots, with these owners."""
        start = self._places.count
        edges = np.cumsum([start, *map(len, texts)])
        stop = int(edges[-1])
        if stop >= _MOST_CHARACTERS:
            raise MemoryError(f"one net can search {_MOST_CHARACTERS:,} characters of text; use several, or shards")
        self._places.reserve(stop)
        self._places.count = stop
        characters("".join(texts), out=self._places.columns[0][start:stop])

        first = self._slots.count
        self._slots.reserve(first + len(texts) + 1)
        self._slots.count += len(texts)
        self._edges[first:] = edges
        self.owners[first:] = owners
        self.total += stop - start
        if not self._resize():
            self._enter(self.spans(np.arange(first, self._slots.count)))

    def remove(self, slots: list[int]) -> None:
        """Their part of the tape becomes zeros, which their seeds no longer match."""
        self._erase(self.spans(np.array(slots, np.int64)))
        self.owners[slots] = NO_OWNER
        self._resize()

    @contextmanager
    def leaving_out(self, spans: Ints) -> Iterator[list[Array]]:
        """For a while, be as if these spans had never been added. Yields their characters."""
        tape = self._places.columns[0]
        saved = [tape[start:stop].copy() for start, stop in spans.tolist()]
        self._erase(spans)
        try:
            yield saved
        finally:
            for start, text in zip(spans[:, 0].tolist(), saved, strict=True):
                tape[start : start + len(text)] = text
                self.total += len(text)
            kernels.count(tape, spans, self.counts, 1)

    def best_hits(self, cue: Array, count: int, owners: Ints) -> list[Hit]:
        """A hit in each of the `count` likeliest places, best first, among the slots that have these owners."""
        tape, links = self._places.columns
        budget = int(params.HITS_A_ROOT * math.sqrt(self.total)) + params.HITS_A_CHARACTER * len(cue)
        seeds = kernels.rarest_seeds(cue, self.counts, min(budget, params.MOST_HITS // 2))
        keys = kernels.find_hits(cue, seeds, tape, self._heads, links, params.MOST_HITS)
        keys.sort()
        edges = self._edges

        def scan(_cues: slice, _rows: slice, costs: Array, ids: Array) -> None:
            kernels.richest_windows(cue, seeds, tape, edges, owners, keys, costs, ids)

        chosen = top_k(scan, 1, 1, count, work=1)[1][0]
        places, rows = np.divmod(chosen[chosen != NOBODY], 2**32)
        slots = edges.searchsorted(places, "right") - 1
        hits: Ints = np.column_stack([slots, places - edges[slots], seeds[rows, 0]])
        return [Hit(*hit) for hit in hits.tolist()]

    def _enter(self, spans: Ints) -> None:
        tape, links = self._places.columns
        kernels.count(tape, spans, self.counts, 1)
        kernels.chain(tape, spans, self._heads, links)

    def _erase(self, spans: Ints) -> None:
        tape = self._places.columns[0]
        kernels.count(tape, spans, self.counts, -1)
        for start, stop in spans.tolist():
            tape[start:stop] = 0
            self.total -= stop - start

    def _resize(self) -> bool:
        """Fill new tables if the text has grown or shrunk fourfold. Returns whether it had."""
        roomy = min(params.COUNTS_A_CHARACTER * self.total, params.AMPLE_COUNTS)
        size = 2 * _COUNTS_A_HEAD
        while size < max(roomy, self.total // params.CHARACTERS_A_COUNT):
            size *= 4
        if size == len(self.counts):
            return False
        self.counts = np.zeros(size, np.int32)
        self._heads = np.zeros(size // _COUNTS_A_HEAD, np.int32)
        self._enter(self.spans(np.flatnonzero(self.owners != NO_OWNER)))
        return True


class Scene(Tape):
    """A tape for a few texts out of `searched` characters. It counts the n-grams of a `model` too, less some texts."""

    def __init__(self, model: Tape, less: list[Array], searched: int) -> None:
        super().__init__()
        self._searched = searched
        self.total = model.total - sum(map(len, less))
        self.counts = model.counts.copy()
        self._heads = np.zeros(_SCENE_HEADS, np.int32)
        for text in less:
            kernels.count(text, np.array([[0, len(text)]]), self.counts, -1)

    @property
    def searched(self) -> int:
        return self._searched

    def _resize(self) -> bool:
        return False

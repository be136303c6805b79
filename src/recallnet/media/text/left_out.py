"""Stored texts, each cued against the rest: they show how far a stranger of the same kind may lead its rivals.

A stranger is made like the cue: whole or a fragment, and with as many mistakes. A sample is drawn when a cue first
needs it, from the oldest texts up to a round number. So it is seldom drawn again as the collection grows, and gives the
same answer when the store is opened again.
"""

import math
from dataclasses import dataclass

import numpy as np

from recallnet._types import Array, Ints
from recallnet.media.text import parameters as params
from recallnet.media.text import scoring
from recallnet.media.text.alignment import Alignment
from recallnet.media.text.contest import best_places, first_contest
from recallnet.media.text.tape import Tape

_LONGEST = params.LEFT_OUT_CHARACTERS // params.FEWEST_LEFT_OUT


@dataclass(frozen=True)
class Likeness:
    """In what strangers are like a cue. It is rounded, so that many cues can share them.

    Attributes
    ----------
    length
        That of a fragment, or None for a whole text.
    mistakes
        The share of wrong characters, or None if there is none. With a share of 0 there is one.
    by_passage
        Whether each is judged by its `longest_passage`, and not as a whole.
    """

    length: int | None = None
    mistakes: float | None = None
    by_passage: bool = False

    @classmethod
    def of_passage(cls, place: Alignment) -> Likeness:
        """That of a cue which shares only a passage with this place."""
        return cls(_rounded_length(place.cue_length), by_passage=True)

    @classmethod
    def of(cls, winner: Alignment, mistakes: float) -> Likeness:
        """That of a cue with this winner, and this expected number of mistakes."""
        length = _rounded_length(winner.end - winner.start) if winner.text_share < params.WHOLE else None
        if round(mistakes) == 0:
            return cls(length)
        is_garbled = round(mistakes) > 1 and mistakes > params.MANY_MISTAKES / 3 * winner.agreed
        return cls(length, params.MANY_MISTAKES if is_garbled else 0)


@dataclass(frozen=True, eq=False)
class Strangers:
    """How some left-out texts fared.

    Attributes
    ----------
    leads
        The `lead` of each one's winner. It is 0 if there was none, or if one text quotes the other.
    quotations
        The alignments in which one does.
    """

    leads: Array
    quotations: list[Alignment]


class LeftOut:
    """The strangers of one tape. `forget` must be told of every change to its slots."""

    def __init__(self, tape: Tape, weights: Array) -> None:
        self._tape = tape
        self._weights = weights
        self._samples: dict[Likeness, Strangers] = {}
        self._basis = 0, 0  # The number of texts that those were drawn from, and the size of the table of counts.
        self._newest = -1  # The highest owner among those texts.
        self._leads: dict[tuple[int, int, float | None], float] = {}  # Of neighbours, by span and mistakes.

    def forget(self, lowest_owner: int) -> None:
        """Note that texts from this owner on have come or gone."""
        self._leads.clear()
        if lowest_owner <= self._newest:
            self._samples.clear()

    def sample(self, likeness: Likeness, texts: int) -> Strangers:
        """Strangers from all over a collection of so many texts."""
        count = _rounded_down(texts)
        if self._basis != (count, len(self._tape.counts)):
            self._basis = count, len(self._tape.counts)
            self._samples.clear()
        if likeness not in self._samples:
            owners = self._tape.owners
            slots = np.argsort(owners)[len(owners) - texts :]
            self._newest = int(owners[slots[count - 1]])
            with self._tape.leaving_out(self._tape.spans(slots[count:])):
                self._samples[likeness] = self._draw(self._tape.spans(slots[:count]), likeness)
        return self._samples[likeness]

    def neighbours(self, winner: Alignment, likeness: Likeness) -> Strangers:
        """The strangers that look most like a winner's passage."""
        tape = self._tape
        passage = tape.text(winner.slot)[winner.start : min(winner.end, winner.start + _LONGEST)]
        hits = tape.best_hits(passage, params.NEIGHBOURS, tape.owners)
        slots, in_text, in_passage = np.array(hits, np.int64).reshape(-1, 3).T
        spans = tape.spans(slots)
        if likeness.length:
            starts = spans[:, :1] + (in_text - in_passage)[:, None]
            spans = np.clip(starts + np.array([0, len(passage)]), spans[:, :1], spans[:, 1:])
        leads = []
        for start, stop in _affordable(spans, params.NEIGHBOUR_CHARACTERS).tolist():
            key = start, stop, likeness.mistakes
            if key not in self._leads:
                self._leads[key], _ = self._cue(*key)
            leads.append(self._leads[key])
        return Strangers(np.array(leads or [0.0]), [])

    def _draw(self, texts: Ints, likeness: Likeness) -> Strangers:
        spans = _fragments(texts, likeness.length) if likeness.length else _wholes(texts)
        if likeness.by_passage:
            return Strangers(np.array([self._passage_lead(*span) for span in spans.tolist()] or [0.0]), [])
        outcomes = [self._cue(start, stop, likeness.mistakes) for start, stop in spans.tolist()]
        if likeness.length:  # A fragment that stands elsewhere too is no stranger.
            outcomes = [(lead, quotation) for lead, quotation in outcomes if not quotation]
        leads = [lead for lead, _ in outcomes]
        return Strangers(np.array(leads or [0.0]), [quotation for _, quotation in outcomes if quotation])

    def _cue(self, start: int, stop: int, mistakes: float | None) -> tuple[float, Alignment | None]:
        """The lead of the winner for this span of the tape, and its alignment if that is a quotation."""
        with self._tape.leaving_out(np.array([[start, stop]])) as (text,):
            cue = text if mistakes is None else _mistyped(text, mistakes)
            tape = self._others(cue, start)
            contest = first_contest(tape, cue, params.LEFT_OUT_PLACES)
            if contest is None:
                return 0.0, None
            winner = contest.winner
            passage = tape.text(winner.slot)[winner.start : winner.end]
            if np.array_equal(passage, text[winner.cue_start : winner.cue_end]):
                return 0.0, winner
            return scoring.scores(tape, cue, contest, self._weights).lead, None

    def _passage_lead(self, start: int, stop: int) -> float:
        """The rest of a span's own text is not searched, since a stranger's would not be stored."""
        with self._tape.leaving_out(np.array([[start, stop]])) as (text,):
            tape = self._others(text, start)
            owners = tape.owners_without(start) if tape is self._tape else tape.owners
            places = best_places(tape, text, params.LEFT_OUT_PLACES, owners)
            return scoring.longest_passage(places)[1] if places else 0.0

    def _others(self, cue: Array, start: int) -> Tape:
        """The texts against which a stranger is cued, while its span from `start` on is left out."""
        return self._tape


def _rounded_length(length: int) -> int:
    return min(1 << round(math.log2(length)), _LONGEST)


def _rounded_down(count: int) -> int:
    step = max(1, (1 << count.bit_length()) // (2 * params.GROWTH_DIVISOR))
    return count - count % step


def _mistyped(text: Array, share: float) -> Array:
    """A copy with random letters in this share of its places, or in one. The text itself is the seed."""
    if not len(text):
        return text
    rng = np.random.default_rng(int(text.sum()))
    count = max(1, round(share * len(text)))
    mistyped = text.copy()
    mistyped[rng.integers(len(text), size=count)] = rng.integers(ord("a"), ord("z") + 1, count)
    return mistyped


def _affordable(spans: Ints, characters: int) -> Ints:
    """The first spans that fit in a budget, without those that would take much of it."""
    spans = spans[np.diff(spans)[:, 0] <= _LONGEST]
    first: Ints = spans[np.diff(spans)[:, 0].cumsum() <= characters]
    return first


def _wholes(texts: Ints) -> Ints:
    """A sample of the spans of these texts."""
    shuffled = texts[np.random.default_rng(0).permutation(len(texts))]
    return _affordable(shuffled, params.LEFT_OUT_CHARACTERS)[: params.LEFT_OUT]


def _fragments(texts: Ints, length: int) -> Ints:
    """A sample of the pieces into which these spans can be cut. A text that is too short to cut is one piece."""
    pieces = np.maximum(np.diff(texts)[:, 0] // length, 1)
    ends = pieces.cumsum()
    count = min(int(ends[-1]), params.LEFT_OUT, params.LEFT_OUT_CHARACTERS // length)
    rng = np.random.default_rng(0)
    chosen = rng.choice(ends[-1], count, replace=False)
    sources = ends.searchsorted(chosen, "right")
    first, stop = texts[sources].T
    spare = np.maximum(stop - first - length * pieces[sources], 0)
    starts = first + length * (chosen - ends[sources] + pieces[sources]) + rng.integers(spare + 1)
    return np.column_stack([starts, np.minimum(starts + length, stop)])

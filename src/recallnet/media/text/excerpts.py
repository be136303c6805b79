"""The parts of stored texts that the inverted index proposes for a cue."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recallnet.matching.filters import Filter
from recallnet.matching.library import Library
from recallnet.matching.words import Probes
from recallnet.media.text import parameters as params
from recallnet.media.text import words
from recallnet.media.text.folding import Folded

_LONGEST_CHARACTER = 4  # Bytes, in UTF-8.


class Span(NamedTuple):
    """Some bytes of an item's text. It may reach past the end."""

    trigger: int
    start: int
    stop: int

    def meets(self, other: Span) -> bool:
        """Whether the two share a byte."""
        return self.trigger == other.trigger and self.start < other.stop and other.start < self.stop


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A span that starts at a character, and its text."""

    span: Span
    folded: Folded


def likeliest(library: Library, cue: str, count: int, allowed: Filter) -> list[Span]:
    """The pages on which most of a folded cue's words stand, best first, each with room around it for all the cue."""
    grams = words.grams([cue], for_storing=False)[0]
    if len(grams) > params.MOST_PROBES:  # A stored text has a word only every few characters, so runs are taken.
        starts = np.linspace(0, len(grams) - params.STEP, params.MOST_PROBES // params.STEP).astype(int)
        grams = grams[(starts[:, None] + np.arange(params.STEP)).reshape(-1)]
    longer = params.LONGER_PREFIX if len(cue) >= params.SHORT_TEXT else 0
    probes = Probes.exact(grams, words.GRAM_BITS + longer * words.CHARACTER_BITS)
    hits = library.nearest(words.GRAMS, probes, params.GRAM_NEIGHBOURS, params.MOST_GRAM_DISTANCE, allowed)
    pages, page_of_hit = np.unique(hits.triggers << 32 | hits.values, return_inverse=True)
    # A word votes once for a page, so that one which repeats itself does not win by that.
    is_first = np.sort(np.unique(page_of_hit * len(grams) + hits.rows, return_index=True)[1])
    closeness = (params.MOST_GRAM_DISTANCE + 1 - hits.distances[is_first]) ** 2
    votes = np.bincount(page_of_hit[is_first], closeness, len(pages))

    room = 2 * len(cue.encode(errors="surrogatepass")) + params.PAGE_BYTES // 2
    count = min(count, max(params.EXCERPT_BYTES // room, params.FEWEST_EXCERPTS))
    best = (divmod(page, 2**32) for page in pages[np.argsort(-votes, kind="stable")[:count]].tolist())
    return [Span(trigger, max(start - room, 0), start + params.PAGE_BYTES + room) for trigger, start in best]


def joined(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that meet made one."""
    apart: list[Span] = []
    for span in sorted(spans):
        if apart and apart[-1].meets(span):
            apart[-1] = apart[-1]._replace(stop=max(apart[-1].stop, span.stop))
        else:
            apart.append(span)
    return apart


def read(library: Library, spans: list[Span]) -> list[Excerpt]:
    """Their texts, from whole character to whole character."""
    excerpts = []
    parts = library.read_many([(trigger, start, stop + _LONGEST_CHARACTER) for trigger, start, stop in spans])
    for span, data in zip(spans, parts, strict=True):
        first = words.next_character(data, 0)
        text = words.decoded(data[first : words.next_character(data, span.stop - span.start)])
        excerpts.append(Excerpt(span._replace(start=span.start + first), Folded.of(text)))
    return excerpts

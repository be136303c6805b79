"""Many megabytes of text, searched where they lie.

A cue's words propose a few excerpts, and those are judged as the texts of a small collection would be. What that cannot
show comes from a sample of all the pages: how the collection's language reads, and how well strangers fit it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from recallnet._types import Array, Ints
from recallnet.matching.candidates import Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.matching.library import END, Library
from recallnet.matching.pipeline import Query, Searcher
from recallnet.matching.words import BITS
from recallnet.media.text import excerpts, words
from recallnet.media.text import parameters as params
from recallnet.media.text.excerpts import Excerpt, Span
from recallnet.media.text.folding import Folded
from recallnet.media.text.index import Cue, TextIndex, least_for_tag
from recallnet.media.text.left_out import LeftOut, Likeness, Strangers
from recallnet.media.text.passage import Passage
from recallnet.media.text.significance import Judge
from recallnet.media.text.tape import Scene, Tape, characters, text_of
from recallnet.media.text.texts import Texts


class InvertedTexts(Searcher[Cue]):
    """It keeps only the sample, which is drawn again once the collection has grown by a part."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._sample: _Sample | None = None

    def carriers(self, cue: Folded) -> Carriers:
        """As `TextIndex.carriers`, by the texts' hashes."""
        alike, checksums = self._folding_alike(cue)
        return Carriers(alike[checksums == words.checksum_of(cue.original)], alike, least_for_tag(cue))

    def match(self, queries: Sequence[Query[Cue]]) -> list[Ranking]:
        """Each cue goes through the pipeline of a `TextIndex` of its own."""
        return [self._match(query) for query in queries]

    def _match(self, query: Query[Cue]) -> Ranking:
        if isinstance(query.cue, int):
            return self._duplicates(query.cue, query.filter)
        alike = query.filter.select(self._folding_alike(query.cue)[0])
        likeliest = excerpts.likeliest(self._library, query.cue.text, params.EXCERPTS, query.filter)
        found = excerpts.read(self._library, excerpts.joined([*_wholes(alike), *likeliest]))
        return self._among(found, self._current_sample().index_for(found), query.cue)

    def _duplicates(self, trigger: int, allowed: Filter) -> Ranking:
        alike = allowed.select(self._folding_alike(Folded.of(words.decoded(self._library.read(trigger))))[0])
        if len(alike) < 2:
            return Ranking.exact(alike)
        return self._among(excerpts.read(self._library, _wholes(alike)), TextIndex(), int(alike.searchsorted(trigger)))

    def _among(self, found: list[Excerpt], index: TextIndex, cue: Cue) -> Ranking:
        """Put excerpts into an empty index under their numbers, and give its ranking as one of their items."""
        for number, excerpt in enumerate(found):
            index.texts.add(number, excerpt.folded)
        (ranking,) = index.match([Query(cue)])
        triggers = np.array([excerpt.span.trigger for excerpt in found], np.int64)
        fit = ranking.fit
        if isinstance(fit, Passage):
            trigger, start, _ = found[ranking.triggers[0]].span
            fit = fit.after(words.decoded(self._library.read(trigger, stop=start)) if start else "")
        items = triggers[ranking.triggers]
        kept = np.sort(np.unique(items, return_index=True)[1])
        return Ranking(items[kept], ranking.p_values[kept], ranking.ranks[kept], ranking.relations[kept], fit)

    def _folding_alike(self, cue: Folded) -> tuple[Ints, Ints]:
        word = words.hash_of(cue.text)
        return self._library.between(words.WHOLES, word, word)[1:]

    def _current_sample(self) -> _Sample:
        step = int(params.GROWTH_DIVISOR * math.log(self._library.feature_bytes))
        if self._sample is None or self._sample.step != step:
            self._sample = _Sample(self._library, step)
        return self._sample


def _wholes(triggers: Ints) -> list[Span]:
    return [Span(trigger, 0, END) for trigger in triggers.tolist()]


class _Sample(LeftOut):
    """Some pages on a tape, which is the language model. Each is left out, and cued against the whole collection."""

    def __init__(self, library: Library, step: int) -> None:
        self.step = step
        self._library = library
        pages = max(len(library), library.feature_bytes / params.PAGE_BYTES)
        share = min(params.SAMPLED_PAGES, params.SAMPLE_PAGES / pages, params.SAMPLE_BYTES / library.feature_bytes)
        while True:
            hashes, triggers, starts = library.between(words.PAGES, 0, int(share * 2**BITS))
            distinct = np.unique(hashes, return_index=True)[1][: params.SAMPLE_PAGES]
            if share == params.SAMPLED_PAGES or len(distinct) >= params.SAMPLE_PAGES // params.GROWTH_DIVISOR:
                break
            share = min(params.SAMPLED_PAGES, 4 * share)  # Most pages are repeats.
        pairs = zip(triggers[distinct].tolist(), starts[distinct].tolist(), strict=True)
        self._pages = excerpts.read(library, [Span(one, start, start + params.PAGE_BYTES) for one, start in pairs])
        self._triggers = triggers[distinct]
        tape = Tape()
        tape.add([page.folded.text for page in self._pages], list(range(len(self._pages))))
        super().__init__(tape, np.array(params.model().change_weights))

    def index_for(self, found: list[Excerpt]) -> TextIndex:
        """An empty index for these excerpts, which judges as one of the whole collection would."""
        return TextIndex(judge=_JudgeOfExcerpts(Texts(self._scene_for(found)), self, len(self._library)))

    def strangers(self, likeness: Likeness) -> Strangers:
        """As `LeftOut.sample`."""
        if not self._pages:  # The collection repeats a few texts, none of which happens to be sampled.
            return Strangers(np.zeros(1), [])
        return self.sample(likeness, len(self._pages))

    def _others(self, cue: Array, start: int) -> Tape:
        """What the index proposes, but for the stranger's own page and its copies."""
        own = self._pages[self._tape.slot_at(start)]
        spans = excerpts.likeliest(self._library, text_of(cue), params.LEFT_OUT_EXCERPTS, EVERYTHING)
        found = excerpts.read(self._library, [span for span in excerpts.joined(spans) if not span.meets(own.span)])
        found = [excerpt for excerpt in found if excerpt.folded.text != own.folded.text]
        scene = self._scene_for(found)
        texts = list(dict.fromkeys(excerpt.folded.text for excerpt in found))
        scene.add(texts, list(range(len(texts))))
        return scene

    def _scene_for(self, found: list[Excerpt]) -> Scene:
        """The model counts each text once, so a page that is about to be added as an excerpt is taken out of it."""
        repeated = (self._pages[slot] for slot in self._slots_meeting(found))
        return Scene(self._tape, [characters(page.folded.text) for page in repeated], self._library.feature_bytes)

    def _slots_meeting(self, found: list[Excerpt]) -> Iterator[int]:
        for slot in np.flatnonzero(np.isin(self._triggers, [excerpt.span.trigger for excerpt in found])).tolist():
            if any(self._pages[slot].span.meets(excerpt.span) for excerpt in found):
                yield slot


class _JudgeOfExcerpts(Judge):
    """A winner's neighbours are among the excerpts. The other strangers come from the sample."""

    def __init__(self, texts: Texts, sample: _Sample, count: int) -> None:
        super().__init__(texts, params.model())
        self._sample = sample
        self._count = count

    def count(self) -> int:
        return self._count

    def strangers(self, likeness: Likeness) -> Strangers:
        return self._sample.strangers(likeness)

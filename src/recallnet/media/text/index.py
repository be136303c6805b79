"""The pipeline for text: seeds retrieve places, each is aligned, and the best are judged against the collection."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from recallnet._types import Array, Ints
from recallnet.matching.calibration import LEAST_P_VALUE, SURE
from recallnet.matching.candidates import NOTHING, Candidate, Fit, Ranking, Relation
from recallnet.matching.exact import Carriers
from recallnet.matching.filters import Filter
from recallnet.matching.pipeline import Index, Query
from recallnet.media.text import parameters as params
from recallnet.media.text.alignment import Alignment, align
from recallnet.media.text.contest import Contest, contests, precedence
from recallnet.media.text.folding import Folded, fold_safely
from recallnet.media.text.passage import passage_of, whole_passage
from recallnet.media.text.scoring import longest_passage
from recallnet.media.text.significance import Judge
from recallnet.media.text.tape import Hit, characters
from recallnet.media.text.texts import Texts

#: A text, or the trigger of a stored one whose copies are wanted.
Cue = Folded | int
#: The cue's `characters`, and a place for them.
Proposal = tuple[Array, Hit]


class TextIndex(Index[Cue, Proposal]):
    """Holds every text of a net in RAM. `model` is for the script that fits one. A `judge` brings its own texts."""

    def __init__(self, model: params.Model | None = None, judge: Judge | None = None) -> None:
        self.judge = judge or Judge(Texts(), model or params.model())
        self.texts = self.judge.texts

    def add(self, trigger: int, features: bytes) -> None:
        """Take in a text in UTF-8."""
        self.judge.left_out.forget(trigger)
        self.texts.add(trigger, Folded.of(features.decode(errors="surrogatepass")))

    def remove(self, triggers: list[int]) -> None:
        """Drop these items' texts."""
        self.judge.left_out.forget(min(triggers))
        self.texts.remove(triggers)

    def carriers(self, cue: Folded) -> Carriers:
        """A whole text is a tag if it is short, or if several items share it."""
        alike = self.texts.holders(self.texts.slot_of(cue.text))
        return Carriers(self._with_original(alike, cue), alike, least_for_tag(cue))

    def retrieve(self, query: Query[Cue]) -> Iterator[Proposal]:
        """The places where the most of the cue's rare n-grams hit."""
        if isinstance(query.cue, Folded):
            cue = characters(query.cue.text)
            for hit in self.texts.tape.best_hits(cue, params.PLACES, self.texts.owners(query.filter)):
                yield cue, hit

    def verify(self, query: Query[Cue], proposal: Proposal) -> Candidate | None:
        """Align the cue with the place. The p-value is left to `rank`, since it depends on the other places."""
        cue, hit = proposal
        alignment = align(cue, self.texts.tape.text(hit.slot), hit)
        if alignment is None:
            return None
        return Candidate(self.texts.oldest_holder(hit.slot, query.filter), alignment.surplus, fit=alignment)

    def rank(self, query: Query[Cue]) -> Ranking:
        """The texts that fold as the cue does, then the winner of each part of the cue, and then their rivals.

        For `duplicates` only some of the first count: a text and one that quotes it cannot stand in for each other.
        """
        if isinstance(query.cue, int):
            return self._duplicates(self.texts.by_trigger[query.cue], query.filter)
        cue = query.cue
        equals = self._equals(cue, self.texts.holders(self.texts.slot_of(cue.text), query.filter))
        candidates = sorted(query.candidates, key=lambda one: (precedence(one.fit), one.trigger))
        winners = self._winners(cue, [candidate.fit for candidate in candidates], query.filter, equals)
        others = Ranking.of(Candidate(one.trigger, -place) for place, one in enumerate(candidates))
        ranking = reduce(Ranking.followed_by, filter(len, [equals, *winners, others]) if others else [equals])
        return replace(ranking, p_values=np.maximum.accumulate(ranking.p_values))

    def _with_original(self, triggers: Ints, cue: Folded) -> Ints:
        stored = self.texts.by_trigger
        return triggers[[stored[trigger].original == cue.original for trigger in triggers.tolist()]]

    def _duplicates(self, cue: Folded, allowed: Filter) -> Ranking:
        alike = self.texts.holders(self.texts.slot_of(cue.text), allowed)
        originals = [self.texts.by_trigger[trigger].original for trigger in alike.tolist()]
        if others := set(originals) - {cue.original}:
            own = fold_safely(cue.original)
            different = {other for other in others if fold_safely(other) != own}
            alike = alike[[original not in different for original in originals]]
        return self._equals(cue, alike)

    def _equals(self, cue: Folded, alike: Ints) -> Ranking:
        """Of these items, whose texts fold as the cue does, those whose text is the cue and then the others."""
        if not len(alike):
            return NOTHING
        identical = self._with_original(alike, cue)
        fit = whole_passage(self.texts.by_trigger[int((identical if len(identical) else alike)[0])])
        copies = _tied(alike, LEAST_P_VALUE, fit, Relation.COPY)
        return Ranking.exact(identical, fit).followed_by(copies) if len(identical) else copies

    def _winners(self, cue: Folded, places: list[Alignment], allowed: Filter, equals: Ranking) -> list[Ranking]:
        """The holders of each contest's winning passage, best first. Only the first ranking is sure to have a fit."""
        found = list(contests(self.texts.tape, places))
        for i, contest in enumerate(found):
            is_crowded_out = len(places) == params.PLACES and (
                not contest.rivals or len(contest.holders) > params.FEW_HOLDERS
            )
            if is_crowded_out or allowed.triggers is not None:
                found[i] = self._with_all_holders(contest)
        settled = [self.texts.slot_of(cue.text)] if equals else []
        codes = characters(cue.text)
        judged = [(self.judge.p_value(codes, contest), contest) for contest in found if contest.holders != settled]
        if places and not equals and all(p_value > SURE for p_value, _ in judged):
            judged += self._by_passage(places, min(p_value for p_value, _ in judged))
        judged.sort(key=lambda pair: min(max(pair[0], SURE), params.HOPELESS))

        rankings: list[Ranking] = []
        for p_value, contest in judged:
            winner = contest.winner.with_whole_tokens(cue.text, self.texts.text(contest.winner.slot))
            triggers = np.concatenate([self.texts.holders(slot, allowed) for slot in contest.holders])
            fit = None if rankings or equals else passage_of(self.texts.by_trigger[int(triggers[0])], winner)
            rankings.append(_tied(triggers, p_value, fit, Relation.ALTERED if winner.edits else Relation.COPY))
        return rankings

    def _by_passage(self, places: list[Alignment], to_beat: float) -> list[tuple[float, Contest]]:
        """A cue that fits no text as a whole may still share a long passage with one."""
        place, lead = longest_passage(places)
        p_value = self.judge.p_value_of_passage(place, lead)
        return [(p_value, Contest(place.from_long_run_to_long_run(), [place.slot], []))] if p_value < to_beat else []

    def _with_all_holders(self, contest: Contest) -> Contest:
        """Texts that were not aligned may hold the winner's passage too."""
        holders = dict.fromkeys([*contest.holders, *self.texts.quoting(self._passage(contest.winner))])
        return replace(contest, holders=list(holders))

    def _passage(self, place: Alignment) -> str:
        return self.texts.text(place.slot)[place.start : place.end]


def least_for_tag(cue: Folded) -> int:
    """How many items must share a text for it to be a tag."""
    return 1 if len(cue.text) < params.TAG_LENGTH else params.TAG_ITEMS


def _tied(triggers: Ints, p_value: float, fit: Fit | None, relation: Relation) -> Ranking:
    return Ranking.of_winner(triggers, p_value, np.ones(len(triggers), bool), fit, relation)

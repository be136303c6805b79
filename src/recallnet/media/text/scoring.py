"""How closely a cue fits a stored text, with its typing mistakes forgiven.

A cue may differ from a stored text in two ways. A *mistake* is short, and reads badly. A *variation* reads like the
rest of the collection: another name, number or word. Only variations suggest that the cue is another text, so a score
is the log of the ratio of the characters that agree to the edits that are likely to be variations. It is a log because
near neighbours grow in number as a power of their distance, which gives the scores an exponential tail.
"""

import math
from typing import NamedTuple

import numpy as np

from recallnet._kernels import text as kernels
from recallnet._types import Array
from recallnet.media.text import parameters as params
from recallnet.media.text.alignment import Alignment
from recallnet.media.text.contest import Contest
from recallnet.media.text.tape import Tape

_SUREST = 100  # Log odds are cut off here, so that the odds stay finite.


class Scores(NamedTuple):
    """Those of a contest. If the rivals are too few to fill the list of places, the last is an unrelated text's."""

    winner: float
    rivals: list[float]
    mistakes: float  # The expected number among the winner's edits.

    @property
    def lead(self) -> float:
        """What sets the winner apart: from its best rival, and from unrelated texts."""
        return max(0.0, self.winner - params.RIVAL_SHARE * max(self.rivals))


def scores(tape: Tape, cue: Array, contest: Contest, weights: Array) -> Scores:
    """Score each place on the winner's part of the cue."""
    winner = contest.winner
    own_variation = _variation(tape, cue, winner, weights)

    def score_of(rival: Alignment) -> float:
        """Where two stored texts differ, or the rival stops short, that is no mistake."""
        if rival.surplus <= 0:
            return params.UNRELATED
        covered = rival.overlap(winner)
        variation = max(_variation(tape, cue, rival, weights), own_variation + rival.edits - winner.edits)
        return _score(min(rival.agreed, covered), variation + winner.cue_end - winner.cue_start - covered)

    rivals = [*map(score_of, contest.rivals), params.UNRELATED][: params.PLACES - 1]
    own_score = _score(winner.agreed, own_variation) if winner.surplus > 0 else params.UNRELATED
    return Scores(own_score, rivals, winner.edits - own_variation)


def _score(agreed: int, variation: float) -> float:
    return max(params.UNRELATED, math.log(agreed / (variation + params.LEAST_VARIATION)))


def _variation(tape: Tape, cue: Array, place: Alignment, weights: Array) -> float:
    """The expected number of edits that are no mistakes. `weights` has one for each column, and then the intercept."""
    described = cue, tape.text(place.slot), place.gaps, tape.counts, tape.total
    changes, change_of_gap = kernels.describe_changes(*described)
    odds = _odds_of_mistake(changes, weights)
    # The more mistakes a cue has elsewhere, the likelier each change is to be one more.
    mistakes = odds / (1 + odds)
    odds *= 1 + mistakes.sum() - mistakes
    varied = changes[:, kernels.EDITS] / (1 + odds)
    if len(changes) < place.edits:
        # A mistake can hide a variation beside it, so each wrong character is also judged alone.
        substitutions, gaps = kernels.describe_substitutions(*described)
        alone = np.bincount(change_of_gap[gaps], 1 / (1 + _odds_of_mistake(substitutions, weights)), len(changes))
        varied = np.maximum(varied, alone * (changes[:, kernels.EDITS] > 1))
    return float(varied.sum())


def _odds_of_mistake(rows: Array, weights: Array) -> Array:
    odds: Array = np.exp(np.minimum(-weights[-1] - rows @ weights[:-1], _SUREST))
    return odds


def longest_passage(places: list[Alignment]) -> tuple[Alignment, float]:
    """The place that holds the longest run of the cue word for word, and its lead.

    That is the log of the ratio of the run to as much of it as another text holds, or to a common phrase.
    """
    best = max(places, key=lambda place: int(place.runs[:, 2].max()))
    start, end = best.longest_run()
    elsewhere = params.COMMON_PHRASE
    for place in places:
        if place.slot != best.slot:
            starts, _, lengths = place.runs.T
            elsewhere = max(elsewhere, int((np.minimum(starts + lengths, end) - np.maximum(starts, start)).max()))
    return best, max(0.0, math.log((end - start) / elsewhere))


def coincidence(tape: Tape, place: Alignment, texts: int) -> float:
    """How likely an unrelated text is to hold so much of the same information, somewhere among so many texts."""
    order, most = params.COINCIDENCE_ORDER, params.MOST_NATS_A_CHARACTER
    agreed = kernels.information(tape.text(place.slot), place.runs, order, tape.counts, tape.total, most)
    placing_edits = place.edits * (1 + math.log((place.agreed + place.edits) / (1 + place.edits)))  # A binomial's log.
    information = agreed - placing_edits - params.COINCIDENCE_NATS_AN_EDIT * place.edits
    # The shorter of the two could have lain anywhere in the longer.
    overhang = place.cue_length - place.text_length
    tries = texts * (1 + overhang) if overhang > 0 else tape.searched
    return params.COINCIDENCE_TAIL.p_value(information, tries)

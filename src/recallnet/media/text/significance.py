"""How likely a cue that was never learned is to fit a stored text so well.

Four things could bring that about, and a p-value is that of the likeliest:

- *Boilerplate*: the passage is one that many texts share.
- *Coincidence*: the two are unrelated, and what agrees is too short or too usual to tell.
- *A crowd*: many stored texts look like the cue, and one of them has to come first. The cue's rivals show that.
- *A sibling*: texts of this kind come in close pairs. Stored texts that are left out show that: a sample of them all,
  and the winner's neighbours, whose kind may be too rare for the sample.

If there is no edit, one text *quotes* the other. The passage was then truly learned, and only one sort of sibling is
feared: a text that merely stands in another, as a folder's path begins a file's.
"""

import math

import numpy as np

from recallnet._types import Array
from recallnet.matching.calibration import SURE, Null, Prior, bonferroni
from recallnet.media.text import parameters as params
from recallnet.media.text import scoring
from recallnet.media.text.alignment import Alignment
from recallnet.media.text.contest import Contest
from recallnet.media.text.left_out import LeftOut, Likeness, Strangers
from recallnet.media.text.texts import Texts

# A stranger may be accepted with edits or without, so each way gets half of the allowance.
_WAYS = 2


class Judge:
    """Gives p-values for the texts of one net."""

    def __init__(self, texts: Texts, model: params.Model) -> None:
        self.texts = texts
        self._model = model
        self._weights = np.array(model.change_weights)
        self.left_out = LeftOut(texts.tape, self._weights)

    def count(self) -> int:
        """The number of different texts in the collection."""
        return len(self.texts)

    def strangers(self, likeness: Likeness) -> Strangers:
        """A sample of them, each left out and cued against the rest."""
        return self.left_out.sample(likeness, len(self.texts))

    def p_value(self, cue: Array, contest: Contest) -> float:
        """That of a contest's winner. The cheap tests come first, and spare a hopeless cue the others."""
        winner = contest.winner
        p_value = max(0, len(contest.holders) - params.FEW_HOLDERS) / self.count()
        if winner.share < params.WHOLE:
            p_value = max(p_value, scoring.coincidence(self.texts.tape, winner, self.count()))
        if p_value > params.HOPELESS:
            return p_value
        if not winner.edits:
            return max(p_value, self._as_quotation(winner))

        scores = scoring.scores(self.texts.tape, cue, contest, self._weights)
        crowd = Null.of_rivals(np.array(scores.rivals), self._model.rivals)
        p_value = max(p_value, crowd.tail_probability(scores.winner))
        if p_value > params.HOPELESS:
            return p_value

        likeness = Likeness.of(winner, scores.mistakes)
        sample = self.strangers(likeness)
        is_in_doubt = p_value > SURE
        p_value = max(p_value, _as_sibling(scores.lead, sample, self._model.left_out))
        is_in_crowd = sum(rival > params.UNRELATED for rival in scores.rivals) >= params.CROWD
        if is_in_doubt and is_in_crowd and p_value <= params.HOPELESS:
            neighbours = self.left_out.neighbours(winner, likeness)
            p_value = max(p_value, _as_sibling(scores.lead, neighbours, self._model.left_out))
        return p_value

    def p_value_of_passage(self, place: Alignment, lead: float) -> float:
        """That of a cue's `longest_passage`, whatever else the two texts have."""
        start, end = place.longest_run()
        if end - start < params.SHORTEST_PASSAGE or place.text_length < params.SHORTEST_DOCUMENT or not lead:
            return 1.0
        is_cut_or_extended = place.agreed >= params.NEARLY_ALL * min(place.cue_length, place.text_length)
        if place.cue_length > params.LONGEST_PROMPT and not is_cut_or_extended:
            return 1.0
        strangers = self.strangers(Likeness.of_passage(place))
        return bonferroni(_as_sibling(lead, strangers, self._model.left_out), _WAYS)

    def _as_quotation(self, winner: Alignment) -> float:
        """How often one stored text stands in another as this one does, at an end or within, and makes up no more."""
        if not any(winner.flush) and winner.share < params.LEAST_SIBLING_SHARE:
            return 0.0
        strangers = self.strangers(Likeness())
        alike = [
            one for one in strangers.quotations if any(one.flush) == any(winner.flush) and one.share <= winner.share
        ]
        return bonferroni(len(alike) / len(strangers.leads), _WAYS)


def _as_sibling(lead: float, strangers: Strangers, prior: Prior) -> float:
    """The p-value of a lead among those of left-out texts.

    Siblings may form a clump far out in the tail. So it is never less than the share that did lead as far, with one
    standard error added. What the quotations do not use of their allowance is used here.
    """
    extrapolated = Null.of_left_out(strangers.leads, prior).tail_probability(lead)
    as_far = int(np.count_nonzero(strangers.leads >= lead))
    p_value = max(extrapolated, (as_far + math.sqrt(as_far)) / len(strangers.leads))
    quoted = sum(any(one.flush) for one in strangers.quotations) / len(strangers.leads)
    return min(p_value + quoted, bonferroni(p_value, _WAYS))

"""One ranking from several: those of a cue's nets, or of the nets that a bare cue was tried in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from recallnet._types import Array
from recallnet.matching.calibration import LEAST_P_VALUE, bonferroni
from recallnet.matching.candidates import NOTHING, Ranking, Relation

# Stands for the logarithm of an exact match's 0. It is finite, so that two exact matches beat one.
_LOG_OF_EXACT = -1e6
# Added to a logarithm for each place down a net's list. It is small, and so decides only between equals.
_NUDGE = 1e-9


def fuse_nets(rankings: Sequence[Ranking], size: int) -> Ranking:
    """Add up what several nets say of one cue, in a memory of `size` items.

    Items are ordered by the product of their E-values. A net that does not list an item ranks it last. An item
    is as closely related as in the net that agrees least, so it is altered if any net does not list it.
    """
    speaking = [ranking for ranking in rankings if len(ranking)]
    if not speaking:
        return NOTHING
    if len(rankings) == 1:
        return speaking[0]

    triggers = np.unique(np.concatenate([ranking.triggers for ranking in speaking]))
    last_rank = 1.0 + max(size, *map(len, speaking))
    e_values = np.full((len(speaking), len(triggers)), last_rank)
    relations = np.full((len(rankings), len(triggers)), Relation.ALTERED, np.int8)
    nudges = np.zeros(len(triggers))
    for row, ranking in enumerate(speaking):
        columns = triggers.searchsorted(ranking.triggers)
        e_values[row, columns] = ranking.e_values
        relations[row, columns] = ranking.relations
        nudges[columns] += _NUDGE * np.arange(len(ranking)) * (ranking.p_values > 0) * (ranking.ranks == 1)
    logs = np.log(e_values, out=np.full_like(e_values, _LOG_OF_EXACT), where=e_values > 0)
    order = np.argsort(logs.sum(axis=0) + nudges, kind="stable")

    # No item may claim to be surer than one that is ranked above it.
    p_values = np.maximum.accumulate(_joint_p_values(e_values[:, order].clip(max=1), len(rankings)))
    return Ranking(triggers[order], p_values, 1.0 + np.arange(len(order)), relations.max(axis=0)[order])


def best_of_nets(rankings: Mapping[str, Ranking]) -> tuple[str, Ranking]:
    """The net in which a bare cue fared best, and its ranking. Each of these nets counts as one more try."""
    best = min(rankings, key=lambda name: rankings[name].p_value)
    if len(rankings) == 1:
        return best, rankings[best]
    return best, replace(rankings[best], p_values=bonferroni(rankings[best].p_values, len(rankings)))


def _joint_p_values(p_values: Array, nets: int) -> Array:
    """For each column, the better of two tests: that one net is convincing alone, and that all are together."""
    lowest = p_values.min(axis=0)
    joint = np.minimum(bonferroni(lowest, nets), _fisher(p_values.clip(LEAST_P_VALUE), nets))
    return np.where(lowest == 0, 0.0, joint.clip(LEAST_P_VALUE))


def _fisher(p_values: Array, nets: int) -> Array:
    """Fisher's method (1932, "Statistical Methods for Research Workers"). Nets that gave no p-value count as 1."""
    totals = -np.log(p_values).sum(axis=0)
    # The survival function of a chi-squared variable with 2 * nets degrees of freedom, at twice the total.
    term = np.exp(-totals)
    survival: Array = term
    for k in range(1, nets):
        term = term * totals / k
        survival = survival + term
    return survival

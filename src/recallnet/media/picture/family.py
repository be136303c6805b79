"""Judge a match among look-alikes, where all that they share is no evidence.

A *rival* is another stored picture that aligns with the same part of the cue. Each gets a misfit: how much of the cue
differs from it. A member of the family that was never stored has about the same misfit with the winner as with the
rivals. A copy has far less. That lead is put to the shared `Null`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recallnet._types import Array
from recallnet.matching.calibration import SURE, Null, Prior
from recallnet.media.picture import parameters as params
from recallnet.media.picture.changes import Overlay
from recallnet.media.picture.regions import grown, regions
from recallnet.media.picture.verify import Comparison


@dataclass(frozen=True)
class Standing:
    """How a winner stands among its look-alikes."""

    p_value: float
    twins: list[Comparison]  # The winner's own copies, which are no rivals.
    rivals: list[Comparison]
    scores: Array  # The winner's, and then the rivals'.


def covering(winner: Comparison, others: Sequence[Comparison]) -> list[Comparison]:
    """The others that have most of the winner's part of the cue."""
    least = params.RIVAL_OVERLAP * winner.overlay.is_common.sum()
    return [
        other
        for other in others
        if other is not winner
        and (_seen_from(winner, other, other.overlay.is_common) & winner.overlay.is_common).sum() >= least
    ]


def best_of(comparisons: Sequence[Comparison]) -> Comparison:
    """Of those that explain the most of the cue, the one with the least misfit. Of copies, the most like the cue."""
    broadest = max(comparisons, key=lambda one: one.overlay.cue_share * (1 - one.overlay.is_changed.mean()))
    field = [broadest, *covering(broadest, comparisons)]
    if len(field) == 1:
        return broadest
    misfits = _misfit_tables(field).sum(axis=(1, 2))
    limit = params.TIED_MISFIT * (misfits.min() + params.MISFIT_FLOOR)
    tied = [one for one, misfit in zip(field, misfits, strict=True) if misfit + params.MISFIT_FLOOR <= limit]
    return min(tied, key=lambda one: (not one.overlay.is_copy, unlikeness(one), one.trigger))


def unlikeness(comparison: Comparison) -> float:
    """Among copies, the one that is whole, as sharp and in the same tones has the least."""
    overlay = comparison.overlay
    unshared = 2 - overlay.cue_share - overlay.stored_share
    return overlay.difference + params.UNSHARED_PENALTY * unshared - params.DETAIL_BONUS * math.log(overlay.excess.size)


def standing(
    winner: Comparison, others: Sequence[Comparison], are_twins: Callable[[Comparison, Comparison], bool]
) -> Standing:
    """Weigh the winner's lead. `are_twins` says whether two stored pictures are copies of one another, and is dear."""

    def are_one(first: Comparison, second: Comparison) -> bool:
        return not _plainly_differ(first, second) and are_twins(first, second)

    rivals = covering(winner, others)
    twins: list[Comparison] = []
    unlike: list[Comparison] = []  # The rivals that have proved to be no twins of the winner.
    has_third = False  # Whether those are not all one picture either.
    while rivals:
        scores = _scores([winner, *rivals])
        p_value = lead_p_value(scores, params.LEAD_PRIOR)
        # A part that just two pictures share, such as a photograph and an edit of it, is still a copy of both.
        may_be_two = not has_third and all(one.overlay.is_copy for one in (winner, *rivals))
        if p_value <= SURE or (unlike and not may_be_two):
            return Standing(p_value, twins, rivals, scores)
        untried = [rivals[place] for place in np.argsort(-scores[1:], kind="stable") if rivals[place] not in unlike]
        if not untried:
            break
        if are_one(winner, untried[0]):
            rivals.remove(untried[0])
            twins.append(untried[0])
        else:
            has_third = bool(unlike) and not are_one(unlike[0], untried[0])
            unlike.append(untried[0])
    return Standing(0.0, twins + rivals, [], np.zeros(1))


def lead_p_value(scores: Array, prior: Prior) -> float:
    """That of the first score. Only the best rivals are known to follow one another with none left out between."""
    return Null.of_rivals(np.sort(scores[1:])[-params.RIVALS :], prior).tail_probability(scores[0])


def _plainly_differ(first: Comparison, second: Comparison) -> bool:
    """Whether, at one resolution, the cue agrees with one of two pictures where it is far from the other."""
    if first.overlay.pitch != second.overlay.pitch:
        return False
    own, other = first.overlay.excess, _seen_from(first, second, second.overlay.excess)
    is_common = first.overlay.is_common & _seen_from(first, second, second.overlay.is_common)
    is_split = (np.minimum(own, other) < params.MISFIT_START) & (np.maximum(own, other) > 1 / params.MISFIT_START)
    return bool((is_split & is_common).any())


def _scores(field: Sequence[Comparison]) -> Array:
    """Minus the logarithm of each one's misfit. What was done to the cue, such as a caption, is left out."""
    misfits = _misfit_tables(field)
    if not field[0].overlay.is_copy:
        misfits *= ~_foreign(field)
    scores: Array = -np.log(misfits.sum(axis=(1, 2)) + params.MISFIT_FLOOR)
    return scores


def _misfit_tables(field: Sequence[Comparison]) -> Array:
    """Each one's misfit in the first one's windows, and 0 where they do not all lie."""
    first = field[0]
    is_common = np.all([_seen_from(first, one, one.overlay.is_common) for one in field], axis=0)
    tables: Array = np.array([_seen_from(first, one, one.overlay.misfit) for one in field]) * is_common
    return tables


def _foreign(field: Sequence[Comparison]) -> Array:
    """The winner's changed regions that lie mostly where the stored pictures agree with one another.

    Members of a family differ where the family varies. A caption or a hole pays no heed to that. A plain fill of
    a shade that none of them has there is foreign wherever it lies.
    """
    winner = field[0]
    own = winner.overlay
    varies = np.zeros_like(own.is_changed)
    is_filled = own.is_blank & (abs(own.shading) > params.SHADING_CHANGE)
    for rival in field[1:]:
        shading = _seen_from(winner, rival, rival.overlay.shading)
        is_filled &= abs(shading) > params.SHADING_CHANGE
        texture = _seen_from(winner, rival, rival.overlay.texture)
        least = params.VARYING_TEXTURE * (abs(texture) + abs(own.texture)) + np.sqrt(params.LEAST_CHANGE)
        varies |= abs(texture - own.texture) > least
        varies |= abs(shading - own.shading) > params.SHADING_CHANGE
    varies = grown(varies, params.VARYING_REACH)
    numbers, _ = regions(grown(own.is_changed, 1))
    areas = np.bincount(numbers.ravel())
    is_foreign = np.bincount(numbers.ravel(), varies.ravel()) < params.FOREIGN_SHARE * areas
    is_foreign |= np.bincount(numbers.ravel(), is_filled.ravel()) > params.FILLED_SHARE * areas
    is_foreign[0] = False
    foreign: Array = is_foreign[numbers]
    return foreign


def _seen_from(viewer: Comparison, owner: Comparison, table: Array) -> Array:
    """One of the owner's tables in the viewer's windows, with 0 where it has none."""
    own, other = viewer.overlay, owner.overlay
    if (own.origin, own.pitch, own.excess.shape) == (other.origin, other.pitch, other.excess.shape):
        return table
    rows, columns = _nearest_windows(own, other)
    seen: Array = np.pad(table, 1).take(rows, axis=0).take(columns, axis=1)
    return seen


def _nearest_windows(viewer: Overlay, owner: Overlay) -> tuple[Array, Array]:
    """The owner's row for each of the viewer's, and the same for columns. They count from 1, past a border."""
    rows, columns = viewer.excess.shape
    ys = (viewer.origin.imag + np.arange(rows) * viewer.pitch.imag - owner.origin.imag) / owner.pitch.imag
    xs = (viewer.origin.real + np.arange(columns) * viewer.pitch.real - owner.origin.real) / owner.pitch.real
    return (
        np.rint(ys + 1).astype(int).clip(0, owner.excess.shape[0] + 1),
        np.rint(xs + 1).astype(int).clip(0, owner.excess.shape[1] + 1),
    )

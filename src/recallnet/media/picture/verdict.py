"""From a search's comparisons to its ranking: the winner is accepted only if it stands out among its look-alikes."""

import math
from dataclasses import replace
from functools import partial

from PIL.Image import Image

from recallnet.errors import UnreachableError
from recallnet.matching.calibration import SURE
from recallnet.matching.candidates import Candidate, Ranking, Relation
from recallnet.media.picture import family
from recallnet.media.picture import parameters as params
from recallnet.media.picture.collection import Collection
from recallnet.media.picture.decode import reduced
from recallnet.media.picture.originals import Originals
from recallnet.media.picture.plain import colour_difference
from recallnet.media.picture.search import Lying, Search
from recallnet.media.picture.verify import Comparer, Comparison
from recallnet.media.picture.warp import Warp


def decide(search: Search) -> Ranking:
    """With the winner are accepted its own copies, and the pictures that are copies of a part of the cue."""
    query = search.query
    winner = search.winner()
    if winner is None:
        ranking = Ranking.of(query.candidates)
        return replace(ranking, fit=ranking.fit.place()) if isinstance(ranking.fit, Comparison) else ranking

    compared = [candidate.fit for candidate in search.best_of_each()]
    compared += _look_alikes(search, winner, {one.trigger: one for one in compared})
    winner = family.best_of([winner, *(one for one in compared if _could_win(search, one, winner))])
    standing = _standing(search, winner, compared)
    if standing.rivals and standing.p_value < params.WORTH_WITNESSES and not winner.overlay.is_copy:
        compared += _witnesses(search, winner, {one.trigger for one in compared})
        standing = _standing(search, winner, compared)

    def is_match(one: Comparison) -> bool:
        return one is winner or one in standing.twins or (one.overlay.is_copy and one not in standing.rivals)

    candidates = []
    for one in sorted(compared, key=lambda one: (one is not winner, not is_match(one), family.unlikeness(one))):
        # A picture that merely holds a small one, such as a logo, is no duplicate of it.
        if one.trigger in query.filter and not (query.exhaustive and one.overlay.cue_share < params.CONTAINED):
            in_family = 0.0 if one.is_equal else standing.p_value
            p_value = max(one.p_value(len(search.collection)), in_family) if is_match(one) else 1.0
            is_pair = query.exhaustive and p_value <= SURE and one.relation == Relation.COPY
            relation = _on_closer_look(search, one) if is_pair else one.relation
            candidates.append(Candidate(one.trigger, 0, p_value, None, relation))
    return replace(Ranking.in_order(sorted(candidates, key=lambda one: one.p_value == 1)), fit=winner.place())


def _standing(search: Search, winner: Comparison, compared: list[Comparison]) -> family.Standing:
    telling = [one for one in compared if _is_telling(search, one, winner)]
    return family.standing(winner, telling, partial(_are_twins, search.collection))


def _could_win(search: Search, one: Comparison, winner: Comparison) -> bool:
    count = len(search.collection)
    is_as_sure = one.p_value(count) <= max(winner.p_value(count), SURE)
    return one is not winner and one.trigger in search.query.filter and is_as_sure


def _is_telling(search: Search, one: Comparison, winner: Comparison) -> bool:
    """Nearly anything fits a plain part, or a blur. Such a fit makes no rival, unless it is a sure one."""
    is_as_sharp = abs(one.overlay.pitch) < params.RIVAL_PITCH * abs(winner.overlay.pitch)
    return (is_as_sharp and one.overlay.evidence > 0) or one.p_value(len(search.collection)) <= SURE


def _look_alikes(search: Search, winner: Comparison, known: dict[int, Comparison]) -> list[Comparison]:
    """Compare the cue with the winner's nearest neighbours too. What the filter leaves out is a look-alike still.

    A copy needs only those that are nearly as close to it. Each further copy of the cue makes room for one more.
    """
    triggers, distances = search.neighbours(winner)
    if winner.overlay.is_copy:
        limit = params.NEIGHBOUR_FACTOR * distances[triggers == winner.trigger][0] + params.NEIGHBOUR_DISTANCE
        triggers = triggers[distances <= limit]
    found = []
    room = params.RIVALS
    for trigger in triggers[triggers != winner.trigger][: params.MOST_MATCHES].tolist():
        one = known.get(trigger)
        if one is None and search.gallery.could_share_layout(winner.trigger, trigger):
            one = _laid_like(search, winner, trigger)
            found += [one] if one else []
        # Only a cue that shows most of them proves that the pictures themselves are copies.
        is_another_copy = one and one.is_checked and one.overlay.is_copy and one.overlay.stored_share > params.CONTAINED
        room -= not (is_another_copy or (one and search.collection.are_one_file(trigger, winner.trigger)))
        if not room:
            break
    return found


def _witnesses(search: Search, winner: Comparison, known: set[int]) -> list[Comparison]:
    """Compare some far members of the family. The nearest ones may all agree in a place where the family varies."""
    triggers, _ = search.neighbours(winner)
    far = {int(triggers[min(rank, len(triggers) - 1)]) for rank in params.WITNESS_RANKS} - known
    gallery = search.gallery
    members = [trigger for trigger in sorted(far) if gallery.could_share_layout(winner.trigger, trigger)]
    return [one for trigger in members if (one := _laid_like(search, winner, trigger))]


def _laid_like(search: Search, winner: Comparison, trigger: int) -> Comparison | None:
    one = search.compare(Lying(trigger, winner.rough))
    return None if one is None or search.is_outweighed(one.relation) else one


def _are_twins(collection: Collection, first: Comparison, second: Comparison) -> bool:
    """Whether two stored pictures that the cue lies in are copies of one another."""
    if collection.are_one_file(first.trigger, second.trigger):
        return True
    try:
        pixels = _at_most(params.COMPARED_PIXELS, collection.originals, first.trigger, first.size)
    except UnreachableError:
        # Thumbnails cannot tell look-alikes apart, but those have one size.
        miniatures = collection.miniatures([first.trigger, second.trigger])
        return first.size != second.size and colour_difference(*miniatures) <= params.RESIZED_DIFFERENCE
    warp = Warp.affine(first.overlay.warp.corners_in(second.overlay.warp), pixels.size)
    if warp is None:
        return False
    comparison = Comparer(pixels, collection).compare(second.trigger, warp)
    return comparison is not None and comparison.is_checked and comparison.overlay.is_copy


def _on_closer_look(search: Search, copy: Comparison) -> Relation:
    """What a stored cue is to a picture that it seemed to copy, if both have more pixels than were compared."""
    cue, originals = search.query.cue, search.collection.originals
    assert cue.trigger is not None
    size = cue.miniature.full_size
    if cue.pixels.size == size or math.prod(copy.size) * copy.overlay.stored_share < math.prod(cue.pixels.size):
        return Relation.COPY
    try:
        pixels = _at_most(params.CONFIRMED_PIXELS, originals, cue.trigger, size)
    except UnreachableError:
        return Relation.UNCHECKED
    closer = Comparer(pixels, search.collection).compare(copy.trigger, copy.overlay.warp)
    return closer.relation if closer else Relation.ALTERED


def _at_most(pixels: int, originals: Originals, trigger: int, size: tuple[int, int]) -> Image:
    """A stored picture of this size, with about so many pixels at most."""
    scale = min(1, math.sqrt(pixels / math.prod(size)))
    return reduced(originals.get(trigger, size, scale), pixels).pixels

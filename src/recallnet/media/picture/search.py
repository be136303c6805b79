"""One cue's search: which stored pictures are worth comparing with it, and how each compares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from recallnet._types import Array
from recallnet.errors import UnreachableError
from recallnet.matching.calibration import LEAST_P_VALUE, SURE
from recallnet.matching.candidates import Candidate, Relation
from recallnet.matching.pipeline import Query
from recallnet.media.picture import family
from recallnet.media.picture import parameters as params
from recallnet.media.picture.collection import Collection
from recallnet.media.picture.cue import PictureCue
from recallnet.media.picture.gallery import Gallery, Likeness
from recallnet.media.picture.place import whole
from recallnet.media.picture.plain import colour_difference, has_mark
from recallnet.media.picture.thumbnails import ORIENTATIONS, Orientation
from recallnet.media.picture.verify import Comparer, Comparison
from recallnet.media.picture.votes import Votes
from recallnet.media.picture.warp import Warp


@dataclass(frozen=True)
class SameColour:
    """The proposal that a featureless cue is this featureless picture."""

    trigger: int


@dataclass(frozen=True, eq=False)
class Lying:
    """The proposal that the cue lies in this picture, about where the map says."""

    trigger: int
    warp: Warp | None
    keypoints: int = 0


Proposal = SameColour | Lying


class Search:
    """The pipeline verifies each proposal as it is yielded, so `query.candidates` grows as the search goes on."""

    def __init__(self, collection: Collection, query: Query[PictureCue]) -> None:
        self.collection = collection
        self.query = query
        self._cue = query.cue
        self.gallery = Gallery(collection)
        self._comparer = Comparer(query.cue.pixels, collection)
        self._voted: set[int] = set()  # The pictures that share the most keypoints with the cue.
        self._tried: dict[tuple[int, bool], int] = {}  # The inliers with which each was proposed, mirrored or not.
        self._sure: list[Comparison] = []  # Each holds for any other item with the same file.
        self._neighbours: dict[Comparison, tuple[Array, Array]] = {}

    def proposals(self) -> Iterator[Proposal]:
        """Pictures like the whole cue or that share its keypoints, and then those of the best one's layout."""
        query, miniature = self.query, self._cue.miniature
        if miniature.is_featureless:
            yield from (SameColour(one) for one in self.gallery.of_same_shade(miniature) if self._is_open(one))
            if query.candidates:
                return
        wholes: list[Likeness] = []
        yield from self._for_copies(wholes) if query.exhaustive else self._for_the_best(wholes)
        for whole_one in wholes[: params.CANDIDATES]:
            if not self._is_found():
                yield self._laid_whole(whole_one)
        yield from self._of_same_layout()

    def verify(self, proposal: Proposal) -> Candidate | None:
        """The p-value here is that among unrelated pictures. The verdict then weighs any look-alikes."""
        if isinstance(proposal, SameColour):
            return self._by_colour(proposal.trigger)
        comparison = self.compare(proposal)
        if comparison is None:
            return None
        p_value = comparison.p_value(len(self.collection))
        return Candidate(proposal.trigger, comparison.score, p_value, comparison, comparison.relation)

    def compare(self, proposal: Lying) -> Comparison | None:
        """Lay a stored picture over the cue, whether or not the filter allows it."""
        trigger = proposal.trigger
        if proposal.warp is None:
            return None
        for known in self._sure:
            if known.trigger != trigger and self.collection.are_one_file(known.trigger, trigger):
                return replace(known, trigger=trigger)
        comparison = self._comparer.compare(trigger, proposal.warp, proposal.keypoints)
        if comparison and comparison.is_checked and comparison.p_value(len(self.collection)) <= SURE:
            self._sure.append(comparison)
        return comparison

    def best_of_each(self) -> list[Candidate]:
        """Each picture's best candidate, since it may have been laid over the cue in several ways."""
        candidates = [one for one in self.query.candidates if not self.is_outweighed(one.relation)]
        worst_first = sorted(candidates, key=lambda one: (-max(one.p_value, SURE), one.score))
        return list({candidate.trigger: candidate for candidate in worst_first}.values())

    def is_outweighed(self, relation: Relation) -> bool:
        """Whether a fit is unchecked, though the cue is surely a copy of another picture. It is then no rival."""
        return relation == Relation.UNCHECKED and self._is_found(Relation.COPY)

    def winner(self) -> Comparison | None:
        """The best of the comparisons that are least likely to be chance. None if no picture could be the cue's."""
        bound = max(self.query.p_value, SURE)
        fits = [one.fit for one in self.best_of_each() if one.p_value <= bound < 1]
        return family.best_of(fits) if fits and isinstance(fits[0], Comparison) else None

    def neighbours(self, comparison: Comparison) -> tuple[Array, Array]:
        """As `Gallery.distances`, without the picture whose own copies are being looked for."""
        if comparison not in self._neighbours:
            triggers, distances = self.gallery.distances(comparison.trigger, comparison.overlay, self._voted)
            is_other = triggers != self._own()
            self._neighbours[comparison] = triggers[is_other], distances[is_other]
        return self._neighbours[comparison]

    def _for_copies(self, wholes: list[Likeness]) -> Iterator[Lying]:
        """The cheap means, all of them. `wholes` gets the pictures that are like the cue, and have not been tried."""
        wholes += self._alike(ORIENTATIONS)
        yield from self._if_clear(wholes)
        yield from self._sharing_keypoints(params.POLL_FOR_COPIES, mirrored=False)
        yield from self._sharing_keypoints(params.POLL_FOR_MIRRORED_COPIES, mirrored=True)

    def _for_the_best(self, wholes: list[Likeness]) -> Iterator[Lying]:
        """Ever dearer means, until one has found the cue."""
        wholes += self._alike(ORIENTATIONS[:1])
        yield from self._if_clear(wholes)
        yield from self._sharing_keypoints(params.SHORT_POLL, mirrored=False)
        if not self._is_found():
            yield from self._sharing_keypoints(params.SHORT_POLL, mirrored=True)
        if not self._is_found():
            wholes += self._alike(ORIENTATIONS[1:])
            yield from self._if_clear(wholes)
        # An altered picture may be only one of several that the cue fits so, each in a place of its own.
        if not self._is_found(Relation.COPY):
            yield from self._sharing_keypoints(params.LONG_POLL, mirrored=False)
        if not self._is_found():
            yield from self._sharing_keypoints(params.LONG_POLL, mirrored=True)

    def _alike(self, orientations: list[Orientation]) -> list[Likeness]:
        return self.gallery.like(self._cue.miniature.thumbnail, orientations, self.query.filter, self._own())

    def _if_clear(self, wholes: list[Likeness]) -> Iterator[Lying]:
        """Put the likest first, and take it out to be tried at once if it is very like the cue."""
        wholes.sort(key=lambda one: -one.likeness)
        if wholes and wholes[0].likeness > params.CLEAR_LIKENESS:
            yield self._laid_whole(wholes.pop(0))

    def _laid_whole(self, likeness: Likeness) -> Lying:
        return Lying(likeness.trigger, Warp.affine(likeness.corners, self._cue.pixels.size))

    def _is_found(self, relation: Relation = Relation.ALTERED) -> bool:
        """Whether the cue surely lies in a picture that could be checked, and is at least so closely related to it."""
        return any(one.p_value <= SURE and one.relation <= relation for one in self.query.candidates)

    def _sharing_keypoints(self, poll: params.Poll, *, mirrored: bool) -> Iterator[Lying]:
        """The pictures with the most votes. Below one that fits, few are tried, unless they prove to be copies."""
        query = self.query
        keypoints = self._cue.keypoints if poll.is_thorough else self._cue.coarse_keypoints
        votes = Votes(self.collection.library, keypoints, poll, query.filter, mirrored=mirrored)
        totals = {trigger: total for trigger, total in votes.totals.items() if trigger != self._own()}
        most_votes = max(totals.values(), default=0)
        self._voted.update(one for one, total in totals.items() if total >= params.NEIGHBOUR_VOTES * most_votes)
        for trigger, total in islice(totals.items(), poll.candidates):
            others = sum(one.relation not in (Relation.COPY, Relation.UNCHECKED) for one in query.candidates)
            is_outvoted = total < params.RUNNER_UP_VOTES * most_votes
            has_beaten_it = any(one.p_value <= SURE and totals.get(one.trigger, 0) >= total for one in query.candidates)
            if (self._is_found(Relation.COPY) or has_beaten_it) and (is_outvoted or others >= params.MOST_VOTED_OTHERS):
                return
            or_guess = poll.is_thorough and query.p_value > SURE and total == most_votes
            transform = votes.transform(trigger, or_guess=or_guess)
            if transform and self._is_worth_trying(trigger, mirrored, transform.inliers):
                extents = self._cue.miniature.extent, self.collection.miniature(trigger).extent
                placing = votes.placing(transform, *extents)
                yield Lying(trigger, Warp.affine(placing.corners, self._cue.pixels.size), placing.inliers)

    def _is_worth_trying(self, trigger: int, mirrored: bool, inliers: int) -> bool:
        """Whether a picture is open, and has more inliers than when it was last proposed. Notes that it is proposed."""
        if inliers <= self._tried.get((trigger, mirrored), 0):
            return False
        self._tried[trigger, mirrored] = inliers
        return self._is_open(trigger) or any(one.relation == Relation.UNCHECKED for one in self.query.candidates)

    def _of_same_layout(self) -> Iterator[Lying]:
        """Once the cue lies in one picture, the thumbnails show whether another of that layout fits it better."""
        query = self.query
        for _ in range(params.LAYOUT_ROUNDS):
            if not query.candidates:
                return
            best = self.winner() or max(query.candidates, key=lambda candidate: candidate.score).fit
            nearest = int(query.filter.select(self.neighbours(best)[0])[0])
            if any(one.trigger == nearest and one.fit.rough is best.rough for one in query.candidates):
                return
            if not self._is_open(nearest):
                return
            count = len(query.candidates)
            yield Lying(nearest, best.rough)
            if len(query.candidates) == count:
                return

    def _by_colour(self, trigger: int) -> Candidate | None:
        """Featureless pictures have no detail to compare, so they are the same only if all their colours are."""
        cue, stored = self._cue.miniature, self.collection.miniature(trigger)
        difference = colour_difference(cue, stored)
        if difference > params.SAME_COLOUR:
            return None
        relation = Relation.COPY
        scale = min(1, self._cue.pixels.width / stored.full_size[0])
        try:
            if has_mark(self._cue.pixels, self.collection.originals.get(trigger, stored.full_size, scale).pixels):
                return None
        except UnreachableError:
            relation = Relation.UNCHECKED
        score = -difference - params.SIZE_PENALTY * (cue.full_size != stored.full_size)
        return Candidate(trigger, score, LEAST_P_VALUE, whole(stored.full_size), relation)

    def _own(self) -> int | None:
        """The stored picture whose copies are being looked for, if any."""
        return self._cue.trigger if self.query.exhaustive else None

    def _is_open(self, trigger: int) -> bool:
        """Whether a picture may be proposed: it is allowed, and no good fit with it is known yet."""
        has_fit = any(one.trigger == trigger and one.p_value <= SURE for one in self.query.candidates)
        return trigger in self.query.filter and not has_fit and trigger != self._own()

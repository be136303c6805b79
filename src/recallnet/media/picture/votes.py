"""Which stored pictures share a cue's keypoints, and where.

This is an inverted file with Hamming embedding (Jégou, Douze and Schmid, 2008, "Hamming embedding and weak geometric
consistency for large scale image search"). Each posting holds its keypoint's position and frame, so the geometry is
checked in full for every picture that gets a vote.
"""

from dataclasses import dataclass

import numpy as np

from recallnet._types import Array
from recallnet.matching.filters import Filter
from recallnet.matching.library import Library
from recallnet.matching.words import Hits, Probes
from recallnet.media.picture import parameters as params
from recallnet.media.picture.features import Keypoints
from recallnet.media.picture.ransac import Pairs, Similarity, fit_similarity, support
from recallnet.media.picture.warp import CORNERS, stretched
from recallnet.media.picture.words import KEYPOINTS, project_descriptors, unpack_keypoints


@dataclass(frozen=True, eq=False)
class Placing:
    """Where keypoints put the cue's corners, as fractions of the stored picture's sides."""

    corners: Array
    inliers: int


class Votes:
    """One round of voting. `totals` has the pictures that got any, with the most first."""

    def __init__(
        self, library: Library, keypoints: Keypoints, poll: params.Poll, allowed: Filter, *, mirrored: bool
    ) -> None:
        self._mirrored = mirrored
        voters = _voters(keypoints)[: poll.voters]
        seen = (keypoints.mirrored() if mirrored else keypoints)[voters]
        postings = len(library) * params.LEAST_KEYPOINTS
        probes = Probes.around(project_descriptors(seen.descriptors), postings, poll.probes)
        hits = library.nearest(KEYPOINTS, probes, poll.neighbours, params.MOST_KEYPOINT_DISTANCE, allowed)
        weights = _weights(hits, poll.neighbours)
        kept = _one_to_one(hits)
        hits = hits[kept]
        positions, frames = unpack_keypoints(hits.values)
        self._triggers = hits.triggers
        self._pairs = Pairs(seen.positions[hits.rows], positions, frames / seen.frames[hits.rows], weights[kept])
        self._support = support(self._pairs, hits.triggers)

        best_first = np.argsort(-self._support, kind="stable")
        firsts = best_first[np.sort(np.unique(hits.triggers[best_first], return_index=True)[1])]
        firsts = firsts[: params.VOTED_NEIGHBOURS]
        self.totals: dict[int, float] = dict(zip(hits.triggers[firsts].tolist(), self._support[firsts], strict=True))

    def transform(self, trigger: int, *, or_guess: bool) -> Similarity | None:
        """The place, scale and angle on which the most keypoints agree, for any crop, turn or zoom.

        If too few agree, `or_guess` takes those of the best pair. A small, smooth crop may have no other.
        """
        own = slice(*self._triggers.searchsorted([trigger, trigger + 1]))
        pairs = self._pairs[own]
        best = int(self._support[own].argmax())
        transform = fit_similarity(pairs, best)
        if transform is None and or_guess:
            return Similarity(pairs.zooms[best], pairs.targets[best] - pairs.zooms[best] * pairs.sources[best], 1)
        return transform

    def placing(self, transform: Similarity, cue_extent: complex, stored_extent: complex) -> Placing:
        """What a transform means for two pictures with these bottom right corners."""
        corners = stretched(CORNERS, cue_extent.real, cue_extent.imag)
        corners = (corners.conj() if self._mirrored else corners) * transform.zoom + transform.shift
        return Placing(stretched(corners, 1 / stored_extent.real, 1 / stored_extent.imag), transform.inliers)


def _voters(keypoints: Keypoints) -> Array:
    """The order in which a cue's keypoints vote.

    Coarse ones come first: a crop is seen larger than in its original, which kept only its coarser keypoints.
    """
    octaves = -np.log2(abs(keypoints.frames))
    return np.argsort(octaves + np.arange(len(keypoints)) / params.PLACES_AN_OCTAVE, kind="stable")


def _weights(hits: Hits, neighbours: int) -> Array:
    """A hit's vote grows with how much nearer it is than the last that its keypoint found, as in Lowe's ratio test.

    So a keypoint that many pictures share has little say.
    """
    counts = np.bincount(hits.rows)
    lasts = np.where(counts == neighbours, hits.distances[counts.cumsum() - 1], params.MOST_KEYPOINT_DISTANCE)
    ratios = (lasts[hits.rows] + params.DISTANCE_FLOOR) / (hits.distances + params.DISTANCE_FLOOR)
    weights: Array = np.log(ratios) ** 2 + params.LEAST_VOTE
    return weights


def _one_to_one(hits: Hits) -> Array:
    """The hits by picture, nearest first, with no keypoint of the cue or of a picture used twice between the two."""
    kept = np.lexsort((hits.distances, hits.triggers))
    for keypoints in hits.rows, hits.values:
        kept = kept[np.sort(np.unique(hits.triggers[kept] << 32 | keypoints[kept], return_index=True)[1])]
    return kept

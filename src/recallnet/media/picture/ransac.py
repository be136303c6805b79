"""The zoom, turn and shift on which the most pairs of keypoints agree.

This is RANSAC (Fischler and Bolles, 1981, "Random sample consensus") for a similarity transform. A keypoint has a
scale and an angle, so one pair proposes a whole transform, and the best pairs can be tried in order with no random
draws, as in Philbin et al. (2007, "Object retrieval with large vocabularies and fast spatial matching"). The best
proposal is then refined by least squares on its inliers.
"""

from dataclasses import dataclass

import numpy as np

from recallnet._kernels import consensus
from recallnet._types import Array
from recallnet.media.picture import parameters as params

_LEAST_FITTED = 3  # Least squares fits two pairs exactly, whatever they are.


@dataclass(frozen=True)
class Similarity:
    """The map `target = zoom * source + shift` of complex positions, and how many pairs agree with it."""

    zoom: complex  # Its angle is the turn.
    shift: complex
    inliers: int


@dataclass(frozen=True, eq=False)
class Pairs:
    """Keypoints of a cue, each with a stored one that looks like it."""

    sources: Array
    targets: Array
    zooms: Array  # The quotient of each pair's two frames.
    weights: Array

    def __getitem__(self, chosen: slice) -> Pairs:
        return Pairs(self.sources[chosen], self.targets[chosen], self.zooms[chosen], self.weights[chosen])


def support(pairs: Pairs, pictures: Array) -> Array:
    """For each pair that proposes a transform, the weight of its picture's pairs that agree with that.

    They come by picture, and within each the best first.
    """
    tolerances = np.array([params.PROPOSAL_FRAME_TOLERANCE, params.PROPOSAL_TOLERANCE, params.PROPOSAL_SLOPE])
    totals = np.zeros(len(pictures))
    arrays = pairs.sources, pairs.targets, pairs.zooms, pairs.weights
    consensus.support(*arrays, pictures, params.HYPOTHESES, tolerances, totals)
    return totals


def fit_similarity(pairs: Pairs, proposer: int) -> Similarity | None:
    """The transform that one pair proposes, refined on those that agree. None if too few do."""
    sources, targets, zooms = pairs.sources, pairs.targets, pairs.zooms
    if len(sources) < params.LEAST_INLIERS:
        return None
    offsets = zooms[proposer] * (sources - sources[proposer])
    errors = abs(offsets + targets[proposer] - targets)
    lands_near = errors < params.PROPOSAL_TOLERANCE + params.PROPOSAL_SLOPE * abs(offsets)
    is_inlier = lands_near & (abs(zooms / zooms[proposer] - 1) < params.PROPOSAL_FRAME_TOLERANCE)
    zoom = shift = 0j
    for tolerance in params.REFINING_TOLERANCES:
        if is_inlier.sum() < _LEAST_FITTED:
            return None
        zoom, shift = _least_squares(sources[is_inlier], targets[is_inlier])
        lands_near = abs(zoom * sources + shift - targets) < tolerance * max(params.LEAST_TOLERANCE_SCALE, abs(zoom))
        frames_agree = abs(zooms - zoom) < params.REFINED_FRAME_TOLERANCE * abs(zoom)
        is_inlier = lands_near & frames_agree
    inliers = int(is_inlier.sum())
    return Similarity(zoom, shift, inliers) if inliers >= params.LEAST_INLIERS else None


def _least_squares(sources: Array, targets: Array) -> tuple[complex, complex]:
    centred = sources - sources.mean()
    zoom = complex(np.vdot(centred, targets) / (np.vdot(centred, centred) + 1e-12))
    return zoom, complex(targets.mean() - zoom * sources.mean())

"""The stored pictures as wholes: which look like a whole cue, and which share a matched picture's layout."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from recallnet._kernels.overlay import truncated_distances
from recallnet._types import Array
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.matching.words import Hits, Probes
from recallnet.media.picture import parameters as params
from recallnet.media.picture import words
from recallnet.media.picture.changes import Overlay
from recallnet.media.picture.collection import Collection
from recallnet.media.picture.miniature import Miniature
from recallnet.media.picture.thumbnails import Orientation, correlation, detail_likeness, gist, trimmed
from recallnet.media.picture.warp import CORNERS

_MIDDLE = 0.5 + 0.5j


@dataclass(frozen=True, eq=False)
class Likeness:
    """A stored picture that looks like the whole cue, once the cue is turned and the picture trimmed."""

    trigger: int
    orientation: Orientation
    trim: float
    likeness: float

    @property
    def corners(self) -> Array:
        """The places of the cue's corners in it."""
        corners: Array = _MIDDLE + (CORNERS[self.orientation.corners] - _MIDDLE) * (1 - 2 * self.trim)
        return corners


class Gallery:
    """The words of gists propose pictures, and their thumbnails put those in order."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._library = collection.library

    def of_same_shade(self, plain: Miniature) -> list[int]:
        """The featureless pictures that could have the colours of this one."""
        low, high = (words.shade_word(words.shade_of(plain) + sign * (params.SAME_COLOUR + 1)) for sign in (-1, 1))
        triggers: list[int] = np.sort(self._library.between(words.PLAIN, low, high)[1]).tolist()
        return triggers

    def like(
        self, thumbnail: Array, orientations: list[Orientation], allowed: Filter, own: int | None
    ) -> list[Likeness]:
        """The pictures whose gists are nearest to the cue's, in any of these orientations.

        `own` is the stored picture whose copies are being looked for, if any.
        """
        if thumbnail.std() < params.LEAST_DEVIATION:
            return []
        upright = gist(thumbnail).reshape(params.GIST_SIDE, params.GIST_SIDE)
        gists = np.array([orientation.apply(upright).reshape(-1) for orientation in orientations])
        probes, most = (
            (params.GIST_PROBES, params.MOST_GIST_DISTANCE) if own is None else (1, params.COPY_GIST_DISTANCE)
        )
        hits = self._look_up(gists, probes, params.GIST_CANDIDATES, most, allowed)
        proposed = _best_ways(hits[hits.triggers != own])[: params.GIST_CANDIDATES]
        miniatures = self._collection.miniatures([trigger for trigger, _, _ in proposed])
        correlations = {
            (trigger, orientations[row], params.TRIMS[trim]): correlation(
                gists[row], gist(trimmed(miniature.thumbnail, params.TRIMS[trim]))
            )
            for (trigger, row, trim), miniature in zip(proposed, miniatures, strict=True)
        }
        best = sorted(correlations, key=lambda way: -correlations[way])[: params.CANDIDATES]
        ways = [way for way in best if correlations[way] > params.LEAST_GIST_CORRELATION]
        if ways and correlations[ways[0]] > params.LAYOUT_CORRELATION:
            # Gists cannot tell the members of one layout apart, and whole thumbnails can.
            trigger, orientation, _ = ways[0]
            triggers, _ = self._distances(orientation.apply(thumbnail), np.ones(thumbnail.shape, bool), [trigger])
            ways.append((int(allowed.select(triggers[triggers != own])[0]), orientation, 0.0))
        return [self._likeness(thumbnail, *way) for way in dict.fromkeys(ways)]

    def could_share_layout(self, first: int, second: int) -> bool:
        """Whether two pictures have about the same shade in a good part of their thumbnails."""
        differences = abs(self._thumbnail(first).astype(np.int16) - self._thumbnail(second))
        return bool(np.mean(differences <= params.SAME_SHADE) > params.LEAST_SAME_SHADE)

    def distances(self, trigger: int, overlay: Overlay, others: Iterable[int]) -> tuple[Array, Array]:
        """This picture, its look-alikes and `others`, and how far each thumbnail is from the cue as that lies in it.

        The cue's thumbnail in that frame is the picture's own, plus what differs. So the cue's noise and a rough
        alignment hardly show in it. Each pixel's difference is cut off, so that a caption favours no picture.
        """
        shading, weights = _spread(overlay.places[overlay.is_common], overlay.shading[overlay.is_common])
        is_covered = weights > params.COVERED_SHARE * weights.max()
        return self._distances(self._thumbnail(trigger) + shading, is_covered, [trigger, *others])

    def _thumbnail(self, trigger: int) -> Array:
        return self._collection.miniature(trigger).thumbnail

    def _look_up(self, gists: Array, probes: int, count: int, most: int, allowed: Filter = EVERYTHING) -> Hits:
        postings = len(self._library) * len(params.TRIMS) * words.GIST_TABLES
        around = Probes.around(words.project_gists(gists), postings, probes)
        return self._library.nearest(words.GISTS, around, count, most, allowed)

    def _look_alikes(self, thumbnail: Array) -> Array:
        """The few pictures whose gists are nearest, and any others that are near enough to be of its layout."""
        gists = gist(thumbnail)[None]
        hits = self._look_up(gists, params.LAYOUT_PROBES, params.FEWEST_LOOK_ALIKES, params.MOST_GIST_DISTANCE)
        near_ones = np.bincount(hits.rows[hits.distances <= params.LAYOUT_DISTANCE])
        if (near_ones == params.FEWEST_LOOK_ALIKES).any():  # There may be many more.
            hits = self._look_up(gists, params.LAYOUT_PROBES, params.FAMILY, params.LAYOUT_DISTANCE)
        hits = hits[np.lexsort((hits.triggers, hits.distances))]
        hits = hits[np.sort(np.unique(hits.triggers, return_index=True)[1])]
        count = np.count_nonzero(hits.distances <= params.LAYOUT_DISTANCE)
        return hits.triggers[: np.clip(count, params.FEWEST_LOOK_ALIKES, params.FAMILY)]

    def _distances(self, thumbnail: Array, is_covered: Array, others: list[int]) -> tuple[Array, Array]:
        """The nearest come first."""
        target = np.rint(thumbnail).clip(0, 255).astype(np.uint8)
        triggers = np.union1d(self._look_alikes(target), others)
        thumbnails = np.array([one.thumbnail for one in self._collection.miniatures(triggers.tolist())])
        limits = (params.MOST_THUMBNAIL_DIFFERENCE * is_covered).astype(np.uint8)
        totals = np.empty(len(triggers), np.uint32)
        truncated_distances(thumbnails.reshape(len(triggers), -1), target.reshape(-1), limits.reshape(-1), totals)
        order = np.argsort(totals, kind="stable")
        return triggers[order], np.sqrt(totals[order] / is_covered.sum())

    def _likeness(self, thumbnail: Array, trigger: int, orientation: Orientation, trim: float) -> Likeness:
        likeness = detail_likeness(orientation.apply(thumbnail), trimmed(self._thumbnail(trigger), trim))
        return Likeness(trigger, orientation, trim, likeness)


def _best_ways(hits: Hits) -> list[tuple[int, int, int]]:
    """Each picture with the numbers of an orientation and a trim. Those that are near in more tables come first."""
    closeness: dict[tuple[int, int, int], int] = {}
    ways = zip(hits.triggers.tolist(), (hits.rows // words.GIST_TABLES).tolist(), hits.values.tolist(), strict=True)
    for way, distance in zip(ways, hits.distances.tolist(), strict=True):
        closeness[way] = closeness.get(way, 0) + (params.MOST_GIST_DISTANCE - distance) ** 2
    return sorted(closeness, key=lambda way: (-closeness[way], way))


def _spread(places: Array, values: Array) -> tuple[Array, Array]:
    """The mean of the values around each pixel of a thumbnail, under its triangular filter, and their weight."""
    side = params.THUMBNAIL
    x, y = ((part * side - 0.5).clip(0, side - 1.001) for part in (places.real, places.imag))
    left, top = x.astype(int), y.astype(int)
    sums, weights = np.zeros((2, side * side))
    for row_step, row_weights in (0, top + 1 - y), (1, y - top):
        for column_step, column_weights in (0, left + 1 - x), (1, x - left):
            pixels = (top + row_step) * side + left + column_step
            shares = row_weights * column_weights
            sums += np.bincount(pixels, shares * values, side * side)
            weights += np.bincount(pixels, shares, side * side)
    return (sums / weights.clip(1e-6)).reshape(side, side), weights.reshape(side, side)

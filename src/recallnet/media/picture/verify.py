"""Compare a cue with one stored picture, on their aligned pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from recallnet._kernels.overlay import CELL
from recallnet._types import Array
from recallnet.errors import UnreachableError
from recallnet.matching.calibration import LEAST_P_VALUE
from recallnet.matching.candidates import Fit, Relation
from recallnet.media.picture import parameters as params
from recallnet.media.picture.align import align
from recallnet.media.picture.canvas import Canvases
from recallnet.media.picture.changes import Overlay, compare
from recallnet.media.picture.collection import Collection
from recallnet.media.picture.place import Place
from recallnet.media.picture.pyramid import Pyramid
from recallnet.media.picture.warp import CORNERS, Warp, stretched

_STEPS = np.linspace(0, 1, params.THUMBNAIL)
_GRID = _STEPS + 1j * _STEPS[:, None]  # Places all over a picture.


@dataclass(frozen=True, eq=False)
class Comparison(Fit):
    """A stored picture that has been laid over the cue. The winner's becomes a `Place`."""

    trigger: int
    size: tuple[int, int]  # The stored picture's.
    rough: Warp  # The map from which the alignment started. It suits any other picture of the same layout.
    overlay: Overlay
    keypoints: int
    goes_beyond: bool  # Whether the cue shows more than a plain fill past the stored picture's edges.
    is_checked: bool  # False if the picture's file was not to be had, so that its thumbnail stood in for it.

    # Each is one event, and is equal only to itself.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def could_be_it(self) -> bool:
        """Whether this is the cue's own picture, unless a look-alike fits as well."""
        overlay = self.overlay
        return (
            max(overlay.cue_share, overlay.stored_share) >= params.LEAST_OVERLAP
            and overlay.changed_share <= params.MOST_CHANGED
            and overlay.moved_share <= params.MOST_MOVED
        )

    @property
    def is_equal(self) -> bool:
        """Whether the cue has the very pixels of the whole picture."""
        overlay = self.overlay
        return self.is_checked and overlay.difference < params.EQUAL_PIXELS and overlay.is_copy and self._is_whole()

    @property
    def relation(self) -> Relation:
        """What the cue is to this picture, if it is accepted."""
        if not self.is_checked:
            return Relation.UNCHECKED
        return Relation.COPY if self.overlay.is_copy and not self._lacking() else Relation.ALTERED

    @property
    def score(self) -> float:
        """The evidence that the two are related.

        A map can lay any oval on any other, or one straight edge on the next. So unless the cue is simply the whole
        picture, the evidence is bounded by the corners that agree. Where nothing has changed, keypoints may vouch
        for detail that is too faint for either.
        """
        overlay = self.overlay
        bound = np.inf if self._is_whole() else params.EVIDENCE_A_CORNER * overlay.corners
        may_vouch = self.keypoints and (overlay.is_copy or not self.is_checked)
        vouched = params.EVIDENCE_A_KEYPOINT * self.keypoints if may_vouch else -np.inf
        return max(min(overlay.evidence, bound), vouched)

    def p_value(self, count: int) -> float:
        """How likely so good a fit is among this many unrelated pictures. Equal pixels are sure, however few."""
        if self.is_equal:
            return LEAST_P_VALUE
        return params.CHANCE_TAIL.p_value(self.score, count) if self.could_be_it else 1.0

    def place(self) -> Place:
        """Where the cue lies, and where it differs."""
        warp = self.overlay.warp
        corners = stretched(warp(CORNERS), *self.size).tolist()
        outline = tuple((round(corner.real, 1) + 0, round(corner.imag, 1) + 0) for corner in corners)
        changes = self.overlay.boxes(self.size) + self._lacking() if self.is_checked else ()
        return Place(outline, warp.area < 0, self.keypoints, changes=changes)

    def _is_whole(self) -> bool:
        places = self.overlay.warp(CORNERS)
        tolerance = max(params.WHOLE_TOLERANCE, abs(self.overlay.pitch) / CELL)  # At least a pixel.
        return bool(abs(places[:, None] - CORNERS).min(axis=1).max() < tolerance)

    def _lacking(self) -> tuple[tuple[int, int, int, int], ...]:
        """A box around what the cue lacks of the picture, if neither holds all the other's content."""
        if not self.goes_beyond:
            return ()
        warp = self.overlay.warp
        origin, right, _, below = warp.corners_in(warp.to_cue())
        lacking = _GRID[_is_outside(origin + (right - origin) * _GRID.real + (below - origin) * _GRID.imag)]
        if not len(lacking):
            return ()
        edges = np.array([lacking.real.min(), lacking.imag.min(), lacking.real.max(), lacking.imag.max()])
        left, top, right, bottom = np.rint(edges * (self.size * 2)).astype(int).tolist()
        return ((left, top, right, bottom),)


class Comparer:
    """Lays stored pictures over one cue."""

    def __init__(self, cue: Image.Image, collection: Collection) -> None:
        self._cue = cue
        self._collection = collection
        self._canvases: Canvases | None = None  # The last, which every picture of one layout shares.

    def compare(self, trigger: int, rough: Warp, keypoints: int = 0) -> Comparison | None:
        """Align a stored picture with the cue, and compare the two. None if they are unrelated."""
        miniature = self._collection.miniature(trigger)
        size = miniature.full_size
        is_checked = True
        originals = self._collection.originals
        try:
            overlay = self._overlay(size, rough, lambda scale: originals.get(trigger, size, scale).pixels)
        except UnreachableError:
            is_checked = False
            stand_in = Image.fromarray(miniature.thumbnail).resize(params.STAND_IN_SIZE, Image.Resampling.BICUBIC)
            overlay = self._overlay(stand_in.size, rough, lambda _: stand_in.convert("RGB"))
        if overlay is None:
            return None
        return Comparison(trigger, size, rough, overlay, keypoints, self._goes_beyond(overlay.warp), is_checked)

    def _overlay(self, size: tuple[int, int], rough: Warp, at_scale: Callable[[float], Image.Image]) -> Overlay | None:
        """`at_scale` gives the stored picture, whose full size is `size`, with at least a share of its width."""
        scales = _scales(rough, self._cue.size, size)
        if scales is None:
            return None
        canvas_size, scale_x, scale_y = scales
        start, stop = _surroundings(rough, size)
        part = stretched(stop - start, size[0] * scale_x, size[1] * scale_y)
        if min(part.real, part.imag) < params.LEAST_CANVAS_SIDE or part.real * part.imag > params.MOST_DECODED_PIXELS:
            return None
        pixels = at_scale(max(scale_x, scale_y) * params.SAME_SCALE)
        stored = Pyramid(pixels, start, stop, (round(part.real), round(part.imag)))
        if self._canvases is None or self._canvases.key != (rough.start, rough.stop, canvas_size):
            self._canvases = Canvases(self._cue, rough, canvas_size)

        alignment = align(self._canvases, stored, rough.for_canvas(canvas_size))
        return None if alignment is None else compare(alignment, self._canvases, stored)

    def _goes_beyond(self, warp: Warp) -> bool:
        if not _is_outside(warp(CORNERS)).any():
            return False
        outside = self._shades[_is_outside(warp(_GRID))]
        return bool(len(outside) and np.ptp(outside) > params.PLAIN_FILL)

    @cached_property
    def _shades(self) -> Array:
        """The cue's grey level around each place of `_GRID`."""
        return np.asarray(self._cue.convert("L").resize(_GRID.shape, Image.Resampling.BOX))


def _is_outside(places: Array) -> Array:
    """Whether each place lies clear of its picture."""
    return np.asarray(np.maximum(abs(places.real - 0.5), abs(places.imag - 0.5)) > 0.5 + params.OUTSIDE_MARGIN)


def _scales(
    warp: Warp, cue_size: tuple[int, int], size: tuple[int, int]
) -> tuple[tuple[int, int], float, float] | None:
    """The size of the canvas, and the factors along x and y that bring the stored picture to its scale.

    That is the cue's resolution or the stored picture's, whichever is lower. None if too little is left.
    """
    box = stretched(warp.stop - warp.start, *cue_size)
    # The stored picture's pixels that one of the cue's spans, along each axis of the cue.
    steps = stretched(warp.terms[1:3], *size) * 2 / max(box.real, box.imag)
    shrinking = np.minimum(abs(steps), 1)
    shrinking[shrinking > params.SAME_SCALE] = 1
    canvas_size = round(box.real * shrinking[0]), round(box.imag * shrinking[1])
    if min(canvas_size) < params.LEAST_CANVAS_SIDE:
        return None
    steps = steps / shrinking
    scale_x, scale_y = (1 / float(np.linalg.norm(part)) for part in (steps.real, steps.imag))
    return canvas_size, _snapped(scale_x), _snapped(scale_y)


def _snapped(scale: float) -> float:
    """Resizing by a little would only blur."""
    return 1.0 if scale > params.SAME_SCALE else scale


def _surroundings(warp: Warp, size: tuple[int, int]) -> tuple[complex, complex]:
    """The part of the stored picture, in whole pixels, that the cue's box may prove to cover."""
    places = warp.at(stretched(2 * CORNERS - (1 + 1j), warp.reach.real, warp.reach.imag) * (1 + params.SURROUNDINGS))
    x, y = (np.rint(part.clip(0, 1) * side) / side for part, side in zip((places.real, places.imag), size, strict=True))
    return complex(x.min(), y.min()), complex(x.max(), y.max())

"""The features of a picture: keypoints, and two thumbnails.

The keypoints are those of Lowe (2004, "Distinctive image features from scale-invariant keypoints"): extrema of a
difference-of-Gaussians pyramid, each described by the gradients around it.

Geometry is done in complex numbers, in units of the picture's longer side. A *position* is `x + iy`. A keypoint's
*frame* is its scale times its direction, so the quotient of two frames is the zoom and turn between them.
"""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from recallnet._kernels import keypoints as kernels
from recallnet._kernels.vector import padded
from recallnet._types import Array
from recallnet.media.picture import parameters as params
from recallnet.media.picture.decode import Picture, reduced
from recallnet.media.picture.miniature import Miniature
from recallnet.media.picture.pyramid import gaussian

_PIXELS_A_BLOB = 16  # Room is kept for one extremum in this many pixels, a bound set by hand.
_X, _Y, _LEVEL, _STRENGTH = range(4)  # The columns that `find_blobs` fills.

# Where each entry of a descriptor goes when the picture is mirrored: rows reverse, and up and down swap.
_MIRROR = np.arange(kernels.DESCRIPTOR).reshape(4, 4, 4)[::-1, :, [0, 1, 3, 2]].reshape(-1)


@dataclass(frozen=True, eq=False)
class Keypoints:
    """A picture's, the best first."""

    positions: Array
    frames: Array
    descriptors: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Array) -> Keypoints:
        return Keypoints(self.positions[chosen], self.frames[chosen], self.descriptors[chosen])

    def mirrored(self) -> Keypoints:
        """Those that the picture would have, if it were mirrored in its top edge."""
        return Keypoints(self.positions.conj(), self.frames.conj(), self.descriptors[:, _MIRROR])


@dataclass(frozen=True, eq=False)
class PictureFeatures:
    """The features of a picture that is being learned, or of a cue."""

    miniature: Miniature
    keypoints: Keypoints


def extract(picture: Picture) -> PictureFeatures:
    """The features of a picture that has been reduced to about `STORED_PIXELS`, or `CUE_PIXELS`."""
    is_large = math.prod(picture.full_size) > params.MEGAPIXEL
    most = params.MOST_KEYPOINTS_IF_LARGE if is_large else params.MOST_KEYPOINTS
    keypoints = _keypoints(_enlarged(picture, params.LEAST_SIDE, params.ZOOMED_SIDE), most)
    return PictureFeatures(miniature_of(picture, keypoints), keypoints)


def coarse_keypoints(picture: Picture) -> Keypoints:
    """A few keypoints of a cue, which are quick to find."""
    small = reduced(picture._replace(pixels=picture.pixels.convert("L")), params.COARSE_PIXELS)
    return _keypoints(_enlarged(small, params.COARSE_SIDE, params.COARSE_SIDE), params.COARSE_KEYPOINTS)


def miniature_of(picture: Picture, keypoints: Keypoints) -> Miniature:
    """That of a picture with these keypoints."""
    thumbnail = np.asarray(picture.pixels.convert("L").resize((params.THUMBNAIL,) * 2, Image.Resampling.BILINEAR))
    swatch = np.asarray(picture.pixels.resize((params.SWATCH, params.SWATCH), Image.Resampling.BOX))
    # A codec's ripples on one colour can give keypoints.
    is_featureless = len(keypoints) < params.LEAST_INLIERS or int(np.ptp(thumbnail)) <= params.SAME_COLOUR
    return Miniature(picture.full_size, thumbnail, swatch, is_featureless)


def _enlarged(picture: Picture, least_side: int, most_side: int) -> Array:
    """The grey levels, enlarged if the picture's longer side is below the least."""
    grey = picture.pixels.convert("L")
    if max(grey.size) < least_side:
        zoom = min(params.MOST_ZOOM, most_side / max(grey.size))
        grey = grey.resize((round(grey.width * zoom), round(grey.height * zoom)), Image.Resampling.BICUBIC)
    return np.asarray(grey)


@dataclass(frozen=True)
class _Octave:
    levels: Array  # The picture at one size, more and more blurred.
    blobs: Array  # The extrema of the differences between those levels.


def _keypoints(grey: Array, most: int) -> Keypoints:
    """Detect the blobs, choose the best, and describe those."""
    pyramid = _pyramid(grey)
    if not pyramid:
        return Keypoints(np.zeros(0, complex), np.zeros(0, complex), np.zeros((0, kernels.DESCRIPTOR), np.uint8))
    blobs = np.concatenate([octave.blobs for octave in pyramid])
    octaves = np.repeat(np.arange(len(pyramid)), [len(octave.blobs) for octave in pyramid])
    side = max(grey.shape)
    positions = (blobs[:, [_X, _Y]] * 2.0 ** octaves[:, None] + 0.5) / side

    strengths = blobs[:, _STRENGTH] * params.OCTAVE_BONUS**octaves
    grid = np.maximum(np.array(grey.shape[::-1]) // params.GRID_PITCH, params.LEAST_GRID)
    cells = (positions * side / grey.shape[::-1] * grid).astype(int) @ [1, grid[0]]
    count = min(max(params.LEAST_KEYPOINTS, grey.size // params.PIXELS_A_KEYPOINT), most)
    kept = _spread_out(cells, strengths)[:count]
    blobs, octaves, positions = blobs[kept], octaves[kept], positions[kept]

    frames = (kernels.SIGMA * 2 ** (blobs[:, _LEVEL] / kernels.STEPS + octaves) / side).astype(complex)
    descriptors = np.empty((len(kept), kernels.DESCRIPTOR), np.uint8)
    for number, octave in enumerate(pyramid):
        here = np.flatnonzero(octaves == number)
        directions = np.empty((len(here), 2))
        own = np.empty((len(here), kernels.DESCRIPTOR), np.uint8)
        kernels.describe(octave.levels, blobs[here], directions, own)
        frames[here] *= directions[:, _X] + 1j * directions[:, _Y]
        descriptors[here] = own
    return Keypoints(positions[:, _X] + 1j * positions[:, _Y], frames, descriptors)


def _spread_out(cells: Array, strengths: Array) -> Array:
    """The blobs, best first. `cells` is where each lies in a grid.

    Each is ranked within its cell, and that rank is weighed against the root of its strength. So a weak part
    of the picture keeps some too. The root is tuned, as a middle way between rank alone and strength alone.
    """
    by_cell = np.lexsort((-strengths, cells))
    rank_in_cell = 1 + np.arange(len(by_cell)) - cells[by_cell].searchsorted(cells[by_cell])
    best_first = np.argsort(rank_in_cell / np.sqrt(strengths[by_cell]), kind="stable")
    return np.asarray(by_cell[best_first])


def _pyramid(grey: Array) -> list[_Octave]:
    """An octave for each halving of the picture."""
    contrast = max(int(grey.max()) - int(grey.min()), params.LEAST_RANGE)
    image = grey * np.float32(255 / contrast)  # A dim copy must give the same blobs.
    is_large = grey.size > params.LEAST_KEYPOINTS * params.PIXELS_A_KEYPOINT
    least = params.LEAST_CONTRAST_IF_LARGE if is_large else params.LEAST_CONTRAST
    pyramid: list[_Octave] = []
    while min(image.shape) >= params.LEAST_OCTAVE_SIDE:
        levels = _blurs(image, is_blurred=bool(pyramid))
        width = image.shape[1]
        blobs = np.empty((image.size // _PIXELS_A_BLOB, 4), np.float32)
        count = kernels.find_blobs(levels[1:] - levels[:-1], width, np.float32(least), blobs)
        pyramid.append(_Octave(levels, blobs[:count]))
        image = levels[kernels.STEPS, ::2, :width:2]
    return pyramid


def _blurs(image: Array, *, is_blurred: bool) -> Array:
    """The levels of one octave, widened to whole vectors. Three more than its steps give each step two neighbours."""
    height, width = image.shape
    levels = np.empty((kernels.STEPS + 3, height, padded(width)), np.float32)
    # Level 0 is the image if that has its blur already. A sharp image is put in the last level, which is still free.
    previous = levels[0 if is_blurred else -1]
    previous[:, :width] = image
    previous[:, width:] = image[:, -1:]
    for level in range(1 if is_blurred else 0, len(levels)):
        kernels.blur(previous, _filter(level), levels[level])
        previous = levels[level]
    return levels


def _filter(level: int) -> Array:
    """One half of the filter that gives this level from the one before, or level 0 from the picture."""
    before = kernels.SIGMA * 2 ** ((level - 1) / kernels.STEPS) if level else params.CAMERA_BLUR
    after = kernels.SIGMA * 2 ** (level / kernels.STEPS)
    return gaussian(after**2 - before**2)

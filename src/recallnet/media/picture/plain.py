"""Pictures of one colour, or of a smooth gradient. They have no detail by which they could be aligned."""

import math

import numpy as np
from PIL import Image

from recallnet._types import Array
from recallnet.media.picture import parameters as params
from recallnet.media.picture.miniature import Miniature


def colour_difference(cue: Miniature, stored: Miniature) -> int:
    """The most by which two pictures' thumbnails differ."""
    pairs = (cue.swatch, stored.swatch), (cue.thumbnail, stored.thumbnail)
    return max(_largest_difference(*pair) for pair in pairs)


def has_mark(cue: Image.Image, stored: Image.Image) -> bool:
    """Whether one of two plain pictures has a mark that is too small for their thumbnails, and the other has not."""
    size = min(cue.size, stored.size, key=math.prod)
    first, second = (np.asarray(pixels.resize(size, Image.Resampling.BILINEAR)) for pixels in (cue, stored))
    return _largest_difference(first, second) > params.SHADING_CHANGE


def _largest_difference(first: Array, second: Array) -> int:
    return int(abs(first.astype(np.int16) - second).max())

"""What a picture has that its copy lacks."""

import numpy as np
from PIL.Image import Image

from recallnet.matching.source import Source
from recallnet.media.picture import parameters as params
from recallnet.media.picture.decode import Bound, decode, is_animated
from recallnet.media.picture.place import Place

# All chosen by hand.
_SLACK = 0.02  # The share by which a placed side may be off.
_SAME = 0.9  # From this share of its sides on, a picture is the whole of another, or as large.
_LOOKED_AT = Bound(side=128)


def surplus(picture: Source, kept: Source, place: Place) -> str:
    """In words, or nothing. `place` is where the picture lies in the one that is kept."""
    own, other = decode(picture, _LOOKED_AT), decode(kept, _LOOKED_AT)
    if is_animated(picture):
        return "it has several frames, and only the first is compared"
    corners = np.array(place.corners)
    if (abs(corners / other.full_size - 0.5) > 0.5 + _SLACK).any():
        return "it shows more"
    sides = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)  # Its own two, in the other's pixels.
    if (own.full_size > sides * (1 + _SLACK) + 1).any():
        return "it is a larger version, at {} x {}".format(*own.full_size)
    if _chroma(own.pixels) >= params.GREY_CHROMA > _chroma(other.pixels):
        return "it is in colour"
    is_as_large = np.prod(own.full_size) >= _SAME**2 * np.prod(other.full_size)
    if is_as_large and len(picture.read()) > len(kept.read()):
        return "it is a larger file of the same size, and may be finer"
    return ""


def _chroma(pixels: Image) -> float:
    """By how much Cb and Cr deviate."""
    return float(np.asarray(pixels.convert("YCbCr"))[..., 1:].std(axis=(0, 1)).max())

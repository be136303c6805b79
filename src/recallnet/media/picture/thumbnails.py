"""Whole pictures, compared by their thumbnails."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from recallnet._types import Array
from recallnet.media.picture import parameters as params

# A gist's bytes are centred on 128, with a standard deviation of 32. So they clip at four deviations, which few reach.
_GIST_MEAN = 128
_GIST_DEVIATION = 32


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to lay a square on itself: mirrored or not, and then turned anticlockwise."""

    mirrored: bool
    quarter_turns: int

    def apply(self, thumbnail: Array) -> Array:
        """The thumbnail, laid this way."""
        return np.rot90(thumbnail[:, ::-1] if self.mirrored else thumbnail, self.quarter_turns)

    @property
    def corners(self) -> Array:
        """The corner to which each is moved. They are numbered clockwise from the top left."""
        mirrored = np.array([1, 0, 3, 2] if self.mirrored else [0, 1, 2, 3])
        turned: Array = (mirrored - self.quarter_turns) % len(mirrored)
        return turned


ORIENTATIONS = [Orientation(mirrored, turns) for mirrored in (False, True) for turns in range(4)]


def gist(thumbnail: Array) -> Array:
    """A tiny image as a row of bytes, with its brightness and contrast taken out.

    The distance between two falls as their correlation rises, as in Torralba, Fergus and Freeman (2008, "80 million
    tiny images").
    """
    values = _shrunk(thumbnail, params.GIST_SIDE).reshape(-1)
    values -= values.mean()
    deviation = np.sqrt(values @ values / len(values)) + 1e-6
    levels: Array = np.rint(_GIST_MEAN + _GIST_DEVIATION * values / deviation)
    return levels.clip(0, 255).astype(np.uint8)


def trimmed(thumbnail: Array, trim: float) -> Array:
    """The thumbnail of the picture with this share cut off each side."""
    if not trim:
        return thumbnail
    box = (trim * params.THUMBNAIL,) * 2 + ((1 - trim) * params.THUMBNAIL,) * 2
    return np.asarray(Image.fromarray(thumbnail).resize(thumbnail.shape, Image.Resampling.BILINEAR, box))


def detail_likeness(first: Array, second: Array) -> float:
    """How well two thumbnails' detail correlates. Smooth shading is left out, since many photographs share it."""
    return max(
        correlation(_laplacian(first, side), _laplacian(second, side)) - handicap
        for side, handicap in params.DETAIL_SCALES
    )


def correlation(first: Array, second: Array) -> float:
    """Pearson's correlation, and 0 if either array is flat."""
    a = first.reshape(-1) - first.mean()
    b = second.reshape(-1) - second.mean()
    return float(a @ b / math.sqrt((a @ a) * (b @ b) + 1e-9))


def _shrunk(thumbnail: Array, side: int) -> Array:
    """The means of square blocks. Summing one axis at a time is the quicker way."""
    step = params.THUMBNAIL // side
    rows = thumbnail.reshape(side, step, params.THUMBNAIL).sum(axis=1, dtype=np.float32)
    sums: Array = rows.reshape(side, side, step).sum(axis=2)
    return sums / step**2


def _laplacian(thumbnail: Array, side: int) -> Array:
    """The detail at one scale, compressed so that no one edge outweighs the rest."""
    small = _shrunk(thumbnail, side)
    detail = 4 * small[1:-1, 1:-1] - small[:-2, 1:-1] - small[2:, 1:-1] - small[1:-1, :-2] - small[1:-1, 2:]
    compressed: Array = detail / np.sqrt(abs(detail) + params.DETAIL_KNEE)
    return compressed

"""What a picture has that its copy lacks.

Sizes prove nothing, since a poor copy may have been enlarged or saved without loss. So the picture is rebuilt from the
one that is kept, at its own full size. It has nothing more only if the two then differ by no more than its own coding
and a resampling would explain.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from recallnet._types import Array
from recallnet.matching.source import Source
from recallnet.media.picture.decode import Bound, decode, opened
from recallnet.media.picture.place import Place

# All were set by hand, on BSDS500's training photographs, so that resized and recompressed copies pass and the
# originals of degraded ones do not. An energy is a mean square of levels.
_SLACK = 0.01  # The share of a side by which a placed edge may be off.
_WHOLE_PIXEL = 0.35  # An edge this near to a whole pixel is taken to lie on it.
_WINDOW = 8
_ROWS_AT_ONCE = 512  # Whole blocks of JPEG.
# The residual that is allowed, overall and in any one window: a multiple of the coding's noise, a share of the energy
# of the steps between pixels, and a least energy.
_OVERALL = 1.35, 0.02, 1.0
_IN_A_WINDOW = 4.0, 0.3, 60.0
_SHRUNK = 1.5  # A picture in another lossy format is allowed JPEG's usual noise, if it is this many times smaller.

_FILM_MARKS = b"ftypmp4", b"ftypisom", b"ftypqt"  # Of the MP4 or MOV file that a motion photo carries.
_EIGHT_BIT_MODES = "1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK"


@dataclass(frozen=True)
class _Facts:
    """What a file holds besides the pixels that are compared, and how it codes those."""

    extra: str  # In words, or nothing.
    is_dated: bool  # Whether its EXIF says when or where it was taken.
    is_lossless: bool
    jpeg: dict[str, Any] | None  # The options that code a picture as it is coded.


def surplus(picture: Source, kept: Source, place: Place) -> str:
    """In words, or nothing. `place` is where the picture lies in the one that is kept."""
    facts = _facts_of(picture)
    if facts.extra:
        return facts.extra
    own, other = (decode(source, Bound()).pixels for source in (picture, kept))
    corners = np.array(place.corners) / other.size
    if (abs(corners - 0.5) > 0.5 + _SLACK).any():
        return "it shows more"
    xs, ys = corners.T
    left, top, right, bottom = edges = np.mean([xs[[0, 3]], ys[[0, 1]], xs[[1, 2]], ys[[2, 3]]], axis=1)
    upright = [(left, top), (right, top), (right, bottom), (left, bottom)]
    if left >= right or top >= bottom or (abs(corners - upright) > _SLACK).any():
        return "it is turned, mirrored or bent"
    box = _snapped(edges, other.size)
    if own.width > box[2] - box[0] + 1 or own.height > box[3] - box[1] + 1:
        return f"it is a larger version, at {own.width} x {own.height}"
    shrinking = (box[2] - box[0]) / own.width
    if facts.is_dated and not _facts_of(kept).is_dated:
        return "it says when or where it was taken"
    coding = facts.jpeg or ({} if shrinking >= _SHRUNK and not facts.is_lossless else None)
    return _unexplained(own, other.resize(own.size, Image.Resampling.LANCZOS, box), coding)


def _facts_of(source: Source) -> _Facts:
    with opened(source) as picture:
        exif = picture.getexif()
        is_dated = ExifTags.Base.DateTimeOriginal in exif.get_ifd(ExifTags.IFD.Exif) or ExifTags.IFD.GPSInfo in exif
        jpeg = None
        if isinstance(picture, JpegImagePlugin.JpegImageFile):
            jpeg = {"qtables": picture.quantization, "subsampling": JpegImagePlugin.get_sampling(picture)}
        return _Facts(_extra(picture, source), is_dated, picture.format in ("PNG", "BMP", "TIFF", "GIF"), jpeg)


def _extra(picture: Image.Image, source: Source) -> str:
    previews = sum("Thumbnail" in one["Attribute"]["MPType"] for one in getattr(picture, "mpinfo", {}).get(0xB002, ()))
    if getattr(picture, "n_frames", 1) - previews > 1:
        return "it has several frames"
    data = source.read()
    if any(data.find(mark, len(mark)) > 0 for mark in _FILM_MARKS):
        return "it holds a film too"
    if picture.mode not in _EIGHT_BIT_MODES or picture.info.get("bit_depth", 8) > 8 or _is_deep_png(data):
        return "it has more than 8 bits a sample"
    if picture.has_transparency_data and picture.convert("RGBA").getchannel("A").getextrema() != (255, 255):
        return "it has transparent parts"
    return ""


def _is_deep_png(data: bytes) -> bool:
    """Pillow opens one in colour as 8 bits. The depth is the 25th byte, by the PNG specification."""
    return data.startswith(b"\x89PNG") and data[24] > 8


def _snapped(edges: Array, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """A box in pixels, from shares of the sides. People crop at whole pixels, and most often not at all."""
    is_whole = (abs(edges - [0, 0, 1, 1]) < _SLACK / 4).all()
    pixels = (np.array([0, 0, 1, 1]) if is_whole else edges.clip(0, 1)) * (size * 2)
    left, top, right, bottom = np.where(abs(pixels - pixels.round()) < _WHOLE_PIXEL, pixels.round(), pixels).tolist()
    return left, top, right, bottom


def _unexplained(own: Image.Image, rebuilt: Image.Image, coding: dict[str, Any] | None) -> str:
    residual, noise, steps = np.concatenate(list(_energies(own, rebuilt, coding)), axis=3)
    is_over = residual.mean(axis=(1, 2)) > _allowed(noise.mean(axis=(1, 2)), steps.mean(axis=(1, 2)), *_OVERALL)
    if is_over[0]:
        return "it has finer detail, or another tone"
    if is_over.any():
        return "it has other colours"
    return "it is altered" if (residual > _allowed(_around(noise), _around(steps), *_IN_A_WINDOW)).any() else ""


def _energies(own: Image.Image, rebuilt: Image.Image, coding: dict[str, Any] | None) -> Iterator[Array]:
    """A strip at a time: the residual, the coding's noise and the steps, in each window of Y, Cb and Cr."""
    for top in range(0, own.height, _ROWS_AT_ONCE):
        box = 0, top, own.width, min(top + _ROWS_AT_ONCE, own.height)
        strip = coded = rebuilt.crop(box)
        if coding is not None:
            strip.save(buffer := io.BytesIO(), "JPEG", **coding)
            coded = Image.open(buffer)
        seen, made, recoded = (np.asarray(one.convert("YCbCr"), np.float32) for one in (own.crop(box), strip, coded))
        steps = sum(np.diff(made, axis=axis, prepend=made.take([0], axis)) ** 2 for axis in (0, 1))
        yield np.array([_in_windows(squares) for squares in ((seen - made) ** 2, (recoded - made) ** 2, steps)])


def _in_windows(squares: Any) -> list[Array]:
    return [np.asarray(Image.fromarray(np.ascontiguousarray(plane)).reduce(_WINDOW)) for plane in squares.T]


def _around(energies: Array) -> Array:
    """The most of each window and its eight neighbours."""
    padded = np.pad(energies, [(0, 0), (1, 1), (1, 1)])
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2)).max(axis=(3, 4)))


def _allowed(noise: Array, steps: Array, times: float, share: float, least: float) -> Array:
    return times * noise + share * steps + least

"""Decode a picture as a person would see it: upright, in 8-bit colour, and on white unless that would hide it."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from recallnet import locks
from recallnet.matching.source import Source
from recallnet.media.picture import mending
from recallnet.media.picture.levels import Levels

#: Larger pictures are refused. Pillow's own limit, against decompression bombs, is 179 megapixels.
MOST_PIXELS = 175_000_000

Size = tuple[int, int]

# A picture that takes over 128 MiB is decoded while no other such is, and shrunk in strips.
_LARGE_PIXELS = 2**25
_PIXELS_AT_ONCE = 2**20  # Of a strip, and of the sample from which deep pictures get their levels.
# A number of pixels may be missed by this factor either way. A JPEG, which decodes at a half, a quarter or an eighth,
# then seldom needs resizing as well.
_SLACK = 1.5
_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF"]
_ORIENTATION, _PHOTOMETRIC, _WHITE_IS_ZERO = 0x0112, 0x0106, 0  # From the TIFF 6.0 specification.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = 5, 6, 7, 8
_NEARLY_WHITE = 224  # Chosen by hand. Icons for dark screens are mostly drawn in #eee or lighter.
_CHANNELS = 3, 4  # Of RGB and RGBA.

_decoding_large = locks.new_lock()


class Picture(NamedTuple):
    """A picture as a person sees it."""

    pixels: Image.Image  # In RGB, and perhaps reduced.
    full_size: Size  # The width and height before any reduction.


@dataclass(frozen=True)
class Bound:
    """How large a decoded picture may be: by its longer side, or roughly by its number of pixels."""

    side: int | None = None
    pixels: int | None = None

    def longest(self, size: Size, slack: float = 1) -> int:
        """The longer side to which a picture of this size is reduced, if it may have `slack` times the pixels."""
        scale = math.sqrt(slack * self.pixels / max(math.prod(size), 1)) if self.pixels else 1
        return min(max(size), self.side or max(size), math.ceil(max(size) * scale))


def decode(source: Source, bound: Bound) -> Picture:
    """The picture in a file.

    An animation or a document gives its first frame. Whatever the decoder raises becomes a ValueError.
    """
    file = source.open()  # Outside the `try`, since a file that cannot be opened is not broken.
    try:
        return _decode(file, bound)
    except ImportError:
        raise
    except Image.DecompressionBombError:
        raise ValueError(f"it is past the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except MemoryError:
        raise ValueError("there is not enough memory to decode it") from None
    except UnidentifiedImageError:
        cause = "it starts like a picture, but its header is broken"
    except Exception as error:
        cause = f"the picture is broken ({error})"
    data = mending.mended(source.read())
    try:
        if data is not None:
            return _decode(io.BytesIO(data), bound, is_mended=True)
    except Exception:
        raise ValueError(cause) from None
    raise ValueError(cause)


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """A file as Pillow has it, not yet decoded."""
    with source.open() as file, _open(file) as picture:
        yield picture


def as_seen(picture: Image.Image, bound: Bound, full: Size | None = None) -> Picture:
    """An RGB copy within a bound. `full` is the picture's size, if its decoder has reduced it already."""
    width, height = full or picture.size
    picture.load()
    orientation = _orientation(picture)
    flatten = _flattener(picture)
    side = bound.longest(picture.size)
    if side < max(picture.size) and picture.width * picture.height > _LARGE_PIXELS:
        seen = _reduced(picture, max(1, max(picture.size) // (2 * side)), flatten)
    else:
        seen = flatten(picture)
    seen = _shrunk(seen, bound)
    if orientation in _TURNS:
        seen = seen.transpose(_TURNS[orientation])
    seen = seen.convert("RGB")
    seen.info = {}  # Its EXIF would turn it again.
    return Picture(seen, (height, width) if orientation in _SIDEWAYS else (width, height))


def reduced(picture: Picture, pixels: int) -> Picture:
    """The picture with about this many pixels at most."""
    return Picture(_shrunk(picture.pixels, Bound(pixels=pixels)), picture.full_size)


def from_array(array: Any) -> Image.Image:
    """Bytes as they are, and other numbers stretched over their range. Unknown values become the mean."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 3 and array.shape[0] in _CHANNELS and array.shape[2] > max(_CHANNELS):
        array = array.transpose(1, 2, 0)  # Channels first, as PyTorch has them.
    has_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS)
    if not has_shape or not array.size or array.dtype.kind not in "biuf":
        raise ValueError(f"a {array.dtype} array of shape {array.shape} is not a picture")
    if array.dtype != np.uint8 or np.ma.is_masked(array):
        step = _sampling_step(array.size)
        array = Levels.of(array[::step, ::step]).apply(array)
    return Image.fromarray(np.ascontiguousarray(array))


def _decode(file: BinaryIO, bound: Bound, *, is_mended: bool = False) -> Picture:
    with file, _open(file) as picture:
        full = picture.size
        if math.prod(full) > MOST_PIXELS:
            raise Image.DecompressionBombError
        picture.draft(None, _fitted(full, bound.longest(full, 1 / _SLACK)))
        with _decoding_large if math.prod(full) > _LARGE_PIXELS else nullcontext():
            try:
                picture.load()
                if is_mended and mending.lacks_rows(picture, full[1]):
                    raise EOFError
                return as_seen(picture, bound, full)
            finally:
                picture.close()  # Frees the pixels before the next large picture has its turn.


def _open(file: Any) -> Image.Image:
    is_heif = file.read(8)[4:] == b"ftyp"  # AVIF is one too, but Pillow reads that itself.
    file.seek(0)
    with _quietly():
        try:
            return Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            if not is_heif:
                raise
        try:
            import pillow_heif
        except ImportError:
            raise ImportError("HEIC pictures need the media extra: install recallnet[media]") from None
        pillow_heif.register_heif_opener()
        return Image.open(file, formats=["HEIF"])


@contextmanager
def _quietly() -> Iterator[None]:
    """Pillow warns of sizes that we allow, and of odd EXIF. It also imports its plug-ins as it goes."""
    with locks.importing, warnings.catch_warnings(action="ignore"):
        yield


def _orientation(picture: Image.Image) -> Any:
    """EXIF's orientation, or None where there is none that can be read. A viewer shows the pixels all the same."""
    try:
        with _quietly():
            return int(picture.getexif()[_ORIENTATION])
    except Exception:
        return None


def _flattener(picture: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """A function that turns the picture, or any part of it, into grey or RGB with no transparency."""
    if not picture.mode.startswith(("I", "F")):
        return partial(_on_ground, "black" if _vanishes_on_white(picture) else "white")
    levels = Levels.of(np.asarray(_sample(picture)))
    # Pillow inverts such a TIFF only up to 8 bits.
    is_negative = getattr(picture, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
    transparent = picture.info.get("transparency")

    def flatten(part: Image.Image) -> Image.Image:
        values = np.asarray(part)
        grey = 255 - levels.apply(values) if is_negative else levels.apply(values)
        if transparent is not None:
            grey[values == transparent] = 255
        return Image.fromarray(grey)

    return flatten


def _sample(picture: Image.Image) -> Image.Image:
    step = _sampling_step(picture.width * picture.height)
    return picture.resize((-(-picture.width // step), -(-picture.height // step)), Image.Resampling.NEAREST)


def _vanishes_on_white(picture: Image.Image) -> bool:
    """Whether it shows something, and all of that is nearly white, as an icon for a dark screen is."""
    if not picture.has_transparency_data:
        return False
    pixels = np.asarray(_sample(picture).convert("RGBA"))
    shown = pixels[pixels[..., 3] > 0, :3]
    return bool(len(shown) and shown.min() >= _NEARLY_WHITE)


def _on_ground(colour: str, picture: Image.Image) -> Image.Image:
    if picture.has_transparency_data:
        ground = Image.new("RGBA", picture.size, colour)
        return Image.alpha_composite(ground, picture.convert("RGBA")).convert("RGB")
    return picture if picture.mode in ("RGB", "L") else picture.convert("RGB")


def _reduced(picture: Image.Image, factor: int, flatten: Callable[[Image.Image], Image.Image]) -> Image.Image:
    """The picture shrunk a strip at a time, so that it is never copied whole."""
    small = Image.new("RGB", (-(-picture.width // factor), -(-picture.height // factor)))
    rows = factor * max(1, _PIXELS_AT_ONCE // (factor * picture.width))
    for top in range(0, picture.height, rows):
        strip = picture.crop((0, top, picture.width, min(top + rows, picture.height)))
        small.paste(flatten(strip).reduce(factor), (0, top // factor))
    return small


def _shrunk(picture: Image.Image, bound: Bound) -> Image.Image:
    if bound.longest(picture.size, _SLACK) == max(picture.size):
        return picture
    return picture.resize(_fitted(picture.size, bound.longest(picture.size)), Image.Resampling.BICUBIC, reducing_gap=1)


def _sampling_step(pixels: int) -> int:
    return 1 + math.isqrt(pixels // _PIXELS_AT_ONCE)


def _fitted(size: Size, side: int) -> Size:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

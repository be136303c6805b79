"""Decode a picture as a person would see it: upright, in 8-bit colour, on white."""

import io
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MOST_PIXELS = 175_000_000

_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF"]
_opening = threading.Lock()


def decode(
    source: Path | bytes, *, heif: bool = False, side: int | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """The picture, no larger than `side` if that is given, and its full width and height.

    An animation or a document gives its first frame.
    """
    if heif:
        try:
            import pillow_heif
        except ImportError:
            raise ImportError("HEIC pictures need the media extra: install recallnet[media]") from None
        pillow_heif.register_heif_opener()
    try:
        with _opening, warnings.catch_warnings(action="ignore"):  # Pillow warns of sizes that we allow.
            picture = Image.open(
                source if isinstance(source, Path) else io.BytesIO(source),
                formats=["HEIF"] if heif else _FORMATS,
            )
        with picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            full = picture.size
            if side:
                picture.draft(None, _fitted(full, side))
            picture.load()
            return as_seen(picture, side, full)
    except Image.DecompressionBombError:
        raise ValueError(f"it is past the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ValueError("it starts like a picture, but its header is broken") from None
    except (OSError, SyntaxError, EOFError, RuntimeError) as error:
        raise ValueError(f"the picture is broken ({error})") from None


def as_seen(
    picture: Image.Image, side: int | None = None, full: tuple[int, int] | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """An RGB copy, no larger than `side`, and the size before any reduction."""
    width, height = full or picture.size
    turned = picture.getexif().get(0x0112) in (5, 6, 7, 8)
    seen = picture
    if seen.mode.startswith(("I", "F")):
        values = np.asarray(seen)
        seen = from_array(values)
        seen.info = picture.info | {"exif": picture.getexif().tobytes()}
        if (key := seen.info.pop("transparency", None)) is not None:
            seen.putalpha(Image.fromarray(values != key).convert("L"))
    if seen.has_transparency_data:
        seen = seen.convert("RGBA")
    elif seen.mode not in ("RGB", "L"):
        seen = seen.convert("RGB")
    if side and max(seen.size) > side:
        seen = seen.resize(_fitted(seen.size, side), Image.Resampling.BICUBIC, reducing_gap=2)
    seen = ImageOps.exif_transpose(seen)
    if seen.mode == "RGBA":
        seen = Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen)
    return seen.convert("RGB"), (height, width) if turned else (width, height)


def from_array(array: Any) -> Image.Image:
    """Bytes as they are, and other numbers stretched over their range. Unknown values become the mean."""
    array = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if array.ndim == 3 and array.shape[0] in (3, 4) and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    if (
        not array.size
        or array.dtype.kind not in "biuf"
        or array.shape[2:] not in ((), (3,), (4,))
        or array.ndim < 2
    ):
        raise ValueError(f"a {array.dtype} array of shape {array.shape} is not a picture")
    if array.dtype != np.uint8 or np.ma.is_masked(array):
        values = np.ma.masked_invalid(np.ma.asarray(array, np.float32))
        low, high = (min(0.0, float(values.min())), float(values.max())) if values.count() else (0, 0)
        top = next((top for top in (1, 255, 65535) if low == 0 and top / 8 < high <= top), high)
        filled = values.filled(values.mean() if values.count() else 0)
        array = np.rint((filled - low) * (255 / ((top - low) or 1))).astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(array))


def _fitted(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

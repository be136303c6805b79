"""Pictures that fade into one another, as a GIF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from recallnet.media.file import File
from recallnet.plots.levels import as_image, levels, rgb

MOST_FRAMES = 500
_SIDE, _FADE = 280, 4


def picture_of(value: Any, shape: tuple[int, ...] | None) -> Image.Image:
    """A stored photograph, or a pattern read in this shape, as a picture."""
    if isinstance(value, File):
        return value.picture(_SIDE)
    if not isinstance(value, np.ndarray) or (image := as_image(value.reshape(shape or value.shape))) is None:
        raise ValueError("this net does not hold images")
    return Image.fromarray(np.rint(255 * rgb(levels(image))).astype(np.uint8))


def drift(pictures: Sequence[Image.Image], path: Path, *, strength: float) -> None:
    if not 0 <= strength <= 1:
        raise ValueError(f"strength is {strength}; it must be from 0 to 1")
    sized = [
        ImageOps.pad(
            p, (_SIDE, _SIDE), Image.Resampling.NEAREST if max(p.size) < _SIDE else Image.Resampling.LANCZOS
        )
        for p in pictures
    ]
    faint = [picture.point(lambda level: round(level * strength)) for picture in sized]
    frames = [
        Image.blend(a, b, step / _FADE)
        for a, b in zip(faint, faint[1:] + faint[:1], strict=True)
        for step in range(_FADE)
    ]
    durations = [400, *[60] * (_FADE - 1)] * len(faint)
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)

"""Patterns as levels and colours, ready to draw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_image(pattern: NDArray[Any]) -> NDArray[Any] | None:
    """A pattern as (rows, columns) or (rows, columns, 3), or None if it is no image."""
    pattern = np.squeeze(pattern)
    if pattern.ndim == 3 and pattern.shape[0] <= 4 < pattern.shape[2]:
        pattern = np.moveaxis(pattern, 0, 2)
    if pattern.ndim == 3 and pattern.shape[2] in (3, 4):
        return pattern[..., :3]
    return pattern if pattern.ndim == 2 and min(pattern.shape) > 4 else None


def levels(pattern: NDArray[Any]) -> NDArray[np.float64]:
    """Values from 0 to 1: bytes on their usual scale, and the rest on their own. Unknown values are NaN."""
    values: NDArray[Any] = np.ma.filled(
        np.ma.asarray(abs(pattern) if pattern.dtype.kind == "c" else pattern, float), np.nan
    )
    known = values[np.isfinite(values)]
    low, high = known.min(initial=0), known.max(initial=0)
    scaled: NDArray[np.float64] = (values - low) / (
        255 if pattern.dtype == np.uint8 and high > 16 else high - low or 1
    )
    return scaled


def rgb(image: NDArray[np.float64]) -> NDArray[np.float64]:
    """Levels as colours, with the unknown in blue."""
    colours = np.stack([image] * 3, axis=2) if image.ndim == 2 else image.copy()
    colours[np.isnan(colours).any(axis=2)] = (0.55, 0.7, 0.9)
    return colours

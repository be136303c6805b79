"""Many patterns in one picture."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from recallnet.plots.figures import bare, caption, figure
from recallnet.plots.levels import pictures


def show(axes: Axes, colours: NDArray[Any]) -> None:
    axes.imshow(colours, interpolation="nearest")
    bare(axes)


def sheet(
    patterns: NDArray[Any], captions: Sequence[str] = (), *, title: str = "", signed: bool = False
) -> Figure:
    """A grid of patterns on one scale. `signed` ones, such as weights, each have their own, with 0 in grey."""
    if signed:
        peaks = abs(patterns).reshape(len(patterns), -1).max(axis=1).clip(1e-30)
        patterns = (patterns.T / peaks).T
    tiles = pictures(patterns, (-1, 1) if signed else None)
    columns = min(len(tiles), 13 if captions else max(8, math.isqrt(2 * len(tiles))))
    rows, (height, width) = -(-len(tiles) // columns), tiles.shape[1:3]
    gap = max(1, round(width / 12))
    above = gap + (max(1, round(0.3 * width)) if captions else 0)
    grid = np.ones((rows * columns, height + above, width + gap, 3))
    grid[: len(tiles), above:, :width] = tiles
    joined = (
        grid.reshape(rows, columns, *grid.shape[1:]).swapaxes(1, 2).reshape(rows * (height + above), -1, 3)
    )
    inches = min(9, 0.8 * columns + 0.4)
    picture = figure(inches, min(20, inches * len(joined) / joined.shape[1] + 0.1 + 0.3 * bool(title)))
    axes = picture.subplots()
    axes.imshow(joined, interpolation="nearest")
    axes.set_axis_off()
    caption(axes, title)
    for i, text in enumerate(captions):
        x, y = i % columns * (width + gap) + width / 2 - 0.5, i // columns * (height + above) + above - 0.7
        axes.text(x, y, text, ha="center", va="bottom", fontsize=8, parse_math=False)
    return picture

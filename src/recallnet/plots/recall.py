"""A recall, explained: the cue, what was trusted, and what it brought back."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from recallnet.plots.figures import ACCENT, BAD, GOOD, bare, caption, figure
from recallnet.plots.levels import as_image, levels, rgb

MOST_ROWS = 12


def explain(results: Sequence[Any]) -> Figure:
    """A row for each net of each `Found`, up to MOST_ROWS."""
    rows = [(found, net) for found in results for net in found.fits or list(found.cue)[:1] or [""]][
        :MOST_ROWS
    ]
    picture = figure(8.4, 2.9 * len(rows))
    for (found, net), panels in zip(rows, picture.subplots(len(rows), 3, squeeze=False), strict=True):
        cue, stored, fit = found.cue.get(net), (found.best_item or {}).get(net), found.fits.get(net)
        if isinstance(cue, np.ndarray) and isinstance(stored, np.ndarray) and cue.size == stored.size:
            cue = cue.reshape(stored.shape)
        _show(panels[0], cue)
        _show(panels[1], cue if fit else None, trusted=fit and fit.trusted)
        _show(panels[2], stored)
        caption(panels[0], f"cue: {net}")
        caption(panels[1], str(fit).replace("; ", "\n") if fit else "")
        caption(panels[2], found.verdict.replace(" (", "\n("), GOOD if found else BAD)
    return picture


def marked(image: NDArray[np.float64], trusted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Levels as colours, tinted red where they were not trusted."""
    colours, doubted = rgb(image), ~trusted.reshape(*image.shape[:2], -1).all(axis=2)
    colours[doubted] = 0.4 * colours[doubted] + 0.6 * np.array([0.9, 0.2, 0.15])
    return colours


def _show(axes: Axes, value: Any, trusted: NDArray[np.bool_] | None = None) -> None:
    bare(axes)
    if not isinstance(value, np.ndarray) or not value.ndim:
        text = "" if value is None else textwrap.fill(str(value)[:300], 30)
        axes.text(0.5, 0.5, text, ha="center", va="center", parse_math=False)
    elif (image := as_image(value)) is not None:
        mask = None if trusted is None else as_image(trusted)
        axes.imshow(
            rgb(levels(image)) if mask is None else marked(levels(image), mask), interpolation="nearest"
        )
    else:
        series = levels(value).reshape(-1)
        axes.plot(series, color=ACCENT, linewidth=0.8)
        if trusted is not None:
            doubted = np.flatnonzero(~trusted.reshape(-1))
            axes.plot(doubted, series[doubted], ".", color=BAD, markersize=3)

"""A recall as a figure: the cue, what was matched, and what it brought back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recallnet.errors import UnreachableError
from recallnet.media.cue import Cue
from recallnet.media.file import File
from recallnet.plots.figures import BAD, CAUTION, GOOD, bare, caption, figure, write

_MOST_ROWS = 12
_WIDTH, _ROW_HEIGHT = 9, 2.7  # In inches.


def explain(results: Sequence[Any]) -> Figure:
    """A row of three panels for each net of each `Found`, for as many as fit."""
    rows = [(found, net) for found in results for net in _nets_shown(found)][:_MOST_ROWS]
    picture = figure(_WIDTH, _ROW_HEIGHT * len(rows))
    for (found, net), panels in zip(rows, picture.subplots(len(rows), 3, squeeze=False), strict=True):
        _draw_row(found, net, *panels)
    return picture


def _nets_shown(found: Any) -> list[str]:
    return list(found.fits) or list(found.cue)[:1] or [""]


def _draw_row(found: Any, net: str, left: Axes, middle: Axes, right: Axes) -> None:
    """A pattern's fit is marked on the cue, and any other fit on the stored value."""
    item = found.best_item or {}
    cue = found.cue.get(net)
    stored = item.get(net)
    fit = found.fits.get(net)
    if isinstance(stored, np.ndarray):
        if isinstance(cue, np.ndarray) and cue.size == stored.size:
            cue = cue.reshape(stored.shape)
        _draw(middle, cue if fit and isinstance(cue, np.ndarray) else None, fit)
        _draw(right, stored)
    else:
        fit = fit if found else None
        _draw(middle, stored if found else None, fit)
        _draw(right, _names(item) if found else None)
    _draw(left, None if found.error else cue)
    caption(left, f"cue: {cue.name if isinstance(cue, Path | File) else net}")
    caption(middle, str(fit).replace("; ", "\n") if fit else "")
    verdict = [found.verdict.replace(" (", "\n("), found.other_matches]
    colour = {None: BAD, "altered": CAUTION, "unchecked": CAUTION}.get(found.relation, GOOD)
    caption(right, "\n".join(filter(None, verdict)), colour)


def _names(item: Mapping[str, Any]) -> str:
    named = {net: value for net, value in item.items() if not isinstance(value, np.ndarray)}
    return "\n".join(f"{net}: {getattr(value, 'name', value)!s:.60}" for net, value in named.items())


def _draw(axes: Axes, value: Any, fit: Any = None) -> None:
    """Have its medium draw a value. One that has none is written out."""
    bare(axes)
    if value is None:
        axes.axis("off")
        return
    cue = Cue(value)
    try:
        if drawing := cue.for_drawing():
            medium, decoded = drawing
            medium.draw(axes, decoded, fit)
        else:
            write(axes, str(cue.file or value))
    except UnreachableError as error:
        write(axes, str(error))

"""Figures. Matplotlib loads only when one is drawn, and pyplot never."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Drawn:
    """A result that a notebook shows as its `plot()`."""

    def plot(self) -> Figure:
        raise NotImplementedError

    def _repr_png_(self) -> bytes:
        from recallnet.plots.figures import png

        return png(self.plot())

"""Learning curves."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from recallnet.plots.figures import ACCENT, caption, figure, open_frame


def curves(history: Mapping[str, Sequence[float]]) -> Figure:
    shown = {name: values for name, values in history.items() if len(values)} or history
    picture = figure(min(11, 1.5 + 3 * len(shown)), 3)
    for axes, (name, values) in zip(
        picture.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True
    ):
        axes.plot(range(1, len(values) + 1), values, ".-" if len(values) < 60 else "-", color=ACCENT)
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        caption(axes, name.replace("_", " "))
        open_frame(axes)
    return picture

"""The main job in one run: learn the sample images, recall them from damaged cues, turn down unseen ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from recallnet import damage, datasets
from recallnet.memory.found import Found
from recallnet.memory.memory import Memory
from recallnet.plots.figures import BAD, GOOD, MUTED
from recallnet.plots.levels import levels, rgb
from recallnet.plots.recall import marked

_CUES = 50
_TITLES = {
    "half": "half\nblank",
    "patch": "a patch",
    "drop": "80%\nzeroed",
    "specks": "50% salt\nand pepper",
    "contrast": "contrast\n0.1",
    "negative": "negative",
    "shift": "shifted",
    "mixture": "noise, specks\nand a hole",
}
_ROWS = ("cue", "distrusted\n(red)", "recalled", "original", "plain nearest\nneighbour")


@dataclass(frozen=True, eq=False)
class Example:
    title: str
    found: Found
    original: NDArray[np.uint8]
    nearest: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Demo:
    summary: dict[str, Any]
    examples: list[Example]

    def plot(self) -> Figure:
        side, pitch = 28, 32
        canvas = np.ones((len(_ROWS) * pitch, len(self.examples) * pitch, 3))
        picture = Figure((1.1 + 1.02 * len(self.examples), 5.75), dpi=110, facecolor="white")
        axes = picture.add_axes((0.095, 0.01, 0.9, 0.9))
        for column, example in enumerate(self.examples):
            found, x = example.found, column * pitch + side / 2 - 0.5
            cue = levels(found.cue["image"])
            tiles = [rgb(cue), marked(cue, found.fit.trusted) if found else None]
            tiles += [None if found.item is None else rgb(levels(found.item["image"]))]
            tiles += [rgb(levels(example.original)), rgb(levels(example.nearest))]
            for row, tile in enumerate(tiles):
                if tile is not None:
                    canvas[row * pitch : row * pitch + side, column * pitch : column * pitch + side] = tile
            axes.text(x, -3, example.title, ha="center", va="bottom", fontsize=9)
            if not found:
                axes.text(
                    x,
                    2 * pitch + side / 2,
                    "never\nseen",
                    ha="center",
                    va="center",
                    color=GOOD,
                    weight="bold",
                )
            if not np.array_equal(example.nearest, example.original):
                axes.text(
                    x,
                    4 * pitch + side - 3,
                    "wrong",
                    ha="center",
                    va="center",
                    color="white",
                    fontsize=8,
                    bbox={"facecolor": BAD, "linewidth": 0, "pad": 1.5},
                )
        for row, title in enumerate(_ROWS):
            axes.text(-4, row * pitch + side / 2, title, ha="right", va="center", fontsize=9, color=MUTED)
        axes.imshow(canvas, interpolation="nearest")
        axes.axis("off")
        return picture


def demo(*, seed: int = 0, progress: Callable[[Any], Iterable[Any]] = iter) -> Demo:
    data, rng = datasets.fashion_sample(), np.random.default_rng(seed)
    rows, examples, strangers = [], [], []
    with Memory() as memory:
        for image, label in zip(data.images, data.labels, strict=True):
            memory.learn({"image": image, "label": datasets.FASHION_CLASSES[label]})
        exact = (memory.fire_many(memory)["image"] == data.images).all(axis=(1, 2)).sum()
        for kind in progress(_TITLES):
            truth = rng.choice(len(data.images), _CUES, replace=False)
            originals = np.concatenate([data.images[truth], rng.permutation(data.test_images)[:_CUES]])
            cues = damage.spoil(originals, kind, seed=rng)
            found, nearest = memory.recall_many({"image": cues}), memory.nearest("image", cues)[0][:, 0]
            recalled = [f.trigger == t for f, t in zip(found, truth, strict=False)]
            rows.append(
                {
                    "damage": kind,
                    "recalled": float(np.mean(recalled)),
                    "nearest_neighbour": float(np.mean(nearest[:_CUES] == truth)),
                    "unseen_accepted": float(np.mean([bool(f) for f in found[_CUES:]])),
                }
            )
            examples.append(Example(_TITLES[kind], found[0], originals[0], data.images[nearest[0]]))
            strangers.append(
                Example("never\nlearned", found[_CUES], originals[_CUES], data.images[nearest[_CUES]])
            )
    summary = {"learned": len(data.images), "fired_exactly": int(exact), "cues": _CUES, "results": rows}
    return Demo(summary, examples + strangers[:2])

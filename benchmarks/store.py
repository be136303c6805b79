"""A store's size on disk and in RAM, and what a learn costs the next recall."""

import tempfile
import tracemalloc
from pathlib import Path

from common import header, images, row, seconds

import recallnet as rn


def main():
    stored, unseen = images("mnist")
    header("Measure", "Value")
    with tempfile.TemporaryDirectory(dir=".") as name:
        path, cue = Path(name) / "store.mem", rn.damage.spoil(stored[:1], "half")[0]
        with rn.Memory(path) as memory:
            for image in stored:
                memory.learn({"image": image})
            memory.recall({"image": cue}), memory.nearest("image", cue)  # Load the kernels.
        row("File after 60,000 single learns, over its contents", path.stat().st_size / stored.nbytes)
        with rn.Memory(path) as memory:
            tracemalloc.start()
            memory.recall({"image": cue}), memory.nearest("image", cue)
            row(
                "RAM after recall and nearest, over the contents",
                tracemalloc.get_traced_memory()[0] / stored.nbytes,
            )
            tracemalloc.stop()
            fresh = iter(unseen)
            steps = (lambda: memory.learn({"image": next(fresh)})), (lambda: memory.recall({"image": cue}))
            row("A learn and a recall, apart, ms", 1e3 * sum(seconds(step, 200) for step in steps))
            row("A learn, then a recall, ms", 1e3 * seconds(lambda: [step() for step in steps], 200))


if __name__ == "__main__":
    main()

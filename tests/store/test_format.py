"""A store of each released format must open, whole, in every later release."""

import shutil
from pathlib import Path

import numpy as np

import recallnet as rn


def test_format_1():
    shutil.copyfile(Path(__file__).with_name("format-1.mem"), "a.mem")
    with rn.Memory("a.mem", create=False) as memory:
        assert (memory.verify(), list(memory)) == (5, [0, 2, 3, 4, 5])
        fired = memory.fire_many([0, 2, 3])
        assert np.array_equal(fired["image"], np.arange(48, dtype=np.uint8).reshape(4, 3, 4)[[0, 2, 3]])
        assert (fired["weight"].tolist(), fired["note"]) == (
            [0.5, 2.5, 3.5],
            [None, "linked later \u72ac", None],
        )
        files = memory.fire(4)
        assert (files["text"].name, files["text"].data) == (
            "rex.txt",
            b"Rex likes long walks by the river.\n",
        )
        assert memory.fire(5)["file"].data == bytes(range(256))
        assert memory.recall("likes lnog walks by the river").trigger == 4
        assert memory.recall(files["photo"].picture().crop((10, 10, 100, 100))).trigger == 4
        assert memory.recall({"sound": files["sound"].sound().samples[500:]}).trigger == 4
        assert memory.learn({"weight": 1.0}) == 7

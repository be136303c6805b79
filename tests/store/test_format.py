"""A store of each released format must open, whole, in every later release."""

import shutil
import tempfile
from pathlib import Path

import made
import numpy as np
import pytest

import recallnet as rn

FORMAT_1 = Path(__file__).with_name("format-1.mem")


def test_format_1():
    shutil.copyfile(FORMAT_1, "a.mem")
    check_format_1()


def check_format_1():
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


def test_format_1_is_left_alone_until_it_needs_an_index():
    shutil.copyfile(FORMAT_1, "a.mem")
    with rn.Memory("a.mem") as memory, rn.Memory("a.mem") as other:
        photo = other.fire(4)["photo"]
        assert (memory.verify(), memory.format, photo.paths, photo.in_place) == (5, 1, (), False)
        assert Path("a.mem").read_bytes() == FORMAT_1.read_bytes()
        assert (memory.recall(photo.picture().crop((10, 10, 100, 100))).trigger, other.format) == (4, 2)
        assert other.learn_files(photo.save()).known == [(Path(photo.name), 4)]


@pytest.mark.parametrize("step", ["catalogue", "index_file"])
def test_a_migration_that_is_killed_is_taken_up_again(step):
    shutil.copyfile(FORMAT_1, "a.mem")
    script = f"""
        import os, recallnet as rn
        from recallnet.memory import indexing
        step = indexing.{step}
        indexing.{step} = lambda *arguments: step(*arguments) or os._exit(0)
        rn.Memory("a.mem").recall("likes long walks by the river")
        raise SystemExit("it was not stopped")
    """
    made.python(script)
    assert rn.Memory("a.mem").format == (1 if step == "catalogue" else 2)
    check_format_1()


def test_format_1_is_searched_where_it_cannot_be_written():
    script = """
        import os, shutil, sys, recallnet as rn

        def recalled(path):
            with rn.Memory(path, create=False) as memory:
                photo = memory.fire(4)["photo"]
                cues = photo, photo.picture().crop((10, 10, 100, 100)), "likes lnog walks by the river"
                return *(memory.recall(cue).trigger for cue in cues), memory.format

        print(*recalled(shutil.copy(sys.argv[1], "warm.mem")))  # Loads all that is needed, which another user may not.
        if not os.getuid():
            os.setuid(65534)
        print(*recalled(sys.argv[1]))
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(FORMAT_1, folder))
        path.chmod(0o644)
        Path(folder).chmod(0o555)
        assert made.python(script, path).splitlines() == ["4 4 4 2", "4 4 4 1"]
        assert path.read_bytes() == FORMAT_1.read_bytes()

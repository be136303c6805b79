"""Durable learning beside sqlite-vec and LanceDB, sizes on disk and in RAM, and the command's start."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from statistics import median

import apsw
import lancedb
import numpy as np
import pyarrow as pa
import sqlite_vec
from common import header, images, once, row, seconds

import recallnet as rn

SINGLES = 500


def ours(folder):
    memory = rn.Memory(folder / "store.mem")
    return lambda rows: (
        memory.learn_many({"image": rows}) if len(rows) > 1 else memory.learn({"image": rows[0]})
    )


def with_sqlite_vec(folder):
    connection = apsw.Connection(str(folder / "store.db"))
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    connection.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").fetchall()
    connection.execute("CREATE VIRTUAL TABLE items USING vec0(image int8[784])")

    def learn(rows):
        with connection:
            connection.executemany("INSERT INTO items(image) VALUES (vec_int8(?))", ((r.data,) for r in rows))

    return learn


def with_lancedb(folder):
    """LanceDB does not flush what it writes, so each new file and its folder are flushed for it."""
    table = lancedb.connect(folder).create_table(
        "items", schema=pa.schema({"image": pa.list_(pa.uint8(), 784)})
    )
    flushed = set()

    def learn(rows):
        table.add(pa.table({"image": pa.FixedSizeListArray.from_arrays(rows.reshape(-1), 784)}))
        for place, _, names in os.walk(folder):
            new = {f"{place}/{name}" for name in names} - flushed
            flushed.update(new)
            for path in [*new, place] if new else []:
                os.fsync(handle := os.open(path, os.O_RDONLY))
                os.close(handle)

    return learn


def plain_file(folder):
    """The bound: write the bytes once, over space that the file already has if they are few, and flush."""
    handle = os.open(folder / "raw", os.O_CREAT | os.O_WRONLY)
    return lambda rows: (os.pwrite(handle, rows.data, 0), os.fdatasync(handle))


def learning(opener, rows):
    with tempfile.TemporaryDirectory(dir=".") as name:
        learn = opener(Path(name))
        bulk = once(lambda: learn(rows))
        return 1e3 * bulk, 1e3 * once(lambda: [learn(rows[i : i + 1]) for i in range(SINGLES)]) / SINGLES


def main():
    stored, unseen = images("mnist")
    header("60,000 MNIST images", "In bulk, ms", "Then one more, ms")
    for name, opener in (
        ("recallnet", ours),
        ("sqlite-vec", with_sqlite_vec),
        ("LanceDB", with_lancedb),
        ("a plain file", plain_file),
    ):
        row(
            name,
            *map(median, zip(*(learning(opener, stored.reshape(-1, 784)) for _ in range(3)), strict=True)),
        )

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
            row("A fire, ms", 1e3 * seconds(lambda: memory.fire(12345), 200))
        np.save(Path(name) / "cue.npy", cue)
        for words in ["--help"], ["recall", path, Path(name) / "cue.npy"]:
            command = [sys.executable, "-m", "recallnet", *words]
            row(
                f"`recallnet {words[0]}`, s",
                seconds(lambda c=command: subprocess.run(c, capture_output=True, check=True)),
            )


if __name__ == "__main__":
    main()

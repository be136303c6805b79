"""What the file is, and what becomes of it when it is misused or damaged."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import recallnet as rn
from recallnet.store import store


@pytest.fixture
def patterns(rng):
    patterns = rng.integers(0, 256, (400, 784), np.uint8)
    with rn.Memory("a.mem") as memory:
        memory.learn_many({"x": patterns, "name": [f"item {i}" for i in range(400)]})
        memory.forget(7)
    return patterns


def test_only_the_owner_can_read_any_file(memory):
    memory.learn({"x": 1})
    memory.backup("copy.mem")
    assert {path.name: path.stat().st_mode & 0o777 for path in Path().iterdir()} == dict.fromkeys(
        ["test.mem", "test.mem-wal", "test.mem-shm", "copy.mem"], 0o600
    )


def test_single_learns_keep_the_file_near_its_contents(rng):
    patterns = rng.integers(0, 256, (5000, 784), np.uint8)
    rn.Memory("a.mem").close()
    empty = Path("a.mem").stat().st_size
    for part in np.array_split(patterns, 50):
        with rn.Memory("a.mem") as memory:
            for pattern in part:
                memory.learn({"x": pattern})
    assert Path("a.mem").stat().st_size - empty < 1.08 * patterns.nbytes


def test_a_newer_format_is_refused_and_left_alone(patterns):
    with closing(sqlite3.connect("a.mem")) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = Path("a.mem").read_bytes()
    with pytest.raises(rn.NewerStoreError, match="version 3"):
        rn.Memory("a.mem")
    assert Path("a.mem").read_bytes() == before


def test_other_files_are_refused_and_left_alone():
    with closing(sqlite3.connect("other.db")) as connection:
        connection.execute("CREATE TABLE t (x)")
    Path("text").write_text("hello\n" * 500)
    Path("empty").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for path in before:
        with pytest.raises(rn.DamagedStoreError, match="not a recallnet store"):
            rn.Memory(path)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("length", [10, 100, 16384, 100_000, -16384, -5000, -1])
def test_a_file_cut_short_is_refused_and_left_alone(patterns, length):
    Path("a.mem").write_bytes(cut := Path("a.mem").read_bytes()[:length])
    with pytest.raises(rn.DamagedStoreError):
        rn.Memory("a.mem")
    assert Path("a.mem").read_bytes() == cut


def test_a_flipped_bit_never_gives_a_wrong_answer(patterns, rng):
    sound, alive, noticed = Path("a.mem").read_bytes(), [t for t in range(400) if t != 7], 0
    for place in [*range(110), *rng.integers(len(sound), size=200)]:
        flipped = bytearray(sound)
        flipped[place] ^= 1 << rng.integers(8)
        Path(path := f"flipped-{place}.mem").write_bytes(flipped)
        try:
            with rn.Memory(path) as memory:
                assert list(memory) == alive
                fired = memory.fire_many(alive)
                assert np.array_equal(fired["x"], patterns[alive])
                assert fired["name"] == [f"item {i}" for i in alive]
                memory.verify()
        except rn.StoreError:
            noticed += 1
        Path(path).unlink()
    assert noticed > 280  # The rest lie in free pages.


def test_forgetting_erases_the_bytes(rng):
    patterns = rng.integers(0, 256, (300, 200), np.uint8)
    with rn.Memory("a.mem") as memory:
        for i, pattern in enumerate(patterns):
            memory.learn({"x": pattern, "secret": f"<secret {i}>"})
        for i in range(0, 300, 3):
            memory.forget(i)
        disk = Path("a.mem").read_bytes() + Path("a.mem-wal").read_bytes()
    assert [i for i in range(300) if f"<secret {i}>".encode() not in disk] == list(range(0, 300, 3))
    assert not any(pattern[:16].tobytes() in disk for pattern in patterns[::3])


def test_forgetting_raises_if_a_reader_keeps_the_bytes(memory, monkeypatch):
    monkeypatch.setattr(store, "_ERASE_PATIENCE", 0.05)
    memory.learn({"x": "a secret"})
    with (
        rn.Memory("test.mem") as reader,
        reader._store.reading(),
        pytest.raises(rn.StoreError, match="still in"),
    ):
        memory.forget(0)
    memory.forget()
    assert len(memory) == 0
    assert b"a secret" not in Path("test.mem").read_bytes() + Path("test.mem-wal").read_bytes()


@pytest.mark.parametrize("path", [None, "a.mem"])
def test_a_backup_is_a_store_and_replaces_nothing(path):
    with rn.Memory(path) as memory:
        memory.learn_many({"x": np.arange(50_000)})
        memory.backup("copy.mem")
        memory.learn({"x": 5})
        with pytest.raises(FileExistsError):
            memory.backup("copy.mem")
    with rn.Memory("copy.mem") as copy:
        assert (copy.verify(), copy.learn({"x": 1})) == (50_000, 50_000)


def test_the_log_of_a_moved_store_is_not_taken_for_a_new_ones(memory):
    memory.learn({"x": 1})
    shutil.copy("test.mem-wal", "new.mem-wal")
    with pytest.raises(rn.StoreError, match="moved away"):
        rn.Memory("new.mem")


def test_a_closed_memory_says_so(memory):
    memory.close()
    with pytest.raises(ValueError, match="closed"):
        memory.learn({"x": 1})


def test_a_scan_that_is_left_half_way_does_not_hold_up_an_erasure(memory, rng):
    memory.learn_many({"x": rng.random((100, 1000))})
    with memory._store.reading():
        scan = memory._store.scan(0)
        next(scan)
    memory.forget(3)
    assert memory.verify() == 99


@pytest.mark.parametrize("in_ram", [False, True])
def test_a_backup_that_is_larger_than_the_cache_has_every_checksum(memory, rng, in_ram):
    memory = rn.Memory() if in_ram else memory
    memory.learn_many({"x": rng.random((1000, 1000))})
    for number in range(20):  # These change early pages, which then lie in the log.
        memory.link(number, {"note": "x" * 10_000})
    memory.backup("copy.mem")
    assert rn.Memory("copy.mem").verify() == 1000

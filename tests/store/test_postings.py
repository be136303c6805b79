"""The inverted index, against a plain list of its postings."""

from pathlib import Path

import numpy as np
import pytest

from recallnet.matching import Filter, Probes, words_of
from recallnet.matching.net import Net
from recallnet.memory.net_store import LocalNet
from recallnet.store import postings
from recallnet.store.store import Store


@pytest.fixture
def store(monkeypatch):
    """Its blocks and levels are tiny, so that a few thousand postings fill several levels."""
    for name, value in {"_BLOCK": 8, "_STRETCH": 4, "_FAN_OUT": 3, "_BLOCKS_A_READ": 5, "_REACH": 10**6}.items():
        monkeypatch.setattr(postings, name, value)
    store = Store(Path("a.mem"))
    yield store
    store.database.close()


def fill(store, rng, items=80):
    """Rows of word, trigger and value. A third of the words are among a few, so blocks end in the middle of a word."""
    common = rng.integers(0, 2**64, 4, np.uint64)
    rows = []
    with store.writing():
        for trigger in range(items):
            words = rng.integers(0, 2**64, rng.integers(60), np.uint64)
            words[::3] = rng.choice(common, len(words[::3]))
            values = rng.integers(0, 2**32, len(words), np.uint64)
            store.postings.add(0, "x", words, trigger, values)
            rows.append(np.column_stack([words, np.full_like(words, trigger), values]))
    return np.concatenate(rows)


def between(store, low, high):
    with store.reading():
        found = LocalNet(Net("x", "file"), store, 0).between("x", low, high)
    return sorted((word, id_ >> 32, id_ % 2**32) for word, id_ in found.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_every_range_has_its_postings_through_merges_and_removals(store, seed):
    rng = np.random.default_rng(seed)
    rows = fill(store, rng)
    for _ in range(2):
        for low, high in [(0, 2**64 - 1), *np.sort(rng.choice(rows[:, 0], (30, 2))).tolist()]:
            assert between(store, low, high) == sorted(tuple(row) for row in rows.tolist() if low <= row[0] <= high)
        gone = rng.choice(80, 30, replace=False)
        with store.writing():
            store.postings.remove(0, gone)
        rows = np.concatenate([rows[~np.isin(rows[:, 1], gone)], fill(store, rng, 20)])
    with store.reading():
        assert store.database.value("SELECT max(level) FROM postings") >= 3


@pytest.mark.parametrize("allowed", [None, [], [3, 40, 41, 77]])
def test_the_nearest_postings_are_those_of_a_plain_scan(store, rng, allowed):
    rows = fill(store, rng)
    probes = Probes.around(rng.normal(size=(20, 64)), 32_000, 3)
    triggers = None if allowed is None else np.array(allowed, np.int64)
    with store.reading():
        distances, ids = LocalNet(Net("x", "file"), store, 0).nearest("x", probes, 5, 48, Filter(triggers))
    assert probes.prefix == 5
    for place, (word, firm, variants) in enumerate(zip(probes.words, probes.firm, probes.variants, strict=True)):
        own = rows[np.isin(rows[:, 0] >> 59, variants >> 59) & Filter(triggers).allows(rows[:, 1].astype(int))]
        costs = np.bitwise_count(own[:, 0] ^ word) + np.bitwise_count((own[:, 0] ^ word) & firm)
        pairs = sorted(zip(costs.tolist(), (own[:, 1] << 32 | own[:, 2]).tolist(), strict=True))
        found = [pair for pair in zip(distances[place], ids[place], strict=True) if np.isfinite(pair[0])]
        assert found == [pair for pair in pairs if pair[0] <= 48][:5]


def test_probes_flip_the_least_certain_bits_first():
    projections = np.full((1, 64), 9.0)
    projections[0, [1, 2, 40]] = 1, -3, 0.1
    probes = Probes.around(projections, 16_000, 4)
    assert [f"{int(variant) >> 60:04b}" for variant in probes.variants[0]] == ["1101", "1001", "1111", "1011"]
    assert words_of(projections).tolist() == [2**64 - 1 - 2**61]


def test_a_word_reads_a_few_blocks_of_each_level(store, rng, monkeypatch):
    rows = fill(store, rng, 300)
    word = rows[1:2, 0]
    with store.reading():
        assert sum(map(len, store.postings.runs(0, "x", word, word))) < len(rows) / 50


def test_a_write_that_fails_leaves_no_postings(store, rng):
    rows = fill(store, rng)
    with pytest.raises(KeyboardInterrupt), store.writing():
        fill(store, rng)
        assert len(between(store, 0, 2**64 - 1)) > len(rows)
        raise KeyboardInterrupt
    assert len(between(store, 0, 2**64 - 1)) == len(rows)

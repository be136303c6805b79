import tracemalloc

import numpy as np
import pytest
from answers import cases, same_answers

import recallnet as rn


@pytest.mark.parametrize("case", cases())
def test_a_budget_changes_no_answer(case):
    columns, cues = cases()[case]()
    with rn.Memory("m.mem") as held, rn.Memory("m.mem", ram="100K") as streamed:
        held.learn_many(columns)
        same_answers(held, streamed, cues)
        assert held._shelf.patterns("x").at_hand and not streamed._shelf.patterns("x").at_hand
        held.forget(range(0, 300, 7))
        streamed.learn_many({name: column[:5] for name, column in columns.items()})
        same_answers(held, streamed, cues)


def test_a_net_that_outgrows_the_budget_is_let_go(rng):
    rows = rng.integers(0, 256, (60_000, 28, 28), np.uint8)
    with rn.Memory("m.mem", ram="8M") as memory:
        memory.learn_many({"x": rows[:1000]})
        memory.recall({"x": rn.damage.half(rows[7])}), memory.nearest("x", rows[:3])
        assert memory._shelf.patterns("x").at_hand
        memory.learn_many({"x": rows[1000:]})
        memory.recall({"x": rn.damage.half(rows[8])}), memory.nearest("x", rows[:3])  # Loads the kernels.
        tracemalloc.start()
        found, near = memory.recall({"x": rn.damage.half(rows[50_000])}), memory.nearest("x", rows[-3:])[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (found.trigger, near[:, 0].tolist()) == (50_000, [59_997, 59_998, 59_999]) and peak < 8 * 2**20


def test_sizes(monkeypatch):
    for ram, size in (2**20, 2**20), (1e9, 10**9), ("1.5 GB", 3 * 2**29), ("64KiB", 2**16):
        assert rn.Memory(ram=ram)._shelf._budget.total == size
    for ram in 0, -5, "plenty", float("nan"):
        with pytest.raises(ValueError, match="RAM budget"):
            rn.Memory(ram=ram)
    monkeypatch.setenv("RECALLNET_RAM", "2M")
    assert rn.Memory()._shelf._budget.total == 2**21

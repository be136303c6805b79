"""What the attractor memories can hold."""

import tracemalloc

import numpy as np
from common import header, images, row

import recallnet as rn


def capacities():
    header("1,000 units", "Patterns a unit at which recall falls to a half")
    for rule, loads in (
        ("hebb", np.arange(12, 20) / 100),
        ("storkey", np.arange(35, 56, 5) / 100),
        ("projection", [0.9, 0.98, 1]),
        ("mpf", [1, 1.5, 1.6, 1.7, 1.8]),
    ):
        row(rule, rn.capacity(rule, units=1000, loads=loads).limit(rule))


def modern():
    header("ModernHopfield", "Stored", "Recalled from a masked half", "Peak MB", "With a flat softmax")
    for name, count in ("mnist", 10_000), ("mnist", 60_000), ("fashion-mnist", 60_000):
        patterns, peaks = images(name)[0][:count], []
        wanted = patterns[:: count // 2000]
        cues = rn.damage.spoil(wanted * 1.0, lambda x, _: rn.damage.half(x, fill=np.nan))
        for beta in 1e-7, None:
            tracemalloc.start()
            states = rn.ModernHopfield(patterns, beta).recall(cues, sweeps=2).states
            peaks.insert(0, tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        row(name, f"{count:,}", f"{(abs(states - wanted).max(axis=(1, 2)) < 0.5).mean():.1%}", *peaks)


if __name__ == "__main__":
    capacities()
    modern()

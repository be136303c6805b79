"""The Hopfield page. A request carries the whole state, so the server keeps nothing for a tab."""

import string
from functools import lru_cache
from typing import Any

import numpy as np
from starlette.routing import Route

from recallnet import datasets
from recallnet.hopfield.network import Hopfield
from recallnet.playground.calls import Asked, as_bits, bits_of, data_url, route

MOST_PATTERNS, MOST_UNITS = 40, 400


def routes() -> list[Route]:
    return [
        route("GET", "/letters", letters),
        route("POST", "/hopfield/train", train),
        route("POST", "/hopfield/step", step),
    ]


def letters(_: Asked) -> dict[str, str]:
    return dict(zip(string.ascii_uppercase, map(as_bits, datasets.letters()), strict=True))


def train(asked: Asked) -> dict[str, Any]:
    net = _net(asked)
    diagnosis, peak = net.diagnose(), abs(net.weights).max() or 1
    shares = net.weights[..., None] / peak
    colours = 1 - abs(shares) * np.where(shares > 0, (0.24, 0.79, 0.83), (0.85, 0.61, 0.34))
    return {"unstable": diagnosis.unstable, "holding": diagnosis.holding, "weights": data_url(colours)}


def step(asked: Asked) -> dict[str, Any]:
    """Update `count` units from the place `at` of a fixed shuffled order, but for those that are `pinned`."""
    net, state = _net(asked), bits_of(asked.get("state", str), MOST_UNITS)
    pinned = bits_of(asked.get("pinned", str, "0" * net.units), MOST_UNITS)
    if not len(state) == len(pinned) == net.units:
        raise ValueError(f"the state and the pins need {net.units} units each")
    at, count = asked.number("at", 0, 2**53, 0), asked.number("count", 0, MOST_UNITS, net.units)
    waiting = (np.random.default_rng(0).permutation(net.units) - at) % net.units >= count
    found = net.recall(
        state, temperature=asked.number("temperature", 0.0, 100, 0), sweeps=1, hold=pinned | waiting
    )
    return {
        "state": as_bits(found.states),
        "energy": found.energies,
        "kind": found.kinds,
        "nearest": found.nearest,
        "overlap": found.overlaps,
        "at_rest": net.recall(found.states, sweeps=1, hold=pinned).converged,
    }


def _net(asked: Asked) -> Hopfield:
    if not 0 < len(patterns := asked.get("patterns", list)) <= MOST_PATTERNS:
        raise ValueError(f"give from 1 to {MOST_PATTERNS} patterns")
    return _trained(tuple(patterns), asked.get("rule", str, "projection"))


@lru_cache(16)
def _trained(patterns: tuple[str, ...], rule: str) -> Hopfield:
    return Hopfield([bits_of(pattern, MOST_UNITS) for pattern in patterns], rule)

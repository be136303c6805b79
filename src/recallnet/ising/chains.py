"""Many chains of one model. The caller owns the loop, and advances them a slice of sweeps at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recallnet import threads
from recallnet._kernels import spins as kernels
from recallnet.ising.couplings import Couplings
from recallnet.ising.model import Array, Ising

Spins = NDArray[np.int8]

SLICE_SECONDS = 0.05  # After which Ctrl-C, a time limit and a progress bar get their turn.
_THREAD_SECONDS = 1e-4  # Less work than this is not worth waking a thread for.
_CYCLE_SECONDS = 3e-10
_COLD = np.zeros(32, np.float32), np.zeros((32, 2), np.int32)  # Temperatures and keys for a descent.
_MOST_SPINS = 2**33


class _Lanes:
    """Up to 64 chains, as the bits of a word for each unit."""

    def __init__(self, couplings: Couplings, spins: Spins, held: Array, keys: Array, busy: Array) -> None:
        self._couplings, self._count = couplings, len(spins)
        width = max(16, 1 << (len(spins) - 1).bit_length())
        copies = np.arange(width) % len(spins)  # Spare lanes repeat real ones, and so come to rest with them.

        def words(marks: Array) -> Array:
            packed = np.packbits(marks[copies], axis=0, bitorder="little")
            return np.ascontiguousarray(packed.T).view(f"<u{width // 8}").reshape(-1)

        self._words = words(spins > 0)
        self._own = self._words, ~(words(held) if held.any() else self._words * 0), keys[copies], busy

    def sweep(self, order: Array, sweeps: Any, heat_bath: bool) -> None:
        kernels.sweep_lanes(self._own, self._couplings.for_lanes, order, sweeps, heat_bath)

    def spins(self) -> Spins:
        up = np.unpackbits(
            self._words.view(np.uint8).reshape(len(self._words), -1),
            axis=1,
            count=self._count,
            bitorder="little",
        )
        return (2 * up.view(np.int8) - 1).T

    def energies(self) -> Array:
        kernels.lane_energies(
            self._words, self._couplings.for_lanes, self._couplings.bias, energies := np.zeros(64)
        )
        return energies[: self._count]


class _Few:
    """A few chains, each with its fields."""

    def __init__(self, couplings: Couplings, spins: Spins, held: Array, keys: Array, busy: Array) -> None:
        self._couplings, self._spins, self._fields = couplings, spins.copy(), couplings.fields(spins)
        self._own = self._spins, self._fields, held, keys, busy

    def sweep(self, order: Array, sweeps: Any, heat_bath: bool) -> None:
        kernels.sweep_chains(self._own, self._couplings.for_chains, order, sweeps, heat_bath)

    def spins(self) -> Spins:
        return self._spins

    def energies(self) -> Array:
        energies = np.empty(len(self._spins))
        kernels.chain_energies(self._spins, self._fields, self._couplings.bias, energies)
        return energies


class Chains:
    """Chains that start from `start`, or at random, with the units that `held` marks fixed.

    `held` is one row for all chains, or a row for each. A sweep visits the units in `order`, if one is given.
    The chains take their random numbers from `rng` in a way that no number of threads changes; without one
    they can only descend. `busy` counts, for each chain, the sweeps that flipped a unit.
    """

    def __init__(
        self,
        model: Ising,
        count: int,
        rng: np.random.Generator | None,
        held: Spins,
        start: Spins | None = None,
        *,
        coldest: float = math.inf,
        order: Array | None = None,
    ) -> None:
        if count * model.units > _MOST_SPINS:
            raise ValueError(
                f"{count:,} chains of {model.units:,} units are past the limit of {_MOST_SPINS:,} spins"
            )
        self.model, self.count, self._rng, self._held = model, count, rng, held
        self._couplings = Couplings.of(model, coldest)
        if order is None:
            free = np.flatnonzero((np.atleast_2d(held) == 0).any(axis=0))
            order = _in_order(free, self._couplings).astype(np.uint32)
        self._order, self.busy = order, np.zeros(count, np.int64)
        spins, fixed = np.empty((count, model.units), np.int8), np.zeros((count, model.units), bool)
        if start is None:
            assert rng is not None
            coins = rng.integers(0, 256, (count, -(-model.units // 8)), np.uint8)
            spins[:] = np.unpackbits(coins, axis=1, count=model.units).view(np.int8) * 2 - 1
        elif start.shape[:-1] in ((), (1,), (count,)):
            spins[:] = start
        else:
            raise ValueError(
                f"start has shape {start.shape}; give one state, or one for each of the {count} chains"
            )
        if np.count_nonzero(held):
            fixed[:] = held
            np.copyto(spins, held, where=fixed)
        keys = np.zeros(count, np.int32)
        if rng is not None:
            keys = rng.choice(2**32, count, replace=False).astype(np.uint32).view(np.int32)
        kind, size, self.sweep_seconds = plan(self._couplings, count, cold=rng is None)
        parts = [slice(first, first + size) for first in range(0, count, size)] if model.units else []
        self._blocks = threads.run(
            lambda part: kind(self._couplings, spins[part], fixed[part], keys[part], self.busy[part]), parts
        )

    @property
    def is_symmetric(self) -> bool:
        """Whether a state and its negative are alike."""
        return not (self.model.bias.any() or self._held.any())

    def advance(self, temperatures: Array, *, heat_bath: bool = False) -> None:
        """A sweep at each temperature."""
        assert self._rng is not None
        halves = np.minimum(temperatures / (2 * self._couplings.unit), 1e30).astype(np.float32)
        keys = self._rng.bit_generator.random_raw(len(halves)).view(np.int32).reshape(-1, 2)
        self._each(lambda block: block.sweep(self._order, (halves, keys), heat_bath), len(halves))

    def slices(self, sweeps: int) -> Iterator[slice]:
        """Cut a run into slices of about SLICE_SECONDS."""
        step = max(1, int(SLICE_SECONDS / self.sweep_seconds))
        return (slice(first, min(first + step, sweeps)) for first in range(0, sweeps, step))

    def descend(self, most: float = math.inf) -> None:
        """Sweep at temperature 0 until no unit flips, or `most` times."""
        while most > 0:
            step = int(min(most, len(_COLD[0]), 1 + SLICE_SECONDS / self.sweep_seconds))
            before, sweeps = self.busy.copy(), (_COLD[0][:step], _COLD[1])
            self._each(lambda block, sweeps=sweeps: block.sweep(self._order, sweeps, False), step)
            most = most - step if step in self.busy - before else 0

    def states(self) -> Spins:
        """Shaped (chains, units)."""
        return np.concatenate(
            self._each(lambda block: block.spins(), 0.1) or [np.zeros((self.count, 0), np.int8)]
        )

    def energies(self) -> Array:
        """By the integer couplings, which is quick but may be rounded."""
        parts = self._each(lambda block: block.energies(), 1) or [np.zeros(self.count)]
        energies: Array = np.concatenate(parts) * self._couplings.unit + self.model.offset
        return energies

    def _each(self, work: Any, sweeps: float) -> list[Any]:
        if sweeps * self.sweep_seconds < _THREAD_SECONDS:
            return [work(block) for block in self._blocks]
        return threads.run(work, self._blocks)


def _in_order(units: Array, couplings: Couplings) -> Array:
    """The order of a sweep. In a sparse model it suits the processor.

    Units with as many neighbours follow one another, so that it foresees each loop's end. A lattice's are
    dealt from four places, so that an update need not wait for the one before.
    """
    if couplings.is_dense or not len(units):
        return units
    degrees = np.diff(couplings.weights.indptr)[units]
    order = np.argsort(degrees, kind="stable")
    if 2 * np.bincount(degrees).max() > len(units):
        order = order[np.argsort(np.arange(len(units)) % -(-len(units) // 4), kind="stable")]
    ordered: Array = units[order]
    return ordered


def plan(couplings: Couplings, count: int, *, cold: bool = False) -> tuple[type[_Lanes | _Few], int, float]:
    """The quickest kind and size of block for this many chains, and about the seconds that a sweep of all takes."""
    units, workers = max(1, len(couplings.bias)), threads.count() if count > 1 else 1
    degree, narrow = couplings.weights.nnz / units, couplings.bias.itemsize / 4
    share = -(-count // workers)

    def cycles(size: int, a_unit: float) -> float:
        return -(-share // size) * units * a_unit + 300

    options: list[tuple[float, type[_Lanes | _Few], int]] = [
        (cycles(size, 8 + 0.6 * size + degree * (1 + size * narrow / 24)), _Lanes, size)
        for size in (() if cold else (16, 32, 64))  # A descent has few flips, so kept fields win.
    ]
    a_flip = 30 + (units * narrow / 8 if couplings.is_dense else 2 * degree)
    options.append((cycles(1, 3 + 0.1 * a_flip + 3000 / units), _Few, min(share, 32 if cold else 8) or 1))
    cost, kind, size = min(options, key=lambda option: option[0])
    return kind, size, cost * _CYCLE_SECONDS


def rehearse(couplings: Couplings, count: int) -> None:
    """Compile or load the kernels that this many chains will use, on a model of one unit."""
    kind, size, _ = plan(couplings, count)
    tiny = Couplings(1.0, couplings.weights[:1][:, :1], couplings.bias[:1], exact=True)
    for chains in {min(size, count), count % size or size} if len(tiny.bias) else ():
        spins, keys = np.ones((chains, 1), np.int8), np.zeros(chains, np.int32)
        block = kind(tiny, spins, spins < 0, keys, np.zeros(chains, np.int64))
        block.sweep(np.zeros(0, np.uint32), _COLD, False)
        block.energies()

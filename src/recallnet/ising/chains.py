"""Many chains of one model. The caller owns the loop, and advances them a slice of sweeps at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recallnet import threads
from recallnet._kernels import spins as kernels
from recallnet._kernels.vector import LANES, aligned_zeros
from recallnet.ising.couplings import Couplings
from recallnet.ising.model import Array, Ising

Spins = NDArray[np.int8]

SLICE_SECONDS = 0.05  # After which Ctrl-C, a time limit and a progress bar get their turn.
_THREAD_SECONDS = 1e-4  # Less work than this is not worth waking a thread for.
_CYCLE_SECONDS = 3e-10
_NUMBERS = np.arange(LANES, dtype=np.int32)
_MOST_SPINS = 2**33


class _Lanes:
    """Up to 64 chains, as the bits of a word for each unit."""

    def __init__(self, couplings: Couplings, spins: Spins, keys: Array) -> None:
        self._couplings, self._count = couplings, len(spins)
        width = max(16, 1 << (len(spins) - 1).bit_length())
        copies = np.arange(width) % len(spins)  # Spare lanes repeat real ones, and so come to rest with them.
        packed = np.packbits((spins > 0)[copies], axis=0, bitorder="little")
        self._words, self._keys = (
            np.ascontiguousarray(packed.T).view(f"<u{width // 8}").reshape(-1),
            keys[copies],
        )

    def sweep(self, free: Array, sweeps: Any, heat_bath: bool) -> bool:
        return kernels.sweep_lanes(
            self._words, self._keys, self._couplings.for_lanes, free, sweeps, heat_bath
        )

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

    def __init__(self, couplings: Couplings, spins: Spins, keys: Array) -> None:
        self._couplings, self._spins, self._keys = couplings, spins.copy(), keys
        self._padded = aligned_zeros((len(spins), couplings.width), couplings.bias.dtype)
        self._fields = self._padded[:, : spins.shape[1]]
        self._fields[:] = couplings.for_lanes[-1]
        kernels.raise_fields(self._spins, self._padded, couplings.for_chains)

    def sweep(self, free: Array, sweeps: Any, heat_bath: bool) -> bool:
        own = self._spins, self._padded, self._keys
        return kernels.sweep_chains(*own, self._couplings.for_chains, free, sweeps, heat_bath)

    def spins(self) -> Spins:
        return self._spins.copy()

    def energies(self) -> Array:
        energies: Array = -0.5 * np.vecdot(
            self._spins, self._fields.astype(np.float64) + self._couplings.bias
        )
        return energies


class Chains:
    """Chains that start from `start`, or at random, with the units that `held` marks fixed.

    They take their random numbers from `rng` in a way that no number of threads changes.
    """

    def __init__(
        self,
        model: Ising,
        count: int,
        rng: np.random.Generator,
        held: Spins,
        start: ArrayLike | None = None,
        *,
        coldest: float = math.inf,
    ) -> None:
        if count * model.units > _MOST_SPINS:
            raise ValueError(
                f"{count:,} chains of {model.units:,} units are past the limit of {_MOST_SPINS:,} spins"
            )
        self.model, self.count, self._rng = model, count, rng
        self._couplings = Couplings.of(model, coldest)
        self._free = _in_order(np.flatnonzero(held == 0), self._couplings).astype(np.uint32)
        self.is_symmetric = not (model.bias.any() or held.any())  # A state and its negative are alike.
        if start is None:
            spins = (
                np.unpackbits(
                    rng.integers(0, 256, (count, -(-model.units // 8)), np.uint8), axis=1, count=model.units
                ).view(np.int8)
                * 2
                - 1
            )
        elif (given := model.spins(start)).shape[:-1] in ((), (1,), (count,)):
            spins = np.broadcast_to(given, (count, model.units)).copy()
        else:
            raise ValueError(
                f"start has shape {given.shape}; give one state, or one for each of the {count} chains"
            )
        spins[:, held != 0] = held[held != 0]
        keys = rng.choice(2**32, count, replace=False).astype(np.uint32).view(np.int32)
        kind, size, self.sweep_seconds = plan(self._couplings, count)
        parts = [slice(first, first + size) for first in range(0, count, size)] if model.units else []
        self._blocks = threads.run(lambda part: kind(self._couplings, spins[part], keys[part]), parts)

    def advance(self, temperatures: Array, *, heat_bath: bool = False) -> bool:
        """A sweep at each temperature. Returns whether the last one flipped any unit."""
        halves = np.minimum(temperatures / (2 * self._couplings.unit), 1e30).astype(np.float32)
        keys = self._rng.bit_generator.random_raw(len(halves)).view(np.int32).reshape(-1, 2)
        return any(
            self._each(
                lambda block: block.sweep(self._free, (halves, keys, _NUMBERS), heat_bath), len(halves)
            )
        )

    def slices(self, sweeps: int) -> Iterator[slice]:
        """Cut a run into slices of about SLICE_SECONDS."""
        step = max(1, int(SLICE_SECONDS / self.sweep_seconds))
        return (slice(first, min(first + step, sweeps)) for first in range(0, sweeps, step))

    def descend(self, most: float = math.inf) -> None:
        """Sweep at temperature 0 until no unit flips, or `most` times."""
        while most > 0 and self.advance(np.zeros(1)):
            most -= 1

    def states(self) -> Spins:
        """Shaped (chains, units)."""
        return np.concatenate(
            self._each(lambda block: block.spins(), 1) or [np.zeros((self.count, 0), np.int8)]
        )

    def energies(self) -> Array:
        """By the integer couplings, which is quick but may be rounded."""
        parts = self._each(lambda block: block.energies(), 1) or [np.zeros(self.count)]
        energies: Array = np.concatenate(parts) * self._couplings.unit + self.model.offset
        return energies

    def _each(self, work: Any, sweeps: int) -> list[Any]:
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


def plan(couplings: Couplings, count: int) -> tuple[type[_Lanes | _Few], int, float]:
    """The quickest kind and size of block for this many chains, and about the seconds that a sweep of all takes."""
    units, workers = max(1, len(couplings.bias)), threads.count()
    degree, narrow = couplings.weights.nnz / units, couplings.bias.itemsize / 4
    share = -(-count // workers)

    def cycles(size: int, a_unit: float) -> float:
        return -(-share // size) * units * a_unit + 300

    options: list[tuple[float, type[_Lanes | _Few], int]] = [
        (cycles(size, 8 + 0.6 * size + degree * (1 + size * narrow / 24)), _Lanes, size)
        for size in (16, 32, 64)
    ]
    a_flip = 30 + (units * narrow / 8 if couplings.is_dense else 2 * degree)
    options.append((cycles(1, 3 + 0.1 * a_flip + 3000 / units), _Few, min(share, 8)))
    cost, kind, size = min(options, key=lambda option: option[0])
    return kind, size, cost * _CYCLE_SECONDS


def rehearse(couplings: Couplings, count: int) -> None:
    """Compile or load the kernels that this many chains will use, on a model of one unit."""
    kind, size, _ = plan(couplings, count)
    tiny = Couplings(1.0, couplings.weights[:1][:, :1], couplings.bias[:1], exact=True)
    for chains in {min(size, count), count % size or size} if len(tiny.bias) else ():
        block = kind(tiny, np.ones((chains, 1), np.int8), np.zeros(chains, np.int32))
        block.sweep(
            np.zeros(0, np.uint32), (np.zeros(0, np.float32), np.zeros((0, 2), np.int32), _NUMBERS), False
        )
        block.energies()

"""Annealing beside dwave-samplers and OpenJij.

python benchmarks/anneal.py [flips] [race] [records] [large]

The schedule was tuned on small generated models, of other sizes and seeds than those here.
"""

import csv
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np
import openjij
from common import DATA, header, once, row
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse

import recallnet as rn
from recallnet.ising.problem import Problem

SWEEPS, PEER_SECONDS = 1000, 3.0


def instance(name):
    rng = np.random.default_rng(2027)
    if name.startswith("G"):
        return Problem.read(DATA / "gset" / name).model
    if name.startswith("bqp"):
        return Problem.read(DATA / "bqp" / f"{name}.qubo", maximize=True).model
    if name.startswith("dense"):
        upper = np.triu(rng.normal(size=(800, 800)) if "real" in name else rng.choice([-1, 1], (800, 800)), 1)
        return rn.Ising(upper + upper.T)
    if name == "sparse, real":
        return rn.Ising.from_graph(np.c_[rng.integers(4000, size=(20_000, 2)), rng.normal(size=20_000)])
    bonds = sparse.triu(rn.Ising.lattice(16, 16, 16).weights).tocoo()
    return rn.Ising.from_graph(np.c_[bonds.row, bonds.col, rng.choice([-1, 1], bonds.nnz)])


def ours(model, threads, **options):
    """The quickest of three whole calls, each on a model that has kept nothing from the last."""
    os.environ["RECALLNET_THREADS"] = str(threads)
    results = [
        rn.anneal(rn.Ising(model.weights, model.bias, model.offset), seed=s, **options) for s in range(3)
    ]
    del os.environ["RECALLNET_THREADS"]
    return min(results, key=lambda result: result.seconds)


def flips():
    header(
        "Model",
        "M flips/s",
        "dwave-samplers",
        "Ratio",
        "Mean energy",
        "dwave-samplers",
        "One chain, ratio",
        "Two cores",
        "With 256 chains",
    )
    for name in (
        "G1",
        "G22",
        "G55",
        "G81",
        "bqp1000_1",
        "cubic lattice",
        "sparse, real",
        "dense",
        "dense, real",
    ):
        model = instance(name)
        theirs = SimulatedAnnealingSampler().sample(model.to_dimod(), num_reads=8, num_sweeps=SWEEPS, seed=0)
        a_read = theirs.info["timing"]["sampling_ns"] / 8e9  # Their set-up is not counted.
        one, two, alone = (
            ours(model, t, chains=c, sweeps=SWEEPS, combine=False) for t, c in ((1, 64), (2, 64), (1, 1))
        )
        wide = [ours(model, threads, chains=256, sweeps=SWEEPS, combine=False).seconds for threads in (1, 2)]
        tried = SWEEPS * model.units / 1e6
        rates = 64 * tried / one.seconds, tried / a_read
        means = (f"{energies.mean():,.1f}" for energies in (one.energies, theirs.record.energy))
        row(
            name,
            *rates,
            f"{rates[0] / rates[1]:.1f}",
            *means,
            f"{a_read / alone.seconds:.1f}",
            f"{one.seconds / two.seconds:.2f}",
            f"{wide[0] / wide[1]:.2f}",
        )


def with_dwave(bqm, reads, sweeps):
    with ThreadPoolExecutor(2) as pool:  # It releases the GIL.
        halves = pool.map(
            lambda seed: SimulatedAnnealingSampler().sample(
                bqm, num_reads=reads // 2, num_sweeps=sweeps, seed=seed
            ),
            (1, 2),
        )
        return min(half.first.energy for half in halves)


def with_openjij(bqm, reads, sweeps):
    terms = {(v,): bias for v, bias in bqm.linear.items() if bias} | dict(bqm.quadratic)
    found = openjij.SASampler().sample_hubo(
        terms, "SPIN", num_reads=reads, num_sweeps=sweeps, num_threads=2, seed=1
    )
    return found.first.energy + bqm.offset


def at_its_best(peer, bqm):
    """The lowest energy in about PEER_SECONDS on two cores, over two numbers of sweeps, and the time it took."""
    short, long = (once(lambda n=n: peer(bqm, 2, n)) for n in (200, 1700))
    sweeps, results = (PEER_SECONDS - short) * 1500 / (long - short), []
    for reads in 2, 16:
        energies = []
        took = once(lambda r=reads, e=energies: e.append(peer(bqm, r, int(sweeps * 2 / r))))
        results.append((energies[0], took))
    return min(results)


def race():
    header("Model", "dwave-samplers", "OpenJij", "Ours reaches the lower in, s", "Ratio")
    for name in "G22", "G35", "G55", "G81", "cubic lattice", "sparse, real", "dense, real":
        model = instance(name)
        peers = [at_its_best(peer, model.to_dimod()) for peer in (with_dwave, with_openjij)]
        energy, took = min(peers)
        for limit in 0.02 * 1.5 ** np.arange(12):  # The median of five seeds must reach it.
            results = [rn.anneal(model, time_limit=limit, seed=seed) for seed in range(5)]
            if reached := median(result.energy for result in results) <= energy + 1e-9 * abs(energy):
                break
        spent = median(result.seconds for result in results)
        row(
            name,
            *(f"{e:,.1f} in {t:.1f} s" for e, t in peers),
            spent if reached else "not reached",
            f"{took / spent:.0f}" if reached else "",
        )


def records():
    header("Instance", "Best known", "Found", "Share, %", "Seconds")
    for folder, limit in ("gset", 10), ("bqp", 1):
        with (DATA / folder / "best_known.csv").open() as file:
            for name, *_, best in list(csv.reader(file))[1:]:
                result = rn.anneal(instance(name), time_limit=limit, seed=0)
                row(
                    name,
                    best,
                    round(-result.energy),
                    f"{-100 * result.energy / int(best):.2f}",
                    result.seconds,
                )


def large():
    header("A lattice of a million spins", "Seconds", "Peak MB")
    for options in {"chains": 64, "sweeps": 100}, {"chains": 16, "sweeps": 100}, {"time_limit": 5}:
        tracemalloc.start()
        result = rn.anneal(rn.Ising.lattice(1000, 1000), seed=0, **options)
        row(
            ", ".join(f"{k} {v}" for k, v in options.items()),
            result.seconds,
            tracemalloc.get_traced_memory()[1] / 1e6,
        )
        tracemalloc.stop()


if __name__ == "__main__":
    for part in sys.argv[1:] or ["flips", "race", "records", "large"]:
        {"flips": flips, "race": race, "records": records, "large": large}[part]()

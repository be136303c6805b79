"""Split a random graph in two, so that as many edges as possible cross."""

import numpy as np

import recallnet as rn

edges = np.argwhere(np.triu(np.random.default_rng(0).random((500, 500)) < 0.02, 1))
result = rn.anneal(rn.Ising.from_graph(edges), sweeps=2000, seed=0)

cut = np.sum(result.state[edges[:, 0]] != result.state[edges[:, 1]])
assert cut == -result.energy
print(f"{cut} of {len(edges)} edges are cut; a random split cuts about {len(edges) // 2}.")

"""A problem from a file, in its own terms: a cut to maximise, a QUBO, or an energy."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from recallnet.formats.arrays import read_numpy
from recallnet.formats.problems import read_edges, read_qubo
from recallnet.formats.table import read_table
from recallnet.ising.model import Array, Ising


@dataclass(frozen=True, eq=False)
class Problem:
    """The lowest energy of `model` is the problem's best value."""

    model: Ising
    form: str  # "graph", "qubo" or "ising".
    maximised: bool

    @classmethod
    def read(cls, path: Path | str, *, form: str | None = None, maximize: bool = False) -> Problem:
        """A .qubo file or a matrix (.npy, .csv) is a QUBO, and any other file a graph, unless `form` says otherwise.

        A graph's cut is always maximised.
        """
        path = Path(path)
        is_matrix = path.suffix.lower() in (".npy", ".csv", ".tsv")
        form = form or ("qubo" if is_matrix or path.suffix.lower() == ".qubo" else "graph")
        if form not in ("graph", "qubo", "ising"):
            raise ValueError(f"form is {form!r}; choose from graph, qubo, ising")
        if is_matrix:
            matrix = _read_matrix(path)
        else:
            nodes, rows = (read_qubo if path.suffix.lower() == ".qubo" else read_edges)(path)
            matrix = sparse.coo_array((rows[:, 2], tuple(rows[:, :2].astype(np.int32).T)), (nodes, nodes))
            if form != "qubo":
                matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
        if form == "graph":
            return cls(Ising.from_adjacency(matrix), form, maximised=True)
        matrix = -matrix if maximize else matrix
        if form == "qubo":
            return cls(Ising.from_qubo(matrix), form, maximize)
        return cls(Ising(matrix, matrix.diagonal(), matrix.diagonal().sum() / 2), form, maximize)

    def value(self, energy: float) -> float:
        """An energy as the problem's value, and a value as an energy."""
        return 0.0 - energy if self.maximised else energy

    def solution(self, state: Array) -> Array:
        """0 or 1 for each variable of a QUBO, and otherwise -1 or +1 for each node."""
        return (state + 1) // 2 if self.form == "qubo" else state


def _read_matrix(path: Path) -> Any:
    table = read_numpy(path) if path.suffix.lower() == ".npy" else read_table(path)
    matrix = table.get("", np.zeros(0))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} holds numbers of shape {matrix.shape}, not a square matrix; an edge list is plain text"
        )
    if len(missing := np.argwhere(~np.isfinite(matrix))):
        raise ValueError(
            f"{path}: row {missing[0, 0] + 1}, column {missing[0, 1] + 1} is empty or not finite"
        )
    return matrix.astype(np.float64)

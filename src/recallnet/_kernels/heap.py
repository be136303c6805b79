"""The running top-k of a scan."""

from typing import Any

from recallnet._kernels.jit import helper, kernel


@helper
def _sink(costs: Any, ids: Any, cue: int, size: int, cost: Any, id_: int) -> None:
    """Put a pair in the place of the worst of the first `size`."""
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size:
            left, right = costs[cue, child], costs[cue, child + 1]
            child += (right > left) | ((right == left) & (ids[cue, child + 1] > ids[cue, child]))
        if costs[cue, child] < cost or (costs[cue, child] == cost and ids[cue, child] < id_):
            break
        costs[cue, parent], ids[cue, parent] = costs[cue, child], ids[cue, child]
        parent = child
    costs[cue, parent], ids[cue, parent] = cost, id_


@helper
def offer(costs: Any, ids: Any, cue: int, cost: Any, id_: int) -> None:
    """Keep `(cost, id_)` if it is among the k lowest pairs. Row `cue` is a heap with its worst first."""
    if cost < costs[cue, 0] or (cost == costs[cue, 0] and id_ < ids[cue, 0]):
        _sink(costs, ids, cue, costs.shape[1], cost, id_)


@kernel
def sort(costs: Any, ids: Any) -> None:
    """Turn each heap into a list, best first."""
    for cue in range(len(costs)):
        for last in range(costs.shape[1] - 1, 0, -1):
            cost, id_ = costs[cue, last], ids[cue, last]
            costs[cue, last], ids[cue, last] = costs[cue, 0], ids[cue, 0]
            _sink(costs, ids, cue, last, cost, id_)

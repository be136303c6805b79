"""The running top-k of a scan."""

from typing import Any

from recallnet._kernels.jit import helper


@helper
def offer(costs: Any, ids: Any, cue: int, cost: Any, id_: int) -> None:
    """Keep `(cost, id_)` if it is among the k lowest pairs. Row `cue` is a heap with its worst first."""
    if not (cost < costs[cue, 0] or (cost == costs[cue, 0] and id_ < ids[cue, 0])):
        return
    k, parent = costs.shape[1], 0
    while 2 * parent + 1 < k:
        child = 2 * parent + 1
        if child + 1 < k:
            left, right = costs[cue, child], costs[cue, child + 1]
            child += right > left or (right == left and ids[cue, child + 1] > ids[cue, child])
        if costs[cue, child] < cost or (costs[cue, child] == cost and ids[cue, child] < id_):
            break
        costs[cue, parent], ids[cue, parent] = costs[cue, child], ids[cue, child]
        parent = child
    costs[cue, parent], ids[cue, parent] = cost, id_

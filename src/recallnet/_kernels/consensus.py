"""How many pairs of keypoints agree with the similarity transform that one of them proposes."""

from typing import Any

from recallnet._kernels.jit import kernel


@kernel
def support(
    sources: Any, targets: Any, zooms: Any, weights: Any, groups: Any, hypotheses: int, tolerances: Any, out: Any
) -> None:
    """For each of the first `hypotheses` pairs of a group, add up the weights of the group's pairs that agree with it.

    `groups` is sorted. Positions and zooms are complex. A pair agrees if its zoom differs by less than the share
    `tolerances[0]`, and it lands within `tolerances[1]`, plus `tolerances[2]` times its distance from the proposer.
    """
    start = 0
    while start < len(groups):
        stop = start + 1
        while stop < len(groups) and groups[stop] == groups[start]:
            stop += 1
        for proposer in range(start, min(stop, start + hypotheses)):
            zoom = zooms[proposer]
            most_squared = tolerances[0] ** 2 * (zoom.real**2 + zoom.imag**2)
            for pair in range(start, stop):
                difference = zooms[pair] - zoom
                if difference.real**2 + difference.imag**2 < most_squared:
                    offset = zoom * (sources[pair] - sources[proposer])
                    error = offset + targets[proposer] - targets[pair]
                    if abs(error) < tolerances[1] + tolerances[2] * abs(offset):
                        out[proposer] += weights[pair]
        start = stop

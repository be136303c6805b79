"""A net of arrays over all the shards. The searches of one store run on these unchanged."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from recallnet._types import Array, Ints
from recallnet.cluster.shard import Call, Shard
from recallnet.matching.net import Net
from recallnet.memory.patterns import search_form
from recallnet.search.parts import Join, Parts, Task

#: Makes a call on each shard that is named, and gives the results in the order of the shards.
Read = Callable[[Mapping[int, Call]], list[Any]]


class ShardedPatterns(Parts):
    """The scans run on the workers, and their merges and the verdict here.

    `counts` has the number of patterns that each shard holds. The memory keeps it up to date.
    """

    def __init__(self, net: Net, read: Read) -> None:
        self.net = net
        self.dtype, self.dim = search_form(net)
        self.counts: list[int] = []
        self._read = read

    def __len__(self) -> int:
        return sum(self.counts)

    def search[Result](self, task: Task[Result], join: Join[Result]) -> Result:
        """Each shard joins the results of its own parts first."""
        call = self._on_patterns(methodcaller("search", task, join))
        return join(self._read({number: call for number, count in enumerate(self.counts) if count}))

    def of(self, triggers: Array) -> Array:
        """Only the shards that hold them are asked."""
        groups = by_shard(triggers, len(self.counts))
        rows = self._read({number: self._on_patterns(methodcaller("of", some)) for number, some in groups.items()})
        order = np.argsort(np.concatenate(list(groups.values())))
        return np.asarray(np.concatenate(rows)[order])

    def _on_patterns(self, call: Callable[[Parts], Any]) -> Call:
        return partial(_on_patterns, self.net.name, call)


def by_shard(triggers: Ints, count: int) -> dict[int, Ints]:
    """These triggers, by the number of the shard that holds them."""
    return {number: triggers[triggers % count == number] for number in np.unique(triggers % count).tolist()}


def _on_patterns(net: str, call: Callable[[Parts], Any], shard: Shard) -> Any:
    return call(shard.patterns(net))

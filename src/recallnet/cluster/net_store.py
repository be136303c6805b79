"""A net of files or of text over all the shards. The client runs the pipeline, as it would on one store."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, cast

import numpy as np

from recallnet._types import Array, Ints
from recallnet.cluster.indexes import Read
from recallnet.cluster.shard import Shard, State
from recallnet.matching.filters import Filter
from recallnet.matching.library import CONTENT
from recallnet.matching.medium import FileMedium
from recallnet.matching.net import Net
from recallnet.matching.words import Probes
from recallnet.memory.net_store import Gained, LocalNet, Tally
from recallnet.search.topk import NOBODY, merge
from recallnet.store.catalogue import Entry, Section
from recallnet.store.postings import VALUE_BITS
from recallnet.store.store import Mark

_NetCall = Callable[[LocalNet], Any]
_Marks = tuple[tuple[int, int], ...]


class ShardedNetStore:
    """The `NetStore` of a `ShardedMemory`. `follow` must be told of the shards' states before each search."""

    def __init__(self, net: Net, read: Read) -> None:
        self.net = net
        self._read = read
        self._marks: _Marks = ()
        self._holding: list[int] = []  # The shards that know the net.
        self._answers: dict[Hashable, Any] = {}  # Those that hold until a shard changes.

    def follow(self, states: Sequence[State]) -> None:
        """Take note of how far each shard has come."""
        if (marks := tuple(state.mark for state in states)) != self._marks:
            self._marks = marks
            self._holding = [number for number, state in enumerate(states) if self.net.name in state.nets]
            self._answers.clear()

    def position(self) -> _Marks:
        return self._marks

    def forgotten(self, since: Hashable) -> Ints:
        marks = cast(_Marks, since)
        shards = self._ask({number: methodcaller("forgotten", Mark(*marks[number])) for number in self._holding})
        return np.concatenate([self._in_whole(triggers, number) for number, triggers in shards.items()])

    def gained(self, medium: FileMedium, since: Hashable | None) -> Iterator[Gained]:
        marks = cast(_Marks, since or [(0, 0)] * len(self._marks))
        shards = self._ask({number: partial(_gained, medium, Mark(*marks[number])) for number in self._holding})
        pairs = sorted(
            (self._in_whole(trigger, number), features) for number, own in shards.items() for trigger, features in own
        )
        yield [trigger for trigger, _ in pairs], [features for _, features in pairs]

    def sections(self) -> list[Section]:
        return [section for own in self._ask_once("sections", methodcaller("sections")) for section in own]

    def holders(self, digest: str) -> list[tuple[bool, int]]:
        shards = self._ask_all(methodcaller("holders", digest))
        return [(has_lost, self._in_whole(one, number)) for number, own in shards.items() for has_lost, one in own]

    def entry(self, trigger: int) -> Entry | None:
        own, number = divmod(trigger, len(self._marks))
        return self._ask({number: methodcaller("entry", own)})[number] if number in self._holding else None

    def tally(self, medium: FileMedium) -> Tally:
        tallies = self._ask_once(("tally", medium.name, medium.version), methodcaller("tally", medium))
        return Tally(*map(sum, zip(*tallies, strict=True)))

    def require_words(self, medium: FileMedium) -> None:
        self._ask_once(("words", medium.name, medium.version), methodcaller("require_words", medium))

    def read_many(self, ranges: Sequence[tuple[int, int, int]], role: str) -> list[bytes]:
        if role == CONTENT:
            return [self._content(trigger)[start:stop] for trigger, start, stop in ranges]
        asked = defaultdict(list)
        for trigger, start, stop in ranges:
            asked[trigger % len(self._marks)].append((trigger // len(self._marks), start, stop))
        shards = self._ask({number: methodcaller("read_many", own, role) for number, own in asked.items()})
        answers = {number: iter(own) for number, own in shards.items()}
        return [next(answers[trigger % len(self._marks)]) for trigger, _, _ in ranges]

    def nearest(self, lexicon: str, probes: Probes, count: int, most: int, allowed: Filter) -> tuple[Array, Ints]:
        shards = self._ask(
            {
                number: methodcaller("nearest", lexicon, probes, count, most, self._own_filter(allowed, number))
                for number in self._holding
            }
        )
        found = [
            (distances, np.where(ids == NOBODY, NOBODY, self._ids_in_whole(ids, number)))
            for number, (distances, ids) in shards.items()
        ]
        return merge(found, count)

    def between(self, lexicon: str, low: int, high: int) -> Array:
        shards = self._ask_all(methodcaller("between", lexicon, low, high))
        return np.concatenate(
            [np.column_stack([own[:, 0], self._ids_in_whole(own[:, 1], number)]) for number, own in shards.items()]
        )

    def _content(self, trigger: int) -> bytes:
        """A file that was learned in place is read here, on the machine that learned it."""
        own, number = divmod(trigger, len(self._marks))
        file = self._ask({number: methodcaller("file", own, load=True)})[number]
        return bytes(file.data)

    def _ask(self, calls: Mapping[int, _NetCall]) -> dict[int, Any]:
        answers = self._read({number: partial(_on_net, self.net.name, call) for number, call in calls.items()})
        return dict(zip(sorted(calls), answers, strict=True))

    def _ask_all(self, call: _NetCall) -> dict[int, Any]:
        return self._ask(dict.fromkeys(self._holding, call))

    def _ask_once(self, key: Hashable, call: _NetCall) -> list[Any]:
        if key not in self._answers:
            self._answers[key] = list(self._ask_all(call).values())
        return list(self._answers[key])

    def _own_filter(self, allowed: Filter, number: int) -> Filter:
        triggers, count = allowed.triggers, len(self._marks)
        return allowed if triggers is None else Filter(triggers[triggers % count == number] // count)

    def _in_whole(self, triggers: Any, number: int) -> Any:
        return triggers * len(self._marks) + number

    def _ids_in_whole(self, ids: Array, number: int) -> Array:
        whole: Array = self._in_whole(ids >> VALUE_BITS, number) << VALUE_BITS | ids & 2**VALUE_BITS - 1
        return whole


def _on_net(name: str, call: _NetCall, shard: Shard) -> Any:
    return call(shard.net_store(name))


def _gained(medium: FileMedium, since: Mark, net: LocalNet) -> list[tuple[int, bytes]]:
    return [pair for triggers, features in net.gained(medium, since) for pair in zip(triggers, features, strict=True)]

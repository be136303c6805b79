"""Items that are copies of one another.

Being a copy is not transitive: two crops of one photograph may have nothing in common. So the groups are cliques of the
graph of copies, and not its connected components. Items whose weightiest values are identical are one node of that
graph, and each distinct value is searched for once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, groupby
from typing import Any

from recallnet import threads
from recallnet.matching.calibration import SURE
from recallnet.matching.candidates import Ranking, Relation
from recallnet.memory.census import Census, Essence, Value, Weight
from recallnet.memory.content_search import ContentSearch
from recallnet.memory.recalling import Readable
from recallnet.memory.unlocked import searching

Progress = Callable[[Any], Iterable[Any]]

_CUES_A_THREAD = 4  # That are decoded at once. Chosen by hand: each may hold megabytes of pixels.


def find_duplicates(memory: Readable, progress: Progress) -> Duplicates:
    """Search for each of a memory's values among the rest. The lock is held for one at a time."""

    def copies(name: str, triggers: Sequence[int]) -> list[Ranking]:
        search = searching(memory.reading, partial(memory.search, name))
        assert isinstance(search, ContentSearch)
        return search.copies(triggers, memory.reading)

    def pairs(name: str) -> list[tuple[int, int]]:
        return list(memory.search(name).pairs_of_copies())

    with memory.reading():
        duplicates = Duplicates(Census(memory.all_values()), memory.at_several_paths())
    duplicates.search(copies, progress)
    for name in duplicates.nets():
        for first, second in searching(memory.reading, partial(pairs, name)):
            duplicates.note(name, first, second, Relation.COPY)
    return duplicates


class Duplicates:
    """Gathers which values are copies of which, and then groups the items."""

    def __init__(self, census: Census, at_several_paths: list[int]) -> None:
        self._census = census
        self._at_several_paths = at_several_paths
        self._triggers: dict[tuple[Weight, Essence], list[int]] = defaultdict(list)
        for trigger, weight, essence in census.essences():
            self._triggers[weight, essence].append(trigger)
        self._copies: set[tuple[Value, Value]] = set()  # Each pair is a cue and what it was found in.
        self._altered: set[tuple[Value, Value]] = set()

    def search(self, copies: Callable[[str, Sequence[int]], list[Ranking]], progress: Progress) -> None:
        """Look for each distinct value that matters. `copies(net, triggers)` says what each is found in."""
        cues = {
            (net, value): triggers[0]
            for (weight, essence), triggers in self._triggers.items()
            for net, value in essence
            if weight > Weight.LABEL and value.is_searchable
        }
        steps = progress(sorted((net, trigger) for (net, _), trigger in cues.items()))
        for net, own in groupby(steps, key=lambda step: step[0]):
            for triggers in batched((trigger for _, trigger in own), _CUES_A_THREAD * threads.count(), strict=False):
                for trigger, ranking in zip(triggers, copies(net, triggers), strict=True):
                    is_sure = ranking.p_values <= SURE
                    for other, relation in zip(ranking.triggers[is_sure], ranking.relations[is_sure], strict=True):
                        self.note(net, trigger, int(other), Relation(relation))

    def nets(self) -> list[str]:
        """Those by which some item is compared. A net that only describes items need not be searched."""
        return sorted({net for weight, essence in self._triggers if weight > Weight.LABEL for net, _ in essence})

    def note(self, net: str, trigger: int, other: int, relation: Relation) -> None:
        """Record what one item's value is to another's."""
        first = self._census.value(net, trigger)
        second = self._census.value(net, other)
        if first and second and first is not second and relation != Relation.UNCHECKED:
            (self._altered if relation == Relation.ALTERED else self._copies).add((first, second))

    def groups(self) -> list[list[int]]:
        """The groups in each of which every two items are copies, and then alone any other that has several paths."""
        triggers = list(self._triggers.values())
        neighbours: dict[int, set[int]] = defaultdict(set)
        for first, second in self._pairs():
            neighbours[first].add(second)
            neighbours[second].add(first)
        groups = [
            [trigger for node in clique for trigger in triggers[node]] for clique in edge_clique_cover(neighbours)
        ]
        groups += [own for node, own in enumerate(triggers) if node not in neighbours and len(own) > 1]
        groups += [[trigger] for trigger in set(self._at_several_paths).difference(*groups)]
        return sorted(map(sorted, groups))

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """The nodes that are copies. Each is compared only with those that hold the rarest of its values, or a copy."""
        copies = self._copies_by_value()
        nodes = list(self._triggers)
        holders: dict[Value, list[int]] = defaultdict(list)
        for node, (_, essence) in enumerate(nodes):
            for _, value in essence:
                holders[value].append(node)

        for node, (weight, essence) in enumerate(nodes):
            is_only_itself = weight < Weight.MEDIA and not any(own.is_file or own in copies for _, own in essence)
            if weight == Weight.LABEL or is_only_itself:
                continue
            choices = [[holders[alike] for alike in (value, *copies.get(value, ()))] for _, value in essence]
            fewest = min(choices, key=lambda lists: sum(map(len, lists)))
            for other in set().union(*fewest) - {node}:
                _, other_essence = nodes[other]
                # A photograph alone is a copy of the same with a sound. A question is none of the same with an answer.
                is_comparable = weight == Weight.MEDIA or len(other_essence) == len(essence)
                if is_comparable and _is_within(essence, other_essence, copies):
                    yield node, other

    def _copies_by_value(self) -> dict[Value, set[Value]]:
        """Two values are copies if either was found so in the other, and neither was found to be the other altered."""
        copies = defaultdict(set)
        for first, second in self._copies:
            if (first, second) not in self._altered and (second, first) not in self._altered:
                copies[first].add(second)
                copies[second].add(first)
        return copies


def _is_within(essence: Essence, other: Essence, copies: Mapping[Value, set[Value]]) -> bool:
    """Whether the other item has each value or a copy in the same net, or else the same file in a net of its own."""
    own = dict(essence)
    theirs = dict(other)
    elsewhere = {value for net, value in other if net not in own}
    return all(
        (theirs[net] is value or theirs[net] in copies.get(value, ())) if net in theirs else value in elsewhere
        for net, value in essence
    )


def edge_clique_cover(neighbours: Mapping[int, set[int]]) -> Iterator[list[int]]:
    """Maximal cliques that together hold every edge. Each grows greedily from an edge that none holds yet."""
    uncovered = {node: set(others) for node, others in neighbours.items()}
    for node in sorted(neighbours):
        while uncovered[node]:
            clique = [node]
            common = set(neighbours[node])
            while common:
                clique.append(min(common & uncovered[node] or common))
                common &= neighbours[clique[-1]]
            for member in clique:
                uncovered[member].difference_update(clique)
            yield clique

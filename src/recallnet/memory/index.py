"""A net's values in RAM, in the form that searches need, following the store as it changes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from recallnet.memory.nets import Array, Column, Net
from recallnet.recall.match import NOTHING, Match
from recallnet.store.rows import Ints, Rows
from recallnet.store.store import Mark, Store


class Index(ABC):
    """Methods hold while the store is being read."""

    def __init__(self, net: Net, store: Store, number: int) -> None:
        self.net, self._store, self._number = net, store, number
        self._mark = Mark()

    def follow(self) -> None:
        if self._mark != self._store.mark:
            forgotten, gained = self._store.since(self._number, self._mark)
            if len(forgotten):
                self._remove(forgotten)
            if self._mark == Mark():
                self._reserve(self._store.count(self._number))
            for rows in gained:
                self._add(rows)
            self._mark = self._store.mark

    def _reserve(self, count: int) -> None:  # noqa: B027
        """Make room for the first rows, where that saves copying."""

    @abstractmethod
    def _add(self, rows: Rows) -> None: ...

    @abstractmethod
    def _remove(self, triggers: Ints) -> None: ...

    def nearest(self, cues: Any, k: int, metric: str) -> tuple[Array, Array]:
        raise self.net.refusal(f"it holds {self.net}, which has no distances; use recall")

    def copies(self, trigger: int) -> Match:
        """The values in which this trigger's picture or sound is found."""
        return NOTHING

    def tagged(self, cues: Column) -> Sequence[Ints | None]:
        """For each cue that is a mere tag, such as a label, the triggers that carry it. Otherwise None."""
        return [None] * len(cues)

    @abstractmethod
    def match(self, cues: Column, among: Sequence[Ints] | None) -> list[Match]:
        """Match each cue, among its own triggers if those are given."""

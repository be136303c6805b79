"""What recall asks of one net, whether it lies in one store or in many."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from recallnet._types import Array
from recallnet.matching.candidates import Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.filters import Filter
from recallnet.matching.net import Net, refusal
from recallnet.memory.cues import Cues


class NetSearch(ABC):
    """Its methods are called within `unlocked.searching`, and hand any decoding back to that."""

    net: Net

    @abstractmethod
    def carriers(self, cues: Cues) -> Sequence[Carriers | None]:
        """For each cue that could be a tag, the items that carry it. For the rest, None."""

    @abstractmethod
    def prepare(self, cues: Cues, filters: Sequence[Filter]) -> None:
        """Have all decoded that `match` needs of these cues."""

    @abstractmethod
    def match(self, cues: Cues, filters: Sequence[Filter]) -> list[Ranking]:
        """A ranking for each prepared cue, of the items that its filter allows."""

    def pairs_of_copies(self) -> Iterable[tuple[int, int]]:
        """For a net that finds them all at once, the pairs of triggers whose values are unequal, and surely copies."""
        return ()

    def nearest(self, cues: Cues, k: int, metric: str) -> tuple[Array, Array]:
        """As `Memory.nearest`. The values may together be a single cue."""
        raise refusal(self.net, f"it holds {self.net}, which has no distances; use recall")

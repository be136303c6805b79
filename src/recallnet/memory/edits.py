"""What linking and learning a folder ask of a memory, whether that lies in one store or in many."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from recallnet._types import Ints
from recallnet.matching.net import Column, Net
from recallnet.media.extraction import Examined
from recallnet.media.file import File
from recallnet.memory.files import Located
from recallnet.store.locations import Location


@dataclass(frozen=True)
class Sighting:
    """The file that an item holds in one net has been seen."""

    net: str
    digest: str
    location: Location | None
    to_copy: File | None  # The file itself, if the store is to have its bytes.

    @classmethod
    def of(cls, net: str, examined: Examined) -> Sighting:
        """That of a file which is being learned."""
        file = examined.file
        if isinstance(examined, Located):
            return cls(net, file.sha256, examined.location, None if examined.in_place else file)
        return cls(net, file.sha256, None, file)


@dataclass(frozen=True)
class Edit:
    """Values for a new item or for the empty nets of an old one, and sightings of the files that it holds already."""

    trigger: int | None
    values: Mapping[str, Examined | str]
    sightings: Sequence[Sighting]


class Editable(Protocol):
    """A memory. All but `reading` and `writing` may be called only within one of those."""

    def reading(self) -> AbstractContextManager[None]:
        """Hold the lock, and see one snapshot."""

    def writing(self) -> AbstractContextManager[None]:
        """The same, while nobody else may write."""

    def position(self) -> Hashable:
        """How far the memory has come."""

    def nets(self) -> dict[str, Net]:
        """What each net holds."""

    def holders(self, digests: Iterable[str]) -> Ints:
        """The triggers that hold any of these files, in order. The search may restart."""

    def records(self, triggers: Ints | None) -> Iterable[tuple[int, str, File | str]]:
        """The trigger, the net and the value of each file and text of these items, or of all. Files lack bytes."""

    def set_net(self, net: Net) -> None:
        """Change what is said of a net, such as the names of its columns."""

    def link(self, trigger: int, values: Mapping[str, Column]) -> None:
        """Add a column of one value to each of an item's empty nets. Raises KeyError for an unknown trigger."""

    def apply(self, edits: Sequence[Edit]) -> list[int]:
        """Make these edits, and return the trigger of each. Raises ChangedError if a file has changed on the disk."""

"""Which of the files in groups of duplicates to keep, and which could go. Nothing is deleted here."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recallnet.media import table
from recallnet.media.extraction import cause_of
from recallnet.media.file import File, source_of
from recallnet.memory import keeping
from recallnet.memory.items import Item


@dataclass
class Copy:
    """One file of a group, at one of its paths."""

    trigger: int
    net: str
    file: File
    path: Path | None  # None if it lies only in the store, or nowhere.
    is_there: bool = False  # Whether its path has been seen to hold its bytes.
    resolution: tuple[int, ...] = ()
    relation: str = ""  # To the one that is kept: "identical" or "copy". It is empty if it is neither.
    is_spare: bool = False
    why: str = ""


class Advice:
    """A path that one group keeps is spare in no other. With `exact`, only the same bytes stand in for a file.

    Attributes
    ----------
    groups
        The files of each group.
    spare
        The paths that could go.
    """

    def __init__(self, groups: Iterable[Sequence[int]], items: Mapping[int, Item], *, exact: bool = False) -> None:
        self._exact = exact
        self._kept: set[Path] = set()
        self._spare: dict[Path, str] = {}  # Each with why.
        self._stems: dict[Path, dict[str, set[Path]]] = {}  # The files of each folder that has been listed.
        self.groups = [self._advise({trigger: items[trigger] for trigger in group}) for group in groups]
        # A picture and its sidecar go together, or not at all.
        self.spare = [path for path in self._spare if self._spare.keys() >= self._namesakes(path)]
        spare = set(self.spare)
        for copy in (copy for copies in self.groups for copy in copies if copy.is_there and copy.path in self._spare):
            assert copy.path is not None
            copy.is_spare = copy.path in spare
            copy.why = self._spare[copy.path] if copy.is_spare else "a file that is kept has its name, as a sidecar has"

    @property
    def freed(self) -> int:
        """The bytes that deleting the spare files would free. A file frees none while it has another hard link."""
        links = defaultdict(list)
        for path in self.spare:
            with suppress(OSError):
                status = path.stat()
                links[status.st_dev, status.st_ino].append(status)
        return sum(own[0].st_size for own in links.values() if len(own) >= own[0].st_nlink)

    def _advise(self, items: Mapping[int, Item]) -> list[Copy]:
        by_net: dict[str, list[Copy]] = defaultdict(list)
        for trigger, item in items.items():
            for net, file in item.items():
                if isinstance(file, File):
                    by_net[net] += [_inspected(trigger, net, file, path) for path in file.paths or [None]]
        for copies in by_net.values():
            self._choose([copy for copy in copies if copy.is_there and copy.path not in self._spare])
        return [copy for copies in by_net.values() for copy in copies]

    def _choose(self, copies: list[Copy]) -> None:
        """Keep the best file of one net, and call each other spare if that holds all of it."""
        if not copies:
            return
        best, *others = sorted(copies, key=self._merit)
        assert best.path is not None
        best.why = self._why_best(best, others)
        self._kept.add(best.path)
        for other in others:
            assert other.path is not None
            other.why = self._why_kept(other, other.path, best, best.path)
            other.relation = "identical" if other.file.sha256 == best.file.sha256 else "" if other.why else "copy"
            if not other.why:
                self._spare[other.path] = f"{best.path} holds all of it"

    def _merit(self, copy: Copy) -> tuple[int, ...]:
        """The best sorts first."""
        assert copy.path is not None
        sidecars = len(self._namesakes(copy.path))
        return -math.prod(copy.resolution), -copy.file.size, -sidecars, copy.trigger, len(str(copy.path))

    def _why_best(self, best: Copy, others: list[Copy]) -> str:
        if not others:
            return "no other can stand in for it"
        reasons = (
            "has the most pixels",
            "is the largest file",
            "has sidecars",
            "was learned first",
            "has the shortest path",
        )
        pairs = zip(reasons, self._merit(best), self._merit(others[0]), strict=True)
        return "it " + next((reason for reason, own, other in pairs if own != other), "comes first by name")

    def _why_kept(self, copy: Copy, path: Path, best: Copy, best_path: Path) -> str:
        if keeping.are_one_file(path, best_path):
            return "it is the kept file itself, or a hard link to that"
        if path in self._kept:
            return "it is kept for an earlier group"
        if not copy.file.size:
            return "it is empty, so only its name can matter"
        try:
            return keeping.surplus(copy.file, best.file, exact=self._exact)
        except (OSError, ValueError, ImportError) as error:
            return f"it cannot be compared ({cause_of(error)})"

    def _namesakes(self, path: Path) -> set[Path]:
        """The files beside this one whose names differ only in the suffix, or add one to it."""
        if path.parent not in self._stems:
            self._stems[path.parent] = defaultdict(set)
            with suppress(OSError):
                for other in (Path(entry.path) for entry in os.scandir(path.parent) if entry.is_file()):
                    self._stems[path.parent][other.stem].add(other)
        stems = self._stems[path.parent]
        return (stems[path.stem] | stems[path.name]) - {path}


def _inspected(trigger: int, net: str, file: File, path: Path | None) -> Copy:
    copy = Copy(trigger, net, file, path, why="" if path else "it has no path")
    if path:
        on_disk = keeping.only_at(file, path.__eq__)
        copy.is_there = not keeping.why_unreachable(on_disk)
        copy.file = on_disk if copy.is_there else file
        copy.why = "" if copy.is_there else "it has changed, or is not at this path now"
    if medium := table.of_kind(file.kind):
        with suppress(OSError, ValueError, ImportError):
            copy.resolution = medium.resolution(source_of(copy.file))
    return copy

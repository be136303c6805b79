"""Which of the files in groups of duplicates to keep, and which could go. Nothing is deleted here."""

import math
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
    resolution: tuple[int, ...] = ()
    relation: str = ""  # To the one that is kept: "identical" or "copy". It is empty if they were not compared.
    is_spare: bool = False
    why: str = ""
    is_there: bool = False  # Whether its path has been seen to hold its bytes.

    @property
    def freed(self) -> int:
        """The bytes that deleting it would free."""
        return self.file.size if self.is_spare else 0


def advise(groups: Iterable[Sequence[int]], items: Mapping[int, Item]) -> list[list[Copy]]:
    """The files of each group. A path that one group keeps is spare in no other, and none is spare twice."""
    advised = []
    kept: set[Path | None] = set()
    spare: set[Path | None] = set()
    for group in groups:
        by_net: dict[str, list[Copy]] = defaultdict(list)
        for trigger in group:
            for net, file in items.get(trigger, {}).items():
                if isinstance(file, File):
                    by_net[net] += [_inspected(trigger, net, file, path) for path in file.paths or [None]]
        for copies in by_net.values():
            _choose(copies, kept, spare)
        advised.append([copy for copies in by_net.values() for copy in copies])
    return advised


def _inspected(trigger: int, net: str, file: File, path: Path | None) -> Copy:
    copy = Copy(trigger, net, file, path, why="" if path else "it has no path")
    if path:
        on_disk = keeping.only_at(file, path.__eq__)
        copy.is_there = not keeping.why_unreachable(on_disk)
        copy.file = on_disk if copy.is_there else file
        copy.why = "" if copy.is_there else "it is not at this path now"
    if medium := table.of_kind(file.kind):
        with suppress(OSError, ValueError, ImportError):
            copy.resolution = medium.resolution(source_of(copy.file))
    return copy


def _choose(copies: list[Copy], kept: set[Path | None], spare: set[Path | None]) -> None:
    """Keep the best file of one net, and call each other spare if that holds all of it."""
    there = [copy for copy in copies if copy.is_there and copy.path not in spare]
    for copy in copies:
        if copy.is_there and copy.path in spare:
            copy.why = "it is spare in an earlier group"
    if not there:
        return
    best, *others = sorted(there, key=_merit)
    best.why = _why_best(best, others)
    kept.add(best.path)
    for other in others:
        is_identical = other.file.sha256 == best.file.sha256
        other.why = _why_kept(other, best, kept)
        other.is_spare = not other.why
        other.relation = "identical" if is_identical else "copy" if other.is_spare else ""
        if other.is_spare:
            other.why = f"{best.path} holds all of it"
            spare.add(other.path)


def _merit(copy: Copy) -> tuple[int, int, int, int]:
    """The best sorts first."""
    return -math.prod(copy.resolution), -copy.file.size, copy.trigger, len(str(copy.path))


def _why_best(best: Copy, others: list[Copy]) -> str:
    if not others:
        return "it is the only one that is there"
    reasons = "it has the most pixels", "it is the largest file", "it was learned first", "it has the shortest path"
    pairs = zip(reasons, _merit(best), _merit(others[0]), strict=True)
    return next((reason for reason, own, other in pairs if own != other), "it comes first by name")


def _why_kept(copy: Copy, best: Copy, kept: set[Path | None]) -> str:
    assert copy.path is not None
    assert best.path is not None
    if keeping.are_one_file(copy.path, best.path):
        return "it is the very file that is kept"
    if copy.path in kept:
        return "it is kept for an earlier group"
    try:
        return keeping.surplus(copy.file, best.file)
    except (OSError, ValueError, ImportError) as error:
        return f"it cannot be compared ({cause_of(error)})"

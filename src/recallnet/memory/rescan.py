"""Follow what has happened to learned files on the disk. No file is ever changed, and no item is forgotten."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from recallnet import threads
from recallnet.matching.library import CONTENT
from recallnet.media.extraction import cause_of
from recallnet.media.file import identify
from recallnet.memory.collect import Group, Member, by_stem
from recallnet.memory.files import as_path, locate
from recallnet.memory.intake import Intake, Report
from recallnet.memory.shelf import Shelf
from recallnet.memory.survey import Survey
from recallnet.store.locations import Location, Status
from recallnet.store.log import own_files


@dataclass
class Rescanned(Report):
    """What `Memory.rescan` found.

    Attributes
    ----------
    learned, linked, known, left_out, broken, unsearchable
        As in a `Report`, for the files that were new or edited.
    unchanged
        How many files are where and as they were.
    moved
        The old path and the new one of each file that was moved or renamed, and its trigger.
    edited
        Each path that has other bytes now, with the trigger of its old ones. The new ones are learned as a new item.
    deleted
        Each path at which a file lies no more, with its trigger.
    unreachable
        The folders that could not be looked at, each with the reason. Their files keep their paths.
    gone
        The triggers that have no file left: all were learned in place, and none lies at any path now.
    """

    unchanged: int = 0
    moved: list[tuple[Path, Path, int]] = field(default_factory=list)
    edited: list[tuple[Path, int]] = field(default_factory=list)
    deleted: list[tuple[Path, int]] = field(default_factory=list)
    unreachable: list[tuple[Path, str]] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)


class _Trace(NamedTuple):
    """A path at which an item's file was, and may be no more."""

    path: bytes
    status: Status
    trigger: int
    net: int
    digest: str
    in_place: bool


class Rescan:
    """One run, which `run` carries out."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._store = store = shelf.store
        with store.reading():
            roots = store.locations.roots()
            fingerprints = list(store.locations.fingerprints())
        path = store.database.path
        self._survey = Survey(roots, fingerprints, own_files(path) if path else ())
        self._report = Rescanned(unchanged=self._survey.unchanged, left_out=sorted(self._survey.left_out))
        self._lost: dict[bytes, list[_Trace]] = {}  # By path.
        self._out_of_reach: dict[Path, list[_Trace]] = defaultdict(list)  # By the folder that is.
        self._found: list[tuple[_Trace, Location]] = []
        self._to_learn = set(self._survey.changed)

    def run(self, progress: Callable[[int, int], Any] | None) -> Rescanned:
        """Moves are recorded first, in one transaction. What is left of an interrupted run is found by the next."""
        self._sort_traces()
        self._recognise()
        if self._found or self._lost:
            with self._shelf.writing():
                self._record()
        total = sum(len(group.members) for group in self._groups())
        Intake(self._shelf, self._report).learn(self._groups(), progress, total)
        if self._out_of_reach:
            with self._shelf.writing():
                self._follow_renamed_folders()
        with self._store.reading():
            catalogue = self._store.catalogue
            self._report.gone = [one for one, lost in catalogue.lost().items() if lost == catalogue.count(one)]
        self._report.unreachable = sorted(self._survey.unlisted.items())
        return self._report

    def _sort_traces(self) -> None:
        survey = self._survey
        with self._store.reading():
            traces = {path: own for path in [*survey.changed, *survey.absent] if (own := list(self._traces(path)))}
        for path, own in traces.items():
            if path not in survey.changed and (obstacle := survey.why_unreachable(path, own[0].status)):
                survey.unlisted.setdefault(*obstacle)
                self._out_of_reach[obstacle[0]] += own
            else:
                self._lost[path] = own

    def _traces(self, path: bytes) -> Iterator[_Trace]:
        store = self._store
        for trigger, net, status in store.locations.at(path):
            if entry := store.catalogue.entry(net, trigger):
                in_place = status.size > 0 and not store.blobs.has(trigger, net, CONTENT)
                yield _Trace(path, status, trigger, net, entry.digest, in_place)

    def _recognise(self) -> None:
        """Hash each changed file that has the size of a lost one, to see whether it is that one."""
        sizes = {trace.status.size for own in self._lost.values() for trace in own}
        paths = [path for path, size in self._survey.changed.items() if size in sizes]
        hashed = [one for one in threads.run(self._hashed, paths) if one]
        lost: dict[str, dict[bytes, None]] = defaultdict(dict)  # The paths of each digest, in order.
        by_inode = {}
        for path, (trace, *_) in self._lost.items():
            lost[trace.digest][path] = None
            by_inode[trace.status.device, trace.status.inode] = path
        # Of several lost files with the same bytes, a file is the one at its own path, or else with its own inode.
        choices: list[Callable[[str, Location], bytes | None]] = [
            lambda _, location: location.path,
            lambda _, location: by_inode.get((location.status.device, location.status.inode)),
            lambda digest, _: next(iter(lost[digest]), None),
        ]
        for choose in choices:
            for digest, location in hashed:
                if location.path in self._to_learn and (old := choose(digest, location)) in lost[digest]:
                    assert old is not None
                    del lost[digest][old]
                    self._to_learn.remove(location.path)
                    self._found += [(trace, location) for trace in self._lost.pop(old)]

    def _hashed(self, path: bytes) -> tuple[str, Location] | None:
        try:
            location = locate(as_path(path))._replace(path=path)
            return identify(as_path(path)).sha256, location
        except OSError as error:  # It may be the same file still, so it keeps its path.
            self._report.broken.append((as_path(path), cause_of(error)))
            self._lost.pop(path, None)
            self._to_learn.discard(path)
        except ValueError:
            pass  # It is no file that could have been learned, as learning it will say.
        return None

    def _record(self) -> None:
        report, locations = self._report, self._store.locations
        for path, own in self._lost.items():
            for trace in own:
                if path in self._to_learn:  # It keeps its path until its new bytes have been learned.
                    report.edited.append((as_path(path), trace.trigger))
                else:
                    locations.discard(path, trace.trigger, trace.net)
                    report.deleted.append((as_path(path), trace.trigger))
        for trace, _ in self._found:  # All first, since two files may have swapped their names.
            locations.discard(trace.path, trace.trigger, trace.net)
        for trace, location in self._found:
            if trace.trigger in self._store:
                locations.add(trace.trigger, trace.net, location)
            if trace.path != location.path:
                report.moved.append((as_path(trace.path), as_path(location.path), trace.trigger))
        report.unchanged += len({trace.path for trace, location in self._found if trace.path == location.path})

    def _groups(self) -> Iterator[Group]:
        """Those with a new or edited file. One that was learned by itself, and in no folder, stays alone."""
        loose = set(self._to_learn)
        for listing in self._survey.listings:
            root = listing.root
            for group in by_stem(as_path(root.path), listing.folder, listing.names, root.net):
                paths = {os.fsencode(member.path) for member in group.members}
                loose -= paths
                if not paths.isdisjoint(self._to_learn):
                    yield Group([replace(member, in_place=root.in_place) for member in group.members])
        with self._store.reading():
            names = {number: name for name, (number, _) in self._store.nets.items()}
        for path in sorted(loose):
            for trace in self._lost.get(path, [])[:1]:
                yield Group([Member(as_path(path), net=names[trace.net], in_place=trace.in_place)])

    def _follow_renamed_folders(self) -> None:
        """A file is not out of reach if its very inode has been learned under another path."""
        locations = self._store.locations
        for folder, traces in self._out_of_reach.items():
            for trace in traces:
                for path, status in locations.of(trace.trigger, trace.net):
                    is_same = (status.device, status.inode) == (trace.status.device, trace.status.inode)
                    if is_same and path != trace.path and os.path.lexists(path):
                        locations.discard(trace.path, trace.trigger, trace.net)
                        self._report.moved.append((as_path(trace.path), as_path(path), trace.trigger))
            if not locations.has_any_under(os.fsencode(folder)):
                locations.discard_root(os.fsencode(folder))
                del self._survey.unlisted[folder]

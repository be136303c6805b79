"""Learn groups of files, passing over what the memory already holds, so that a second run resumes the first.

Files are decoded before the store is locked. What to store is decided in the transaction that stores it, so
two runs at once learn each file once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recallnet import threads
from recallnet.media.extraction import cause_of, examine
from recallnet.media.file import File, identify
from recallnet.memory import encoding, files
from recallnet.memory.collect import Group, Member
from recallnet.memory.edits import Edit, Editable, Sighting
from recallnet.memory.holdings import Content, Holdings
from recallnet.memory.unlocked import searching
from recallnet.store.locations import Location

# Both chosen by hand.
_GROUPS_A_THREAD = 16  # That are decoded before any is stored: enough to keep the cores busy.
_BYTES_A_COMMIT = 2**26  # Of the files that share a transaction, unless one group alone has more.


@dataclass
class Report:
    """What became of each file.

    Attributes
    ----------
    learned
        The new triggers.
    linked, known
        Files that joined an older item, and files that it already held, each with that item's trigger.
    unsearchable
        Files that were stored, but that only their exact bytes will recall, each with the reason.
    left_out, broken
        Files that were not stored, each with the reason.
    """

    learned: list[int] = field(default_factory=list)
    linked: list[tuple[Path, int]] = field(default_factory=list)
    known: list[tuple[Path, int]] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)
    broken: list[tuple[Path, str]] = field(default_factory=list)
    unsearchable: list[tuple[Path, str]] = field(default_factory=list)


@dataclass(eq=False)
class _Entry:
    member: Member
    file: File
    location: Location
    kind: str = ""  # Once the file has been decoded, or found among those that the memory holds.
    # Bytes that the memory has are decoded again only if they are to be stored.
    examined: files.Located | None = None

    @property
    def content(self) -> Content:
        return Content(self.member.net or self.kind, self.file.sha256)

    def decoded(self) -> files.Located:
        """The file, examined now if it has not been yet."""
        if self.examined is None:
            examined = examine(self.file, self.member.path)
            # Nothing reads a file that stays in place again, so this is the one check that it has its digest still.
            if self.member.in_place and files.locate(self.member.path) != self.location:
                raise files.changed(self.file)
            self.examined = files.located(examined, self._kept_location, in_place=self.member.in_place)
        return self.examined

    def sighting(self) -> Sighting:
        return Sighting(*self.content, self._kept_location, None if self.member.in_place else self.file)

    @property
    def _kept_location(self) -> Location | None:
        return self.location if self.member.keep_path else None


class _Task(NamedTuple):
    """Entries that are to be one item, with their group, or with None for one entry that stands alone."""

    entries: list[_Entry]
    group: Group | None

    @property
    def texts(self) -> dict[str, str]:
        return self.group.texts if self.group else {}


@dataclass(frozen=True)
class _Plan:
    """What is to become of a group. The `rest` want a net that is taken, and will each stand alone."""

    trigger: int | None  # Of the item that holds the `known`, and is to get the `new` and the `texts`.
    known: list[_Entry]
    new: list[_Entry]
    texts: dict[str, str]
    rest: list[_Entry]


class Intake:
    """One run of `learn_files`, which notes in `report` what it does."""

    def __init__(self, memory: Editable, report: Report) -> None:
        self._memory = memory
        self._report = report
        self._holdings = Holdings(memory)

    def learn(self, groups: Iterable[Group], progress: Callable[[int, int], Any] | None, total: int) -> None:
        """Store the groups, a few in each transaction. `progress` gets the files that are done, and their total."""
        done = 0
        for batch in batched(groups, _GROUPS_A_THREAD * threads.count(), strict=False):
            read = iter(self._read([member for group in batch for member in group.members]))
            waiting: deque[_Task] = deque()
            for group in batch:
                entries = [entry for _ in group.members if (entry := next(read))]
                # A caption waits for its file: stored alone, it could not be joined to that file later.
                if entries or (group.texts and not group.members):
                    waiting.append(_Task(entries, group))
            while waiting:
                self._place(waiting)
            for group in batch:
                done += len(group.members)
                if progress:
                    progress(done, max(done, total))

    def _read(self, members: list[Member]) -> list[_Entry | None]:
        """Hash each file, and decode those that the memory does not hold. A broken one gives None."""

        def identified(member: Member) -> _Entry | None:
            with self._noting_fault(member):
                location = files.locate(member.path)
                return _Entry(member, identify(member.path, member.folder), location)
            return None

        def with_kind(entry: _Entry | None) -> _Entry | None:
            if entry:
                with self._noting_fault(entry.member):
                    entry.kind = self._holdings.kinds.get(entry.file.sha256) or entry.decoded().file.kind
            return entry if entry and entry.kind else None

        entries = threads.run(identified, members)
        searching(self._memory.reading, lambda: self._holdings.cover(one.file.sha256 for one in entries if one))
        return threads.run(with_kind, entries)

    @contextmanager
    def _noting_fault(self, member: Member) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # No one file may stop the rest, whatever its decoder raises.
            self._report.broken.append((member.path, cause_of(error)))

    def _place(self, waiting: deque[_Task]) -> None:
        """Carry out the first tasks in one transaction, or else drop a file that is refused."""
        tasks = _independent(waiting)
        try:
            for plan in searching(self._memory.reading, lambda: self._plans(tasks)):
                for entry in plan.new:
                    with _blaming(entry):
                        entry.decoded()
            with self._memory.writing():
                plans = self._plans(tasks)
                triggers = self._write(plans)
        except _Refused as refused:
            self._holdings.distrust()
            self._report.broken.append((refused.entry.member.path, str(refused)))
            (task,) = (task for task in tasks if refused.entry in task.entries)
            if len(task.entries) == 1:
                waiting.remove(task)
            task.entries.remove(refused.entry)
            return
        for plan, trigger in zip(plans, triggers, strict=True):
            waiting.popleft()
            self._note(plan, trigger)
        waiting.extendleft(_Task([entry], None) for entry in reversed(plans[-1].rest))

    def _plans(self, tasks: list[_Task]) -> list[_Plan]:
        """Those up to the first that leaves entries over, so that items keep the order of their files."""
        digests = [entry.file.sha256 for task in tasks for entry in task.entries]
        self._holdings.cover(digests if all(task.entries for task in tasks) else None)
        plans = [self._plan(*task) for task in tasks]
        return plans[: 1 + len(list(takewhile(lambda plan: not plan.rest, plans)))]

    def _plan(self, entries: list[_Entry], group: Group | None) -> _Plan:
        holdings = self._holdings
        texts = group.texts if group else {}
        offered = {entry.content for entry in entries}
        stems = {entry.member.path.stem for entry in entries}
        named = {entry.member.net for entry in entries if entry.member.net} | set(texts)
        trigger = holdings.forerunner(offered, texts, stems, named) if group else None
        if trigger is None:
            chosen = _one_a_net(entries)
            rest = [entry for entry in entries if entry not in chosen]
            contents = [*(entry.content for entry in chosen), *map(Content._make, texts.items())]
            if (holder := holdings.holder(contents)) is not None:
                return _Plan(holder, chosen, [], {}, rest)
            return _Plan(None, [], chosen, texts, rest)
        held = holdings.contents(trigger)
        taken = {net for net, _ in held}
        known = [entry for entry in entries if entry.content in held]
        new = _one_a_net(entry for entry in entries if entry.content.net not in taken)
        rest = [entry for entry in entries if entry.content not in held and entry not in new]
        return _Plan(trigger, known, new, {net: text for net, text in texts.items() if net not in taken}, rest)

    def _write(self, plans: list[_Plan]) -> list[int]:
        nets = self._memory.nets()
        edits = []
        for plan in plans:
            values: dict[str, Any] = {}
            for entry in plan.new:
                with _blaming(entry):
                    name = entry.content.net
                    values[name] = entry.decoded()
                    nets[name] = nets.get(name) or encoding.new_net(name, [values[name]])
                    encoding.encode(nets[name], np.zeros(1, np.int64), [values[name]])  # The net may hold no files.
            edits.append(Edit(plan.trigger, values | plan.texts, [entry.sighting() for entry in plan.known]))
        try:
            triggers = self._memory.apply(edits)
        except files.ChangedError as error:
            entries = (entry for plan in plans for entry in plan.new + plan.known)
            raise _Refused(next(one for one in entries if one.file.sha256 == error.digest), str(error)) from None
        self._holdings.note(
            (trigger, name, value if isinstance(value, str) else value.file)
            for trigger, edit in zip(triggers, edits, strict=True)
            for name, value in edit.values.items()
        )
        return triggers

    def _note(self, plan: _Plan, trigger: int) -> None:
        report = self._report
        report.known += [(entry.member.path, trigger) for entry in plan.known]
        if plan.trigger is None:
            report.learned.append(trigger)
        else:
            report.linked += [(entry.member.path, trigger) for entry in plan.new]
        reasons = ((entry.member.path, entry.decoded().unsearchable) for entry in plan.new)
        report.unsearchable += [(path, reason) for path, reason in reasons if reason]


class _Refused(Exception):
    """One file of a group could not be stored."""

    def __init__(self, entry: _Entry, cause: str) -> None:
        super().__init__(cause)
        self.entry = entry


@contextmanager
def _blaming(entry: _Entry) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, ImportError, MemoryError) as error:
        raise _Refused(entry, cause_of(error)) from None


def _independent(waiting: Iterable[_Task]) -> list[_Task]:
    """The first tasks, for as long as what becomes of each cannot depend on the others."""
    tasks: list[_Task] = []
    taken: set[str] = set()
    size = 0
    for task in waiting:
        digests = {entry.file.sha256 for entry in task.entries}
        size += sum(entry.file.size for entry in task.entries if not entry.member.in_place)
        if tasks and (size > _BYTES_A_COMMIT or not taken.isdisjoint(digests or task.texts.values())):
            break
        taken.update(digests, task.texts.values())
        tasks.append(task)
    return tasks


def _one_a_net(entries: Iterable[_Entry]) -> list[_Entry]:
    chosen: dict[str, _Entry] = {}
    for entry in entries:
        chosen.setdefault(entry.content.net, entry)
    return list(chosen.values())

"""Learn groups of files, passing over what the memory already holds, so that a second run resumes the first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from recallnet import threads
from recallnet.media.file import File, identify
from recallnet.memory import files
from recallnet.memory.collect import Group, Member

Content = tuple[str, str]  # A net, and its file's digest or its text.

_GROUPS_A_THREAD = 8


@dataclass
class Report:
    """What became of each file."""

    learned: list[int] = field(default_factory=list)  # New triggers.
    linked: list[tuple[Path, int]] = field(default_factory=list)  # Files that joined an older item.
    known: list[tuple[Path, int]] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)
    broken: list[tuple[Path, str]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Entry:
    member: Member
    file: File
    upload: files.Upload | None  # None if the memory has these bytes, which then are not decoded again.

    @property
    def content(self) -> Content:
        return self.member.net or self.file.kind, self.file.sha256


class Learner(Protocol):
    def learn(self, item: Mapping[str, Any]) -> int: ...

    def link(self, trigger: int, item: Mapping[str, Any]) -> None: ...


class Intake:
    """`held` gives the net, trigger and value of every file and text that the memory has."""

    def __init__(self, memory: Learner, held: Iterable[tuple[str, int, Any]], report: Report) -> None:
        self._memory, self._report = memory, report
        self._contents: dict[int, set[Content]] = defaultdict(set)
        self._holders: dict[Content, list[int]] = defaultdict(list)
        self._stems: dict[int, set[str]] = defaultdict(set)
        self._kinds: dict[str, str] = {}  # By digest.
        for net, trigger, value in held:
            self._note(trigger, {net: value})

    def learn(self, groups: Sequence[Group], progress: Callable[[int, int], Any] | None) -> None:
        done, total = 0, sum(len(group.members) for group in groups)
        for part in threads.spans(len(groups), _GROUPS_A_THREAD * threads.count()):
            entries = iter(
                threads.run(self._read, [member for group in groups[part] for member in group.members])
            )
            for group in groups[part]:
                self._place([entry for _ in group.members if (entry := next(entries))], group.texts)
                done += len(group.members)
                if progress:
                    progress(done, total)

    def _read(self, member: Member) -> _Entry | None:
        try:
            file = identify(member.path, member.folder)
            if self._kinds.get(file.sha256) == file.kind:
                return _Entry(member, file, None)
            upload = files.examine(file, member.path)
            return _Entry(member, upload.file, upload)
        except (ValueError, OSError, ImportError) as error:
            self._report.broken.append((member.path, getattr(error, "strerror", None) or str(error)))
            return None

    def _place(self, entries: list[_Entry], texts: dict[str, str]) -> None:
        """Make one item of a group, and one more of each file whose net is taken."""
        if (trigger := self._older_item(entries, texts)) is not None:
            held = self._contents[trigger]
            self._report.known += [(entry.member.path, trigger) for entry in entries if entry.content in held]
            entries = [entry for entry in entries if entry.content not in held]
            taken = {net for net, _ in held}
            chosen = _one_a_net([entry for entry in entries if entry.content[0] not in taken])
            self._store(chosen, {net: text for net, text in texts.items() if net not in taken}, trigger)
        else:
            chosen = _one_a_net(entries)
            self._store(chosen, texts)
        for entry in entries:
            if entry not in chosen:
                self._store([entry], {})

    def _older_item(self, entries: list[_Entry], texts: dict[str, str]) -> int | None:
        """The item that is this group as it was before: it has nothing that the group lacks, and its stem."""
        offered = {entry.content for entry in entries} | set(texts.items())
        stems = {entry.member.path.stem for entry in entries}
        named = {entry.member.net for entry in entries} | set(texts)
        fitting = [
            trigger
            for entry in entries
            for trigger in self._holders.get(entry.content, [])
            if self._stems[trigger] & stems
            and all(
                content in offered
                for content in self._contents[trigger]
                if content[0] in named or content[1] in self._kinds
            )
        ]
        return max(fitting, key=lambda trigger: (len(self._contents[trigger]), -trigger), default=None)

    def _store(self, entries: list[_Entry], texts: dict[str, str], trigger: int | None = None) -> None:
        wanted = {entry.content for entry in entries} | set(texts.items())
        if not wanted:
            return
        if trigger is None:
            holders = min((self._holders.get(content, []) for content in wanted), key=len)
            if (holder := next((t for t in holders if wanted <= self._contents[t]), None)) is not None:
                self._report.known += [(entry.member.path, holder) for entry in entries]
                return
        try:
            item: dict[str, Any] = {
                e.content[0]: e.upload or files.examine(e.file, e.member.path) for e in entries
            } | texts
            if trigger is None:
                self._report.learned.append(trigger := self._memory.learn(item))
            else:
                self._memory.link(trigger, item)
                self._report.linked += [(entry.member.path, trigger) for entry in entries]
        except (ValueError, OSError) as error:
            if not entries:
                raise
            self._report.broken += [(entry.member.path, str(error)) for entry in entries]
        else:
            self._note(trigger, {entry.content[0]: entry.file for entry in entries} | texts)

    def _note(self, trigger: int, item: dict[str, Any]) -> None:
        for net, value in item.items():
            content = net, value.sha256 if isinstance(value, File) else value
            self._contents[trigger].add(content)
            self._holders[content].append(trigger)
            if isinstance(value, File):
                self._stems[trigger].add(Path(value.name).stem)
                self._kinds[value.sha256] = value.kind


def _one_a_net(entries: Iterable[_Entry]) -> list[_Entry]:
    chosen: dict[str, _Entry] = {}
    for entry in entries:
        chosen.setdefault(entry.content[0], entry)
    return list(chosen.values())

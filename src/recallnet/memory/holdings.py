"""Which items hold which files and texts, so that learning a folder can pass over what is known."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recallnet.media.file import File
from recallnet.memory.edits import Editable

_SPARE_ITEMS = 1024  # Chosen by hand. What is held may grow by this many, or to twice its size, before it is dropped.


class Content(NamedTuple):
    """What an item holds in one net."""

    net: str
    value: str  # A file's digest, or a text.


@dataclass
class _Item:
    files: set[Content] = field(default_factory=set)
    texts: set[Content] = field(default_factory=set)
    stems: set[str] = field(default_factory=set)
    filed: set[int] | None = None  # Its set in `Holdings._filed`.

    @property
    def contents(self) -> set[Content]:
        """Its files and texts."""
        return self.files | self.texts


class Holdings:
    """Call `cover` while the memory is being read or written, and then ask about the files that it was given.

    Only the items that hold those files are read, so learning a folder takes no more RAM as the memory grows.
    """

    def __init__(self, memory: Editable) -> None:
        self._memory = memory
        self._position: Hashable = None  # Of the memory, for what is held.
        self._clear()

    def _clear(self) -> None:
        self._covered: set[str] | None = set()  # The digests whose holders have been read, or None once all have.
        self._most_items = 0
        self._items: dict[int, _Item] = defaultdict(_Item)
        self._holders: dict[Content, set[int]] = defaultdict(set)
        # Each item is filed under the rarest of its files, and there by the nets of its texts. So a file that
        # thousands of items share, such as a licence, leads to few of them.
        self._filed: dict[Content, dict[frozenset[str], set[int]]] = defaultdict(dict)
        self.kinds: dict[str, str] = {}  # Of the files, by digest.

    def cover(self, digests: Iterable[str] | None) -> None:
        """Read the items that hold these files, or with None all items. The search may restart."""
        is_overfull = self._covered is not None and max(len(self._items), len(self._covered)) > self._most_items
        if self._position != self._memory.position() or is_overfull:
            self._clear()
            self._position = self._memory.position()
        if self._covered is None:
            return
        if digests is None:
            self._take(self._memory.records(None))
            self._covered = None
        elif wanted := set(digests) - self._covered:
            unread = [trigger for trigger in self._memory.holders(wanted).tolist() if trigger not in self._items]
            self._take(self._memory.records(np.array(unread, np.int64)) if unread else [])
            self._covered |= wanted
            self._most_items = self._most_items or 2 * max(len(self._items), len(wanted)) + _SPARE_ITEMS

    def note(self, records: Iterable[tuple[int, str, File | str]]) -> None:
        """Take in what the caller has just written, in the transaction in which it called `cover`."""
        self._take(records)
        self._position = self._memory.position()

    def distrust(self) -> None:
        """Read everything again, since a write has failed."""
        self._position = None

    def contents(self, trigger: int) -> set[Content]:
        """An item's files and texts."""
        return self._items[trigger].contents

    def holder(self, contents: Collection[Content]) -> int | None:
        """The oldest item that holds all of these, if there is one."""
        sets = sorted((self._holders.get(content, set()) for content in contents), key=len)
        return min(set.intersection(*sets) if sets[1:] else sets[0], default=None)

    def forerunner(
        self, files: Collection[Content], texts: Mapping[str, str], stems: set[str], nets: Collection[str]
    ) -> int | None:
        """The item that is this group as it was before, if there is one.

        It has one of the group's `stems`, no file that the group lacks, and no other text in the group's `nets`.
        """

        def fits(item: _Item) -> bool:
            same_texts = all(texts.get(net) == text for net, text in item.texts if net in nets)
            return bool(item.stems & stems) and same_texts and all(file in files for file in item.files)

        fitting = [trigger for trigger in self._candidates(files, texts) if fits(self._items[trigger])]
        return max(fitting, key=lambda trigger: (len(self.contents(trigger)), -trigger), default=None)

    def _candidates(self, files: Collection[Content], texts: Mapping[str, str]) -> Iterator[int]:
        for file in files:
            for nets, triggers in self._filed.get(file, {}).items():
                by_text = (self._holders.get(Content(net, texts[net]), set()) for net in nets if net in texts)
                yield from triggers.intersection(*by_text)

    def _take(self, records: Iterable[tuple[int, str, File | str]]) -> None:
        changed = set()
        for trigger, net, value in records:
            self._add(trigger, net, value)
            changed.add(trigger)
        for trigger in changed:
            self._file(trigger)

    def _add(self, trigger: int, net: str, value: File | str) -> None:
        item = self._items[trigger]
        if isinstance(value, File):
            item.files.add(content := Content(net, value.sha256))
            item.stems.update(path.stem for path in (Path(value.name), *value.paths))
            self.kinds[value.sha256] = value.kind
        else:
            item.texts.add(content := Content(net, value))
        self._holders[content].add(trigger)

    def _file(self, trigger: int) -> None:
        item = self._items[trigger]
        if item.filed is not None:
            item.filed.discard(trigger)
        if item.files:
            rarest = min(item.files, key=lambda file: len(self._holders[file]))
            item.filed = self._filed[rarest].setdefault(frozenset(net for net, _ in item.texts), set())
            item.filed.add(trigger)

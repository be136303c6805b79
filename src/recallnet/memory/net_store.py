"""One net of files or of text, as its searches see it: in one store, or through the same calls in many."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from recallnet import locks
from recallnet._types import Array, Ints
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.matching.library import CONTENT, FEATURES, Library
from recallnet.matching.medium import FileMedium
from recallnet.matching.net import Net
from recallnet.matching.words import Hits, Probes
from recallnet.media.file import File
from recallnet.memory import encoding, files, indexing
from recallnet.memory.unlocked import restart_after
from recallnet.store.catalogue import Entry, Section
from recallnet.store.postings import VALUE_BITS
from recallnet.store.store import Mark, Store

#: Some triggers, and the features of each.
Gained = tuple[list[int], list[bytes]]


class Tally(NamedTuple):
    """How much a net holds of one medium."""

    values: int
    feature_bytes: int


class NetStore(Protocol):
    """Its methods may be called only while the memory is being read, and within `unlocked.searching`."""

    net: Net

    def position(self) -> Hashable:
        """How far the memory has come. It changes with every learn, link and forget."""

    def forgotten(self, since: Hashable) -> Ints:
        """The triggers that have been forgotten since a `position`."""

    def gained(self, medium: FileMedium, since: Hashable | None) -> Iterable[Gained]:
        """The searchable values that have come since a `position`, or all of them."""

    def sections(self) -> list[Section]:
        """What kinds of file it holds."""

    def holders(self, digest: str) -> list[tuple[bool, int]]:
        """For each item that holds this file: whether it has lost any that it learned in place, and its trigger."""

    def entry(self, trigger: int) -> Entry | None:
        """The file that a trigger holds, if any."""

    def tally(self, medium: FileMedium) -> Tally:
        """What can be searched. If features must first be extracted, the search restarts."""

    def require_words(self, medium: FileMedium) -> None:
        """If the inverted index lacks the net's words, restart the search once it has them."""

    def read_many(self, ranges: Sequence[tuple[int, int, int]], role: str) -> list[bytes]:
        """As `Library.read_many`."""

    def nearest(self, lexicon: str, probes: Probes, count: int, most: int, allowed: Filter) -> tuple[Array, Ints]:
        """The distances and the ids of the postings that `Library.nearest` finds, as `top_k` gives them."""

    def between(self, lexicon: str, low: int, high: int) -> Array:
        """The postings in a range of words, in any order."""


class NetLibrary(Library):
    """One medium's part of a net. `refresh` must be called before each search."""

    def __init__(self, source: NetStore, medium: FileMedium) -> None:
        self._source = source
        self._medium = medium
        self._count = 0
        self.feature_bytes = 0

    def __len__(self) -> int:
        return self._count

    def refresh(self) -> None:
        """Count the values again."""
        self._count, self.feature_bytes = self._source.tally(self._medium)

    def read_many(self, ranges: Sequence[tuple[int, int, int]], role: str = FEATURES) -> list[bytes]:
        return self._source.read_many(ranges, role) if ranges else []

    def digest(self, trigger: int) -> str:
        entry = self._source.entry(trigger)
        return entry.digest if entry else f"trigger {trigger}"

    def nearest(self, lexicon: str, probes: Probes, count: int, most: int, allowed: Filter = EVERYTHING) -> Hits:
        distances, ids = self._source.nearest(indexing.lexicon_of(self._medium, lexicon), probes, count, most, allowed)
        rows, columns = np.nonzero(np.isfinite(distances))
        return Hits(rows, distances[rows, columns].astype(np.int64), *np.divmod(ids[rows, columns], 2**VALUE_BITS))

    def between(self, lexicon: str, low: int, high: int) -> tuple[Array, Ints, Ints]:
        words, ids = self._source.between(indexing.lexicon_of(self._medium, lexicon), low, high).T
        order = np.lexsort((ids, words))
        return words[order], *np.divmod(ids[order].astype(np.int64), 2**VALUE_BITS)


class LocalNet:
    """The `NetStore` of one store."""

    def __init__(self, net: Net, store: Store, number: int) -> None:
        self.net = net
        self._store = store
        self._number = number
        self._holds_files = net.kind == "file"
        self._unreachable: set[int] = set()  # Files learned in place, whose features could not be brought up to date.
        self._indexing = locks.new_lock()  # So that the work is done once, however many threads meet the need.

    def position(self) -> Mark:
        return self._store.mark

    def forgotten(self, since: Hashable) -> Ints:
        assert isinstance(since, Mark)
        return self._store.since(self._number, since)[0]

    def gained(self, medium: FileMedium, since: Hashable | None) -> Iterator[Gained]:
        assert since is None or isinstance(since, Mark)
        store = self._store
        for rows in store.since(self._number, since or Mark())[1]:
            if not self._holds_files:
                yield rows.triggers.tolist(), rows.values()
                continue
            for trigger in rows.triggers.tolist():
                if store.catalogue.has_features(self._number, trigger, medium.name, medium.version):
                    yield [trigger], [store.features.read(trigger, self._number, FEATURES)]

    def sections(self) -> list[Section]:
        return self._store.catalogue.sections(self._number)

    def holders(self, digest: str) -> list[tuple[bool, int]]:
        catalogue = self._store.catalogue
        return [(bool(catalogue.lost(one)), one) for one, net in catalogue.holders(digest) if net == self._number]

    def entry(self, trigger: int) -> Entry | None:
        return self._store.catalogue.entry(self._number, trigger)

    def tally(self, medium: FileMedium) -> Tally:
        store, number = self._store, self._number
        if not self._holds_files:
            return store.database.cached(("tally", number), lambda: Tally(store.count(number), store.size(number)))
        own = [section for section in self.sections() if section.kind == medium.name]
        if any(section.version != medium.version for section in own) and len(self._outdated(medium)):
            restart_after([lambda: self._derive(medium)])
        current = [section for section in own if section.version == medium.version]
        return Tally(sum(one.searchable for one in current), sum(one.feature_bytes for one in current))

    def require_words(self, medium: FileMedium) -> None:
        def index() -> None:
            with self._store.indexing():
                if not indexing.has_indexed_rows(self._store, self._number, medium):
                    indexing.index_all_rows(self._store, self._number, medium)

        if not self._holds_files and not indexing.has_indexed_rows(self._store, self._number, medium):
            restart_after([index])

    def read_many(self, ranges: Sequence[tuple[int, int, int]], role: str) -> list[bytes]:
        if not self._holds_files:
            values = self._rows({trigger for trigger, _, _ in ranges}) if role == FEATURES else {}
            return [values.get(trigger, b"")[start:stop] for trigger, start, stop in ranges]
        if role == CONTENT:
            return [self._content(*one) for one in ranges]
        return [self._store.features.read(trigger, self._number, role, start, stop) for trigger, start, stop in ranges]

    def nearest(self, lexicon: str, probes: Probes, count: int, most: int, allowed: Filter) -> tuple[Array, Ints]:
        with locks.importing:
            from recallnet.search.postings import nearest_postings

        ranges = probes.ranges()
        runs = self._store.postings.runs(self._number, lexicon, ranges[:, 0], ranges[:, 1], probes.variants.reshape(-1))
        words = np.column_stack([probes.words, probes.firm])
        return nearest_postings(runs, ranges, words, count, most, allowed.triggers)

    def between(self, lexicon: str, low: int, high: int) -> Array:
        lows, highs = np.array([[low], [high]], np.uint64)
        runs = self._store.postings.runs(self._number, lexicon, lows, highs)
        return np.concatenate([run[(run[:, 0] >= lows) & (run[:, 0] <= highs)] for run in runs])

    def file(self, trigger: int, *, load: bool = False) -> File:
        """The file that a trigger holds."""
        (rows,) = self._store.read(self._number, np.array([trigger]))
        return files.attached(encoding.decode(self.net, rows)[0], self._store, trigger, self._number, load=load)

    def _rows(self, triggers: set[int]) -> dict[int, bytes]:
        blocks = self._store.read(self._number, np.array(sorted(triggers), np.int64))
        return {key: value for rows in blocks for key, value in zip(rows.triggers.tolist(), rows.values(), strict=True)}

    def _content(self, trigger: int, start: int, stop: int) -> bytes:
        if self._store.blobs.has(trigger, self._number, CONTENT):
            return self._store.blobs.read(trigger, self._number, CONTENT, start, stop)
        return self.file(trigger).data[start:stop]

    def _outdated(self, medium: FileMedium) -> Ints:
        outdated = self._store.catalogue.outdated(self._number, medium.name, medium.version)
        return outdated[~np.isin(outdated, list(self._unreachable))]

    def _derive(self, medium: FileMedium) -> None:
        with self._indexing:
            with self._store.reading():
                outdated = self._outdated(medium)
            self._unreachable.update(indexing.derive(self._store, self.net, self._number, medium, outdated))

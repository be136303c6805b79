"""Searches in a net of files or of text, which may lie in one store or in many."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recallnet import threads
from recallnet._types import Ints
from recallnet.errors import UnreachableError, UnreadableError
from recallnet.matching.candidates import NOTHING, Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.filters import Filter
from recallnet.matching.library import END, FEATURES
from recallnet.matching.medium import FileMedium
from recallnet.matching.net import refusal
from recallnet.matching.pipeline import Query
from recallnet.matching.source import suffix_of
from recallnet.media import table
from recallnet.media.cue import Cue
from recallnet.memory.cues import Cues
from recallnet.memory.loaded import LoadedMedium
from recallnet.memory.net_search import NetSearch
from recallnet.memory.net_store import NetStore
from recallnet.memory.unlocked import Work, restart_after, searching

#: Holds the memory's lock, and sees one snapshot.
Reading = Callable[[], AbstractContextManager[None]]


def new_search(source: NetStore) -> ContentSearch:
    """The search that suits a net."""
    medium = table.of_inline_values(source.net)
    return FileSearch(source) if medium is None else InlineSearch(source, medium)


class ContentSearch(NetSearch):
    """A medium's index is loaded only when a cue of that medium comes."""

    def __init__(self, source: NetStore) -> None:
        self.net = source.net
        self._source = source
        self._loaded: dict[str, LoadedMedium] = {}  # By kind.

    def drop_forgotten(self) -> None:
        """Hold nothing in RAM of the items that have been forgotten."""
        for loaded in self._loaded.values():
            loaded.drop_forgotten()

    def copies(self, triggers: Sequence[int], reading: Reading) -> list[Ranking]:
        """Outside the lock: for each of these stored values, the items in which it is found. It may be among them."""

        def read(trigger: int, role: str = FEATURES, start: int = 0, stop: int = END) -> bytes:
            with reading():
                return self._source.read_many([(trigger, start, stop)], role)[0]

        def cue_of(trigger: int) -> Any:
            with suppress(UnreachableError):
                return media[trigger].cue_from_store(read, trigger) if trigger in media else None
            return None

        def search(trigger: int, cue: Any) -> Ranking:
            if cue is None or self._medium_of(trigger) is None:  # It may have been forgotten meanwhile.
                return NOTHING
            return self._load(media[trigger]).match([Query(cue, exhaustive=True)])[0]

        media = searching(reading, partial(self._load_for, triggers))
        cues = threads.run(cue_of, triggers)
        return [searching(reading, partial(search, *pair)) for pair in zip(triggers, cues, strict=True)]

    @abstractmethod
    def _medium_of(self, trigger: int) -> FileMedium | None:
        """That which can search with this item's value."""

    def _load_for(self, triggers: Sequence[int]) -> dict[int, FileMedium]:
        media = {trigger: medium for trigger in triggers if (medium := self._medium_of(trigger))}
        for medium in set(media.values()):
            self._load(medium)
        return media

    def _load(self, medium: FileMedium) -> LoadedMedium:
        """The medium's index, brought up to date. The search may restart."""
        loaded = self._loaded.get(medium.name)
        if loaded is None or loaded.version != medium.version:
            self._loaded[medium.name] = loaded = LoadedMedium(medium, self._source)
        loaded.follow()
        return loaded


class FileSearch(ContentSearch):
    """A net of files may hold any media, and takes a cue of any."""

    def carriers(self, cues: Cues) -> Sequence[Carriers | None]:
        """A file is never a tag."""
        return [None] * len(cues)

    def prepare(self, cues: Cues, filters: Sequence[Filter]) -> None:
        """A file is decoded only if its bytes do not settle it, and the net holds some of its kind."""
        work: list[Work] = []
        for cue, allowed in zip(cues.each, filters, strict=True):
            if cue.is_prepared():
                continue
            if not cue.file:
                work.append(partial(self._prepare_value, cue))
            elif not len(self._same_bytes(cue, allowed)) and self._could_match(cue):
                work.append(cue.prepare)
        restart_after(work)

    def match(self, cues: Cues, filters: Sequence[Filter]) -> list[Ranking]:
        """Look each cue up by its digest, and send it through its medium's pipeline for any other matches."""
        rankings = [NOTHING] * len(cues)
        searches: list[tuple[int, Callable[[], Ranking]]] = []
        for place, (cue, allowed) in enumerate(zip(cues.each, filters, strict=True)):
            if len(same := self._same_bytes(cue, allowed)):
                rankings[place] = Ranking.exact(same)
                medium = self._medium_of(int(same[0]))
                if medium and self._count_of(medium.name) > len(same):
                    with suppress(ImportError):  # Its very bytes are recalled even where its decoder is not installed.
                        searches.append((place, partial(_others, self._load(medium), int(same[0]), allowed)))
            elif cue.is_prepared() and (prepared := cue.prepare()) and self._count_of(prepared.medium.name):
                searches.append((place, partial(_match, self._load(prepared.medium), Query(prepared.form, allowed))))
        for place, search in searches:  # Only now, since loading may restart the search.
            rankings[place] = rankings[place].followed_by(search()) if len(rankings[place]) else search()
        return [self._with_best_holder_first(ranking) for ranking in rankings]

    def _with_best_holder_first(self, ranking: Ranking) -> Ranking:
        """Of the matches that hold the winner's very bytes, one that has lost a file yields to one that has not."""
        entry = self._source.entry(int(ranking.triggers[0])) if (ranking.p_values[1:2] < 1).any() else None
        if entry is None:
            return ranking
        holders = self._holders(entry.digest)
        triggers = ranking.triggers.copy()
        triggers[np.isin(triggers, holders)] = holders[np.isin(holders, triggers)]
        return replace(ranking, triggers=triggers)

    def _holders(self, digest: str) -> Ints:
        return np.array([trigger for _, trigger in sorted(self._source.holders(digest))], np.int64)

    def _medium_of(self, trigger: int) -> FileMedium | None:
        entry = self._source.entry(trigger)
        return table.of_kind(entry.kind) if entry else None

    def _count_of(self, kind: str) -> int:
        return sum(section.files for section in self._source.sections() if section.kind == kind)

    def _same_bytes(self, cue: Cue, allowed: Filter) -> Ints:
        return allowed.select(self._holders(cue.file.sha256)) if cue.file else NOTHING.triggers

    def _could_match(self, cue: Cue) -> bool:
        """Whether the net holds a kind that this file may be of.

        Raises ImportError if it is named like files whose plug-in is missing, since "never seen" would then be a guess.
        """
        assert cue.file is not None
        suffix = suffix_of(cue.file.name)
        sections = self._source.sections()
        for section in sections:
            if suffix and suffix == section.suffix and table.is_missing(section.kind):
                raise table.unregistered(section.kind)
        return not {section.kind for section in sections}.isdisjoint(cue.possible_kinds())

    def _prepare_value(self, cue: Cue) -> None:
        try:
            cue.prepare()
        except UnreadableError:
            raise
        except ValueError as error:
            raise refusal(self.net, str(error)) from None


class InlineSearch(ContentSearch):
    """A net whose rows hold one medium's values as they are, such as `str`. It takes only cues of that medium."""

    def __init__(self, source: NetStore, medium: FileMedium) -> None:
        super().__init__(source)
        self._medium = medium

    def carriers(self, cues: Cues) -> Sequence[Carriers | None]:
        """Ask the index."""
        self.prepare(cues)
        loaded = self._load(self._medium)
        return [loaded.carriers(cue.prepare_as(self._medium).form) for cue in cues.each]

    def prepare(self, cues: Cues, filters: Sequence[Filter] = ()) -> None:
        """Decode the cues that are files."""
        for cue in cues.each:
            if not cue.is_named_file and not cue.is_value_of(self._medium):
                raise refusal(self.net, f"it holds {self.net}, but the cue is {cue.value!r:.40}")
        waiting = [cue for cue in cues.each if not cue.is_prepared(self._medium)]
        restart_after([partial(cue.prepare_as, self._medium) for cue in waiting])

    def match(self, cues: Cues, filters: Sequence[Filter]) -> list[Ranking]:
        """Run the pipeline."""
        pairs = zip(cues.each, filters, strict=True)
        queries = [Query(cue.prepare_as(self._medium).form, allowed) for cue, allowed in pairs]
        return self._load(self._medium).match(queries)

    def _medium_of(self, trigger: int) -> FileMedium:
        return self._medium


def _match(loaded: LoadedMedium, query: Query[Any]) -> Ranking:
    return loaded.match([query])[0]


def _others(loaded: LoadedMedium, trigger: int, allowed: Filter) -> Ranking:
    """What else a stored file matches, if it can be decoded here."""
    try:
        cue = loaded.medium.cue_from_store(loaded.library.read, trigger)
    except ImportError, UnreachableError:
        return NOTHING
    return _match(loaded, Query(cue, allowed))

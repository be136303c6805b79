"""One medium's index of one net: held in RAM while the net is small, and over the inverted index once it is large."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

from recallnet.errors import StoreError, UnreachableError
from recallnet.matching.candidates import NOTHING, Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.medium import FileMedium
from recallnet.matching.net import refusal
from recallnet.matching.pipeline import Index, Query, Searcher
from recallnet.memory.net_store import NetLibrary, NetStore


class LoadedMedium:
    """Its methods may be called only while the memory is being read. `follow` comes before each search."""

    def __init__(self, medium: FileMedium, source: NetStore) -> None:
        self.medium = medium
        self.version = medium.version
        self.library = NetLibrary(source, medium)
        self._source = source
        self._searcher: Searcher[Any] | None = None
        self._position: Hashable | None = None  # How far that has followed the memory.
        self._held: set[int] = set()  # What it has been given, if it is an `Index`.

    def follow(self) -> None:
        """Catch up with the memory. If something must first be indexed, the search restarts."""
        self.library.refresh()
        is_large = self.library.feature_bytes > self.medium.resident_bytes
        if is_large:
            self._source.require_words(self.medium)
        self.drop_forgotten()
        searcher, self._searcher = self._searcher, None  # So that an interruption drops a half-filled one.
        if searcher is None or isinstance(searcher, Index) == is_large:
            self._held.clear()
            self._position = searcher = None
        if searcher is None and len(self.library):
            medium = self.medium
            with self._blaming():
                searcher = medium.open_index(self.library) if is_large else medium.new_index(self.library.read)
        position = self._source.position()
        if isinstance(searcher, Index) and position != self._position:
            self._fill(searcher)
        self._searcher = searcher
        self._position = position

    def drop_forgotten(self) -> None:
        """Hold nothing of the items that have been forgotten."""
        if self._searcher is None or self._position == self._source.position():
            return
        forgotten = self._source.forgotten(self._position).tolist()
        searcher, self._searcher = self._searcher, None
        if isinstance(searcher, Index):
            if gone := [trigger for trigger in forgotten if trigger in self._held]:
                with self._blaming():
                    searcher.remove(gone)
                self._held.difference_update(gone)
        elif forgotten:
            return
        self._searcher = searcher

    def match(self, queries: Sequence[Query[Any]]) -> list[Ranking]:
        """Run the pipeline."""
        if self._searcher is None or not len(self.library):
            return [NOTHING] * len(queries)
        with self._blaming():
            return self._searcher.match(queries)

    def carriers(self, cue: Any) -> Carriers | None:
        """As `Searcher.carriers`."""
        return None if self._searcher is None else self._searcher.carriers(cue)

    def _fill(self, index: Index[Any, Any]) -> None:
        with self._blaming():
            index.reserve(len(self.library) - len(self._held))
            for triggers, features in self._source.gained(self.medium, self._position):
                # A shard may have given some already, that came after its position was taken.
                is_new = [trigger not in self._held for trigger in triggers]
                index.add_many(list(compress(triggers, is_new)), compress(features, is_new))
                self._held.update(triggers)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Name the net, or the medium, in whatever the medium's own code raises."""
        try:
            yield
        except StoreError, UnreachableError, ImportError, MemoryError:
            raise
        except ValueError as error:
            raise refusal(self._source.net, str(error)) from error
        except Exception as error:
            raise RuntimeError(f"the medium {self.medium.name!r} failed ({type(error).__name__}: {error})") from error

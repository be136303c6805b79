"""The pictures of one net. It starts a `Search` for each cue."""

from collections.abc import Iterator, Sequence

from recallnet.matching.candidates import Candidate, Ranking
from recallnet.matching.library import Library
from recallnet.matching.pipeline import Query, Retriever
from recallnet.media.picture.collection import Collection
from recallnet.media.picture.cue import PictureCue
from recallnet.media.picture.search import Proposal, Search
from recallnet.media.picture.verdict import decide


class PictureIndex(Retriever[PictureCue, Proposal]):
    """One thread uses it at a time, and it takes one cue after another. So it has one search under way."""

    def __init__(self, library: Library) -> None:
        self._collection = Collection(library)
        self._search: Search | None = None

    def match(self, queries: Sequence[Query[PictureCue]]) -> list[Ranking]:
        """Run the pipeline for one cue at a time, and keep none of their pixels."""
        rankings = []
        for query in queries:
            self._search = Search(self._collection, query)
            try:
                rankings += super().match([query])
            finally:
                self._search = None
        return rankings

    def retrieve(self, query: Query[PictureCue]) -> Iterator[Proposal]:
        """As `Search.proposals`."""
        return self._current().proposals()

    def verify(self, query: Query[PictureCue], proposal: Proposal) -> Candidate | None:
        """As `Search.verify`."""
        return self._current().verify(proposal)

    def rank(self, query: Query[PictureCue]) -> Ranking:
        """As `verdict.decide`."""
        return decide(self._current())

    def _current(self) -> Search:
        assert self._search is not None
        return self._search

"""Retrieve, verify and rank: the loop that every medium's cues go through.

Retrieving is cheap and looks at the whole collection. Verifying is dear and looks at one item. A medium's
`retrieve` is a generator, and each proposal is verified before the next is asked for. So it can look at what has
been verified so far, and skip what has become needless.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from recallnet.matching.candidates import Candidate, Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.filters import EVERYTHING, Filter


@dataclass(eq=False)
class Query[CueForm]:
    """One cue on its way through the pipeline.

    Attributes
    ----------
    cue
        What the medium made of the cue. By default that is the bytes of its features.
    filter
        The triggers that it may be matched with.
    exhaustive
        Whether every copy is wanted, as by `duplicates`, and not just the best.
    candidates
        What has been verified so far, in order.
    """

    cue: CueForm
    filter: Filter = EVERYTHING
    exhaustive: bool = False
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def p_value(self) -> float:
        """The lowest p-value so far, or 1 before there is a candidate."""
        return min((candidate.p_value for candidate in self.candidates), default=1.0)


class Searcher[CueForm](ABC):
    """Searches the values of one medium in one net.

    The memory lets one thread use it at a time. It is never asked while there is nothing to find.
    """

    @abstractmethod
    def match(self, queries: Sequence[Query[CueForm]]) -> list[Ranking]:
        """A ranking for each query."""

    def carriers(self, cue: Any) -> Carriers | None:
        """The items that carry this cue as a tag. None in a medium that has no tags."""
        return None


class Matcher[CueForm, Proposal](Searcher[CueForm]):
    """A searcher that runs the pipeline."""

    def match(self, queries: Sequence[Query[CueForm]]) -> list[Ranking]:
        """Run the pipeline."""
        for query, proposal in self.retrieve_many(queries):
            candidate = self.verify(query, proposal)
            if candidate is None:
                continue
            if not isinstance(candidate, Candidate):
                raise TypeError(f"verify must return a Candidate or None, not {type(candidate).__name__}")
            if candidate.trigger in query.filter:
                query.candidates.append(candidate)
        return [self.rank(query) for query in queries]

    @abstractmethod
    def retrieve_many(self, queries: Sequence[Query[CueForm]]) -> Iterator[tuple[Query[CueForm], Proposal]]:
        """Propose what is worth verifying, each time with the query that it is for."""

    @abstractmethod
    def verify(self, query: Query[CueForm], proposal: Proposal) -> Candidate | None:
        """Compare the cue closely with what was proposed.

        Parameters
        ----------
        query
            The cue.
        proposal
            Whatever was retrieved for it: a trigger, say, or a trigger with a place.

        Returns
        -------
        Candidate or None
            The item with its score, p-value and fit, or None if there is nothing to be said for it.
        """

    def rank(self, query: Query[CueForm]) -> Ranking:
        """Put the candidates in order. A medium whose p-values depend on all its candidates works them out here."""
        return Ranking.of(query.candidates)


class Reader(Protocol):
    """Gives bytes `start` to `stop` of what was extracted from a stored file and kept under this role."""

    def __call__(self, trigger: int, role: str = ..., start: int = ..., stop: int = ...) -> bytes: ...


class Retriever[CueForm, Proposal](Matcher[CueForm, Proposal]):
    """A searcher that takes one cue after another through the pipeline. Write `retrieve` and `verify`."""

    @abstractmethod
    def retrieve(self, query: Query[CueForm]) -> Iterable[Proposal]:
        """Propose what is worth verifying, likeliest first.

        Parameters
        ----------
        query
            The cue. In a generator, `query.candidates` holds the outcome of each earlier proposal.

        Returns
        -------
        Iterable
            Proposals, in whatever form `verify` takes them.
        """

    def retrieve_many(self, queries: Sequence[Query[CueForm]]) -> Iterator[tuple[Query[CueForm], Proposal]]:
        """One query after another."""
        for query in queries:
            for proposal in self.retrieve(query):
                yield query, proposal


class Index[CueForm, Proposal](Retriever[CueForm, Proposal]):
    """A `Retriever` that holds the features in RAM.

    The memory fills it from the store when the first cue comes, and keeps it up to date with every process's changes.
    """

    @abstractmethod
    def add(self, trigger: int, features: bytes) -> None:
        """Take in a stored file.

        Parameters
        ----------
        trigger
            Its item. Triggers may come in any order.
        features
            The `data` of the `Features` that were extracted from it.
        """

    @abstractmethod
    def remove(self, triggers: list[int]) -> None:
        """Drop all that is held of forgotten items.

        Parameters
        ----------
        triggers
            Items that were added.
        """

    def reserve(self, count: int) -> None:
        """Make room at once, if that saves time or RAM.

        Parameters
        ----------
        count
            How many files are about to be added.
        """

    def add_many(self, triggers: list[int], features: Iterable[bytes]) -> None:
        """Take in a block of a net whose rows are their own features."""
        for trigger, data in zip(triggers, features, strict=True):
            self.add(trigger, data)

"""Recall, from the cues that a caller gives to the results that it gets."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from recallnet._types import Ints
from recallnet.errors import UnreadableError
from recallnet.matching.candidates import Relation
from recallnet.matching.filters import EVERYTHING
from recallnet.matching.fusion import best_of_nets
from recallnet.matching.net import Column, Net
from recallnet.media.cue import as_array, check_bare, kept
from recallnet.memory import tags
from recallnet.memory.cues import Cues, check_fit, has_files, nets_for
from recallnet.memory.found import Found
from recallnet.memory.items import Item, Piece, as_items, column_of_one
from recallnet.memory.net_search import NetSearch
from recallnet.memory.unlocked import searching

# The cues that share one snapshot of the memory, and so one hold of its lock. Decoded files are large, so fewer do.
_CUES_A_BATCH = 256
_FILES_A_BATCH = 16
_RUNNERS_UP = 4  # With the winner, the usual top five.
_FAULTS_OF_ONE_CUE = UnreadableError, OSError, ImportError


class Readable(Protocol):
    """A memory, in one store or in many. All but `reading` may be called only within `reading`."""

    def reading(self) -> AbstractContextManager[None]:
        """Hold the lock, and see one snapshot."""

    def nets(self) -> dict[str, Net]:
        """What each net holds."""

    def size(self) -> int:
        """The number of items."""

    def search(self, name: str) -> NetSearch:
        """The search of one net, brought up to date. Raises ValueError for an unknown net."""

    def all_values(self) -> Iterable[tuple[str, int, Any]]:
        """The net, the trigger and the value of all that is stored. Files lack their bytes and paths."""

    def at_several_paths(self) -> list[int]:
        """The triggers that have a file at more than one path."""

    def in_place(self) -> list[int]:
        """The triggers that have a file of which the store has no copy."""

    def pieces(self, triggers: Ints, load_bytes: int) -> Iterable[Piece]:
        """These triggers' values, with files of up to `load_bytes` read. Raises KeyError for an unknown trigger."""


def recall_bare(memory: Readable, value: Any, false_accepts: float) -> Found:
    """Try a value in every net that could hold it, and take the best answer."""
    column = column_of_one(as_array(value))
    check_bare(column[0])
    cues = Cues(_kept(column))
    cue = cues.each[0]

    def search() -> Found:
        nets = memory.nets().values()
        names = nets_for(cue, nets)
        if len(names) > 1:  # All first, so that no restart repeats a finished search.
            for name in names:
                memory.search(name).prepare(cues, [EVERYTHING])
        answers = {name: _ask(memory, {name: cues})[0] for name in names}
        compared = {name: answer.joint for name, answer in answers.items() if len(answer.joint)}
        if not compared:
            check_fit(cue, nets, names)
            return Found(None, None, 0.0, cue={next(iter(names), ""): cue.value})
        net, ranking = best_of_nets(compared)
        return _results(memory, [replace(answers[net], joint=ranking)], {net: cues}, false_accepts)[0]

    return searching(memory.reading, search)


def recall_batch(memory: Readable, columns: Mapping[str, Column], false_accepts: float) -> list[Found]:
    """A few cues, from one snapshot. `columns` has each net's values, one a cue."""
    cues = {name: Cues(_kept(column)) for name, column in columns.items()}

    def search() -> list[Found]:
        if not memory.nets():
            return [Found(None, None, 0.0)] * len(next(iter(cues.values())))
        return _results(memory, _ask(memory, cues), cues, false_accepts)

    return searching(memory.reading, search)


def recall_all(memory: Readable, columns: Mapping[str, Column], count: int, false_accepts: float) -> list[Found]:
    """Any number of cues. If one cannot be read, the others of its batch are recalled one by one."""
    step = _batch_size(memory, columns)
    results: list[Found] = []
    for start in range(0, count, step):
        stop = min(start + step, count)
        try:
            results += recall_batch(memory, _sliced(columns, start, stop), false_accepts)
        except _FAULTS_OF_ONE_CUE:
            singles = (_sliced(columns, place, place + 1) for place in range(start, stop))
            results += [_recall_or_excuse(memory, single, false_accepts) for single in singles]
    return results


def _batch_size(memory: Readable, columns: Mapping[str, Column]) -> int:
    """A file for a net of arrays becomes a small pattern. For any other net, it may decode to something large."""
    names = [name for name, column in columns.items() if has_files(column)]
    if not names:
        return _CUES_A_BATCH
    with memory.reading():
        nets = memory.nets()
    return _CUES_A_BATCH if all(name in nets and nets[name].dtype for name in names) else _FILES_A_BATCH


def _recall_or_excuse(memory: Readable, cue: Mapping[str, Column], false_accepts: float) -> Found:
    try:
        return recall_batch(memory, cue, false_accepts)[0]
    except _FAULTS_OF_ONE_CUE as error:
        if isinstance(error, OSError) and not error.filename:
            raise
        return Found(None, None, 0.0, cue={name: column[0] for name, column in cue.items()}, error=str(error))


def _ask(memory: Readable, cues: Mapping[str, Cues]) -> list[tags.Answer]:
    return tags.ask({name: memory.search(name) for name in cues}, cues, memory.size())


def _results(
    memory: Readable, answers: list[tags.Answer], cues: Mapping[str, Cues], false_accepts: float
) -> list[Found]:
    """Fetch each winner's item, and say whether it is accepted."""
    winners = np.array([answer.joint.triggers[0] for answer in answers if len(answer.joint)], np.int64)
    items = as_items(winners, memory.pieces(winners, 0))
    results = []
    for place, answer in enumerate(answers):
        p_value = answer.joint.p_value
        best, *runners_up = answer.joint.triggers[: 1 + _RUNNERS_UP].tolist() or [None]
        matches = answer.joint.triggers[answer.joint.p_values <= false_accepts].tolist()
        is_accepted = best is not None and p_value <= false_accepts
        found = Found(
            trigger=best if is_accepted else None,
            relation=str(Relation(answer.joint.relations[0])) if is_accepted else None,
            matches=tuple(matches) if is_accepted else (),
            best=best,
            confidence=1 - p_value,
            runners_up=tuple(runners_up),
            fits={name: own.fit for name, own in answer.by_net.items() if own.fit and own.triggers[0] == best},
            best_item=None if best is None else copy.deepcopy(items[best]),
            cue={name: column.values[place] for name, column in cues.items()},
            unchecked=None if best is None else _unchecked(answer, items[best]),
        )
        results.append(found)
    return results


def _unchecked(answer: tags.Answer, item: Item) -> str | None:
    """Which of the best item's files could not be compared with the cue."""
    notes = []
    for name, own in answer.by_net.items():
        if Relation.UNCHECKED in own.relations[own.triggers == answer.joint.triggers[0]]:
            where = " or ".join(map(str, item[name].paths)) or item[name].name
            notes.append(f"{where} is gone, changed or out of reach, so only the index was compared with the cue")
    return "; ".join(notes) or None


def _kept(column: Column) -> Column:
    """A copy for the results to keep, since the caller may change its own."""
    return [kept(value) for value in column] if isinstance(column, list) else column.copy()


def _sliced(columns: Mapping[str, Column], start: int, stop: int) -> dict[str, Column]:
    return {name: column[start:stop] for name, column in columns.items()}

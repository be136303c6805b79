"""The trigger memory: the paper's network at its fixed point, stored without loss."""

from __future__ import annotations

import copy
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from recallnet import threads
from recallnet.errors import StoreError
from recallnet.media.file import File
from recallnet.memory import collect, duplicates, files
from recallnet.memory.evidence import weigh
from recallnet.memory.export import write_nets
from recallnet.memory.found import Found
from recallnet.memory.intake import Intake, Report
from recallnet.memory.nets import Array, Column, Net, as_column, column_of_one, nets_for
from recallnet.memory.shelf import Item, Shelf
from recallnet.store.rows import Ints
from recallnet.store.store import Store

Place = str | os.PathLike[str]

_CUES_A_SNAPSHOT = 256
_RUNNERS_UP = 4
_BULK_BYTES = 2**22  # After a write this large the log is emptied, so that it does not double the disk used.
_LOADED_BYTES = (
    2**26
)  # `fire` reads a file of up to this size at once, and a larger one when it is asked for.


class Memory:
    """Items, each under a trigger of its own. An item maps the names of nets to values.

    Parameters
    ----------
    path
        The store's file. With none, the memory lives in RAM.
    create
        Whether to create the file if there is none.

    Threads may share a memory, and processes may share its file.

    Examples
    --------
    >>> memory = Memory()
    >>> trigger = memory.learn({"shape": np.eye(2), "name": "diagonal"})
    >>> memory.fire(trigger)["name"]
    'diagonal'
    """

    def __init__(self, path: Place | None = None, *, create: bool = True) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self._store = Store(self.path, create=create)
        self._shelf = Shelf(self._store)

    def close(self) -> None:
        self._store.database.close()
        self._shelf.indexes.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._store.reading():
            return len(self._store)

    def __iter__(self) -> Iterator[int]:
        """The triggers, oldest first."""
        with self._store.reading():
            triggers: list[int] = self._store.triggers().tolist()
        return iter(triggers)

    def __contains__(self, trigger: object) -> bool:
        with self._store.reading():
            return isinstance(trigger, int | np.integer) and int(trigger) in self._store

    def __repr__(self) -> str:
        try:
            nets = "".join(f"; {name}: {net}" for name, net in self.nets.items())
            state = f"{len(self):,} item{'s' * (len(self) != 1)}{nets}"
        except (ValueError, StoreError):
            state = "closed or unreadable"
        return f"<Memory {'in RAM' if self.path is None else repr(str(self.path))}: {state}>"

    @property
    def nets(self) -> dict[str, Net]:
        """What each net holds."""
        with self._store.reading():
            return {net.name: net for _, net in self._shelf.nets()}

    def counts(self) -> dict[str, int]:
        """How many items fill each net."""
        with self._store.reading():
            return {net.name: self._store.count(number) for number, net in self._shelf.nets()}

    def name_columns(self, net: str, names: Sequence[str]) -> None:
        """Name the values of a net's patterns, so that the command can match a CSV file's columns to them."""
        with self._store.writing():
            known = self._shelf.net(net)[1]
            if not len(names) == len(set(names)) == known.size:
                raise known.refusal(f"give {known.size} distinct names, one for each value")
            self._store.set_net(net, replace(known, columns=tuple(names)).spec)

    def learn(self, item: Mapping[str, Any]) -> int:
        """Store an item under a new trigger, and return that. Once this returns, the item is durable."""
        return int(self._learn(1, {name: (None, column) for name, column in _as_columns(item).items()})[0])

    def learn_many(self, items: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> Ints:
        """Store all of these items or none, and return their triggers.

        `items` maps each net to its values, one an item, or is a list of items.
        """
        if isinstance(items, Mapping):
            count, columns = _equal_columns(items)
            return self._learn(count, {name: (None, column) for name, column in columns.items()})
        gathered: dict[str, tuple[list[int], list[Any]]] = {}
        count = 0
        for count, item in enumerate(items, 1):
            for name in _as_columns(item):
                places, values = gathered.setdefault(name, ([], []))
                places.append(count - 1)
                values.append(item[name])
        return self._learn(count, gathered)

    def learn_files(
        self,
        *paths: Place | tuple[str | None, Place],
        manifest: Place | None = None,
        progress: Callable[[int, int], Any] | None = None,
    ) -> Report:
        """Learn folders and files, passing over what is known, and report what became of each file.

        Files with one stem in one folder become one item, in the nets "photo", "sound", "text" and "file",
        or in the net that is paired with a file's path. A `manifest` is a CSV file with an item a row; its
        paths start from the one folder given, or else its own. `progress` gets the files done and their total.
        """
        report = Report()
        named = [(None, p) if not isinstance(p, tuple) else p for p in paths]
        groups = collect.gather(
            [(net, Path(p).expanduser()) for net, p in named],
            None if manifest is None else Path(manifest).expanduser(),
            self.path,
            report.left_out,
            report.broken,
        )
        with self._store.reading():
            intake = Intake(
                self, self._values(net for _, net in self._shelf.nets() if net.dtype is None), report
            )
        intake.learn(groups, progress)
        return report

    def link(self, trigger: int, item: Mapping[str, Any]) -> None:
        """Fill nets that this trigger has left empty."""
        columns = {name: _read_files(name, column) for name, column in _as_columns(item).items()}
        with self._store.writing():
            triggers = self._shelf.known([trigger])
            for name, column in columns.items():
                self._shelf.put(name, triggers, column, linking=True)

    def forget(self, triggers: int | Iterable[int] = ()) -> None:
        """Remove one item or many, and erase their bytes from the disk.

        Raises StoreError if they are removed but not yet erased; `forget()` then finishes the work.
        """
        with self._store.database.lock:
            with self._store.writing():
                self._store.remove(
                    self._shelf.known(triggers if isinstance(triggers, Iterable) else [triggers])
                )
            self._store.erase()
            with self._store.reading():
                for name in list(self._shelf.indexes):
                    self._shelf.index(name)

    def fire(self, trigger: int, *, strength: float = 1.0) -> Item:
        """The item, exactly as it was learned. A strength below 1 scales its arrays: the faint recall."""
        _check_share("strength", strength)
        with self._store.reading():
            item = self._shelf.items(self._shelf.known([trigger]), load_bytes=_LOADED_BYTES)[int(trigger)]
        return {name: _faint(v, strength) if isinstance(v, np.ndarray) else v for name, v in item.items()}

    def fire_many(self, triggers: Iterable[int], *, strength: float = 1.0) -> dict[str, Any]:
        """Each net's values for these triggers: arrays and numbers stacked, the rest in lists.

        Where an item leaves a net empty, its row is masked, or its entry is None.
        """
        _check_share("strength", strength)
        with self._store.reading():
            stacks = self._shelf.stacks(self._shelf.known(triggers))
            return {
                name: _faint(v, strength) if self._shelf.net(name)[1].shape else v
                for name, v in stacks.items()
            }

    def items(self) -> Iterator[tuple[int, Item]]:
        """Each trigger with its item, oldest first."""
        triggers = list(self)
        step = max(1, _BULK_BYTES // (1024 + sum(8 * net.size for net in self.nets.values())))
        for start in range(0, len(triggers), step):
            with self._store.reading():
                items = self._shelf.items(
                    np.array([t for t in triggers[start : start + step] if t in self._store], np.int64)
                )
            yield from items.items()

    def daydream(
        self,
        count: int | None = None,
        *,
        strength: float = 1.0,
        seed: int | None = None,
        net: str | None = None,
    ) -> Iterator[tuple[int, Item]]:
        """Fire random triggers, `count` times or without end, and yield each with its item.

        With `net`, only triggers that fill that net fire.
        """
        _check_share("strength", strength)
        rng = np.random.default_rng(seed)
        with self._store.reading():
            blocks = [] if net is None else self._store.scan(self._shelf.net(net)[0])
            triggers = list(self) if net is None else [t for rows in blocks for t in rows.triggers.tolist()]

        def dreams() -> Iterator[tuple[int, Item]]:
            while triggers:
                place = int(rng.integers(len(triggers)))
                try:
                    item = self.fire(triggers[place], strength=strength)
                except KeyError:  # Forgotten since the daydream began.
                    del triggers[place]
                else:
                    yield triggers[place], item

        return itertools.islice(dreams(), count)

    def nearest(self, net: str, cues: Any, k: int = 1, *, metric: str = "euclidean") -> tuple[Ints, Array]:
        """The exact `k` nearest patterns to each cue: triggers and distances, both shaped (cues, k).

        `metric` is "euclidean", "cosine" (one less the cosine) or "dot" (the product, largest first).
        Masked and NaN values of a cue are left out. Ties go to the older trigger, and a net with fewer
        than `k` patterns gives fewer columns.
        """
        if operator.index(k) < 1:
            raise ValueError(f"k is {k}; ask for at least 1")
        with self._store.database.lock:
            with self._store.reading():
                if not self._store.nets:
                    return np.zeros((len(cues), 0), np.int64), np.zeros((len(cues), 0))
                index = self._shelf.index(net)
            return index.nearest(cues, k, metric)

    def recall(self, cue: Mapping[str, Any] | Any, *, false_accepts: float = 0.01) -> Found:
        """The item that this cue is a copy or a damaged part of, or the verdict that there is none.

        The cue maps one net or several to values. A bare value, such as a Path or a line of text, is tried
        in every net that could hold it. At most a share `false_accepts` of the cues that were never learned
        are let through.
        """
        if isinstance(cue, Mapping):
            return self._recall(1, _as_columns(cue), false_accepts)[0]
        _check_share("false_accepts", false_accepts)
        tries = [self.recall({name: cue}) for name in nets_for(cue, self.nets.values())]
        compared = [found for found in tries if found.best is not None]
        if not compared:
            return Found(None, None, 0.0, cue=tries[0].cue if tries else {"": cue})
        found = max(compared, key=lambda found: found.confidence)
        chance = min(1, (1 - found.confidence) * len(compared))  # Each net is one more try.
        return replace(found, trigger=found.best if chance <= false_accepts else None, confidence=1 - chance)

    def recall_many(self, cues: Mapping[str, Any], *, false_accepts: float = 0.01) -> list[Found]:
        """`recall` for many cues. `cues` maps each net to its values, one a cue."""
        return self._recall(*_equal_columns(cues), false_accepts)

    def backup(self, path: Place, *, overwrite: bool = False) -> None:
        """Write a complete copy that opens as a store. Safe while the memory is in use."""
        with self._store.reading():
            self._store.database.backup(Path(path).expanduser(), overwrite=overwrite)

    def duplicates(self, *, progress: Callable[[Any], Iterable[Any]] = iter) -> list[list[int]]:
        """Groups of triggers whose items are copies: the same values, picture or sound, in any form."""

        def copies(name: str, trigger: int) -> Any:
            with self._store.reading():
                return self._shelf.index(name).copies(trigger)

        with self._store.reading():
            survey = duplicates.Survey(self._values(net for _, net in self._shelf.nets()))
        return survey.groups(copies, progress)

    def rederive(self) -> int:
        """Derive afresh, from each stored file, what recall needs of it. Returns the number of files."""
        with self._store.reading():
            stored = list(self._values(net for _, net in self._shelf.nets() if net.kind == "file"))
        for name, trigger, file in stored:
            upload = files.examine(file)
            with self._store.writing():
                if trigger in self._store:
                    self._store.parts.keep_only(trigger, number := self._shelf.net(name)[0], files.CONTENT)
                    upload.store_derived(self._store, trigger, number)
                    self._shelf.indexes.pop(name, None)
        return len(stored)

    def export(self, folder: Place, *, progress: Callable[[int], Any] = int) -> dict[str, Any]:
        """Write everything in open formats into a new or empty folder, and return its manifest."""
        with self._store.reading():
            return write_nets(self._shelf, Path(folder).expanduser(), progress)

    def verify(self) -> int:
        """Check every stored byte, and return the number of items. Raises DamagedStoreError."""
        with self._store.reading():
            self._store.verify()
            return len(self._store)

    def _values(self, nets: Iterable[Net]) -> Iterator[tuple[str, int, Any]]:
        for net in nets:
            blocks = self._store.scan(self._shelf.net(net.name)[0])
            yield from ((net.name, trigger, value) for trigger, value in self._shelf.values(net.name, blocks))

    def _learn(self, count: int, columns: Mapping[str, tuple[list[int] | None, Column]]) -> Ints:
        """`columns` gives each net's values, and which of the `count` items have them, or None for all."""
        ready = [
            (name, places, _read_files(name, column)) for name, (places, column) in columns.items() if count
        ]
        written = 0
        with self._store.writing():
            triggers = self._store.new_triggers(count)
            for name, places, column in ready:
                written += self._shelf.put(name, triggers if places is None else triggers[places], column)
        if written > _BULK_BYTES:
            with suppress(StoreError):  # The items are safe in the log either way.
                self._store.database.empty_log(0)
        return triggers

    def _recall(self, count: int, cues: dict[str, Column], false_accepts: float) -> list[Found]:
        _check_share("false_accepts", false_accepts)
        results: list[Found] = []
        for start in range(0, count, _CUES_A_SNAPSHOT):
            part = {
                name: copy.deepcopy(column[start : start + _CUES_A_SNAPSHOT]) for name, column in cues.items()
            }
            with self._store.reading():
                if not self._store.nets:
                    return [Found(None, None, 0.0)] * count
                answers = weigh({name: self._shelf.index(name) for name in cues}, part, len(self._store))
                items = self._shelf.items(
                    np.unique(np.concatenate([joint.triggers[:1] for joint, _ in answers]))
                )
            for i, (joint, matches) in enumerate(answers):
                best, *others = joint.triggers[: 1 + _RUNNERS_UP].tolist() or [None]
                fits = {name: m.fit for name, m in matches.items() if m.fit and m.triggers[0] == best}
                trigger = best if joint.chance <= false_accepts else None
                cue = {name: column[i] for name, column in part.items()}
                item = None if best is None else copy.deepcopy(items[best])
                results.append(Found(trigger, best, 1 - joint.chance, tuple(others), fits, item, cue))
        return results


def _as_columns(item: Mapping[str, Any]) -> dict[str, Column]:
    if not isinstance(item, Mapping) or not item:
        raise ValueError(
            f'expected a mapping from net names to values, such as {{"image": array}}, not {item!r:.40}'
        )
    return {name: column_of_one(value) for name, value in item.items()}


def _read_files(name: str, column: Column) -> Column:
    """Decode any files, on every core, before the store is locked."""
    if not isinstance(column, list) or not any(isinstance(value, Path | File) for value in column):
        return column
    return threads.run(lambda value: files.prepared(name, value), column)


def _equal_columns(batch: Mapping[str, Any]) -> tuple[int, dict[str, Column]]:
    columns = {name: as_column(name, batch[name]) for name in _as_columns(batch)}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"every net needs the same number of values, but they have {lengths}")
    return next(iter(lengths.values())), columns


def _check_share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} is {value}; it must be from 0 to 1")


def _faint(array: Array, strength: float) -> Array:
    return array if strength == 1 else array * float(strength)

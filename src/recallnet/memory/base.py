"""Learning, firing, recalling and comparing, whether the items lie in one store or in many."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from recallnet._types import Array, Ints, StrPath
from recallnet.matching.net import Net, refusal
from recallnet.media.cue import as_array
from recallnet.memory.collect import Selection
from recallnet.memory.cues import Cues
from recallnet.memory.duplicates import find_duplicates
from recallnet.memory.edits import Editable
from recallnet.memory.found import Found
from recallnet.memory.intake import Intake, Report
from recallnet.memory.items import (
    Columns,
    Filled,
    Item,
    as_columns,
    as_items,
    as_stacks,
    check_net,
    equal_columns,
    examine_files,
    gather_items,
    known,
)
from recallnet.memory.recalling import Readable, recall_all, recall_bare, recall_batch
from recallnet.memory.unlocked import searching

# `fire` reads a file of up to this size at once, and a larger one when it is asked for.
_LOADED_BYTES = 2**26


class BaseMemory(ABC):
    """The calls that `Memory` and `ShardedMemory` share."""

    path: Path | None
    _readable: Readable
    _editable: Editable

    @abstractmethod
    def close(self) -> None:
        """Let go of the store."""

    @abstractmethod
    def _write(self, count: int, columns: Columns) -> Ints:
        """Store `count` new items, all or none, and return their triggers. Their files have been examined."""

    @abstractmethod
    def _note_folders(self, selection: Selection) -> None:
        """Remember the folders that are about to be learned, if this memory can rescan them."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._readable.reading():
            return self._readable.size()

    @property
    def nets(self) -> dict[str, Net]:
        """What each net holds, by its name."""
        with self._readable.reading():
            return self._readable.nets()

    def learn(self, item: Mapping[str, Any]) -> int:
        """Store an item under a new trigger, even if an equal item is there. Once this returns, it is durable.

        Parameters
        ----------
        item
            Maps the names of nets to values: arrays, numbers, `str`, or `Path` for a file. A new name starts a net.

        Returns
        -------
        int
            The item's trigger.

        Raises
        ------
        ValueError
            If a net cannot keep its value exactly, or a file is broken. Nothing is then stored.
        StoreError
            If the store cannot be written.

        Examples
        --------
        >>> memory = Memory()
        >>> memory.learn({"image": np.eye(8), "name": "diagonal"})
        0
        """
        columns = {name: Filled(None, column) for name, column in as_columns(item).items()}
        return int(self._learn(1, columns)[0])

    def learn_many(self, items: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> Ints:
        """Store many items in one transaction, as `learn` would store them one by one.

        Parameters
        ----------
        items
            Maps each net to its values, one for each item. Or a list of items, which need not fill the same nets.

        Returns
        -------
        numpy.ndarray
            Their triggers, shaped (items,).

        Raises
        ------
        ValueError
            If any value is refused, or the nets have different numbers of values. Nothing is then stored.
        StoreError
            If the store cannot be written.

        Examples
        --------
        >>> Memory().learn_many({"point": np.eye(3), "axis": ["x", "y", "z"]}).tolist()
        [0, 1, 2]
        """
        if not isinstance(items, Mapping):
            return self._learn(*gather_items(items))
        count, columns = equal_columns(items)
        return self._learn(count, {name: Filled(None, column) for name, column in columns.items()})

    def learn_files(
        self,
        *paths: StrPath | tuple[str | None, StrPath],
        manifest: StrPath | None = None,
        in_place: bool = False,
        keep_paths: bool = True,
        progress: Callable[[int, int], Any] | None = None,
    ) -> Report:
        """Learn folders and files, passing over what is known. A broken file does not stop the rest.

        Files with one stem in one folder become one item. Each goes into the net that is named after its kind:
        "photo", "sound", "text", "file", or the name of a medium that you have registered.

        Parameters
        ----------
        *paths
            Folders and files. A pair `(net, path)` puts its files into that net instead.
        manifest
            A CSV file with an item in each row. Its paths start from the one folder in `paths`, or else from its own.
        in_place
            Whether to index the files where they lie, and keep no copy of them. Without it, a file that was learned in
            place before gets its copy now.
        keep_paths
            Whether to note where each file lies. Turn it off for temporary files.
        progress
            Called with the number of files that are done, and their total.

        Returns
        -------
        Report
            What became of each file.

        Raises
        ------
        FileNotFoundError
            If one of `paths` does not exist.
        ValueError
            If the manifest cannot be read as one.

        Examples
        --------
        >>> from pathlib import Path
        >>> _ = Path("rex.txt").write_text("Rex likes long walks by the river.")
        >>> memory = Memory()
        >>> memory.learn_files("rex.txt").learned, memory.learn_files("rex.txt").learned
        ([0], [])
        """
        paired = [path if isinstance(path, tuple) else (None, path) for path in paths]
        expanded = [(net, Path(path).expanduser()) for net, path in paired]
        listing = None if manifest is None else Path(manifest).expanduser()
        selection = Selection(expanded, listing, self.path, in_place, keep_paths)
        total = sum(len(group.members) for group in selection.groups([], [])) if progress else 0
        report = Report()
        self._note_folders(selection)
        groups = selection.groups(report.left_out, report.broken)
        Intake(self._editable, report).learn(groups, progress, total)
        return report

    def link(self, trigger: int, item: Mapping[str, Any]) -> None:
        """Add values to an item, in nets that it has left empty.

        Parameters
        ----------
        trigger
            The item's trigger.
        item
            Maps the names of nets to values, as for `learn`.

        Raises
        ------
        KeyError
            If there is no such trigger.
        ValueError
            If the item fills one of these nets already, or a value is refused. Nothing is then stored.
        """
        columns = {name: examine_files(name, column) for name, column in as_columns(item).items()}
        with self._editable.writing():
            self._editable.link(int(known([trigger])[0]), columns)

    def name_columns(self, net: str, names: Sequence[str]) -> None:
        """Name the values of a net's patterns, so that the command can match a CSV file's columns to them.

        Parameters
        ----------
        net
            The name of a net of arrays.
        names
            A distinct name for each value of a flat pattern.

        Raises
        ------
        ValueError
            If there is no such net, or the names are not one for each value.
        """
        with self._editable.writing():
            nets = self._editable.nets()
            check_net(net, nets)
            if not len(names) == len(set(names)) == nets[net].size:
                raise refusal(nets[net], f"give {nets[net].size} distinct names, one for each value")
            self._editable.set_net(replace(nets[net], columns=tuple(names)))

    def fire(self, trigger: int, *, strength: float = 1.0) -> Item:
        """Give an item back, exactly as it was learned.

        Parameters
        ----------
        trigger
            The item's trigger.
        strength
            From 0 to 1. Below 1, the item's arrays are scaled by it: the paper's faint recall.

        Returns
        -------
        dict
            Maps each net that the item fills to its value. A file comes back as a `File`.

        Raises
        ------
        KeyError
            If there is no such trigger.
        ValueError
            If several triggers are given, or the strength is out of range.

        Examples
        --------
        >>> memory = Memory()
        >>> memory.fire(memory.learn({"name": "Rex", "age": 3}))
        {'name': 'Rex', 'age': 3}
        """
        check_share("strength", strength)
        one = known([trigger])
        if one.ndim > 1:
            raise ValueError(f"fire takes one trigger, not {trigger!r:.40}; fire_many takes several")
        with self._readable.reading():
            item = as_items(one, self._readable.pieces(one, _LOADED_BYTES))[int(trigger)]
        return {
            name: _faint(value, strength) if isinstance(value, np.ndarray) else value for name, value in item.items()
        }

    def fire_many(self, triggers: Iterable[int], *, strength: float = 1.0) -> dict[str, Any]:
        """Give many items back, a net at a time.

        Parameters
        ----------
        triggers
            Triggers in any shape, such as that which `nearest` gives.
        strength
            As for `fire`.

        Returns
        -------
        dict
            Maps each net to its values, in the shape of `triggers`: arrays and numbers stacked, and the rest in
            lists. Where an item leaves a net empty, its row is masked, or its entry is None.

        Raises
        ------
        KeyError
            If a trigger is unknown.
        """
        check_share("strength", strength)
        wanted = known(triggers)
        with self._readable.reading():
            nets = self._readable.nets()
            stacks = as_stacks(wanted, nets.values(), self._readable.pieces(wanted.reshape(-1), 0))
        return {name: _faint(stack, strength) if nets[name].shape else stack for name, stack in stacks.items()}

    def fire_each(self, triggers: Iterable[int]) -> dict[int, Item]:
        """Give many items back, one by one. A file's bytes are read only when they are asked for.

        Parameters
        ----------
        triggers
            Their triggers.

        Returns
        -------
        dict
            Maps each trigger to its item.

        Raises
        ------
        KeyError
            If a trigger is unknown.
        """
        wanted = known(triggers)
        with self._readable.reading():
            return as_items(wanted, self._readable.pieces(wanted, 0))

    def nearest(self, net: str, cues: Any, k: int = 1, *, metric: str = "euclidean") -> tuple[Ints, Array]:
        """Find the exact nearest patterns to each cue. Ties go to the older trigger.

        Parameters
        ----------
        net
            The name of a net of arrays or numbers.
        cues
            One cue, or many shaped `(cues, *shape)`. They may be flat. Masked and NaN values are left out.
        k
            How many neighbours to find.
        metric
            "euclidean", "cosine" (one less the cosine) or "dot" (the product, largest first).

        Returns
        -------
        triggers, distances
            Both shaped (cues, k), best first. A net with fewer than `k` patterns gives fewer columns.

        Raises
        ------
        ValueError
            If the net is unknown or has no distances, or if the cues, `k` or the metric do not suit it.

        Examples
        --------
        >>> memory = Memory()
        >>> _ = memory.learn_many({"point": [[0, 0], [3, 4]]})
        >>> memory.nearest("point", [3, 3], k=1)
        (array([[1]]), array([[1.]]))
        """
        if operator.index(k) < 1:
            raise ValueError(f"k is {k}; ask for at least 1")
        values = as_array(cues)
        column = Cues(values if isinstance(values, list | np.ndarray) else [values])

        def search() -> tuple[Ints, Array]:
            if self._readable.size() or self._readable.nets():
                return self._readable.search(net).nearest(column, k, metric)
            count = len(cues) if np.ndim(cues) > 1 or not np.size(cues) else 1
            return np.zeros((count, 0), np.int64), np.zeros((count, 0))

        return searching(self._readable.reading, search)

    def recall(self, cue: Mapping[str, Any] | Any, *, false_accepts: float = 0.01) -> Found:
        """Find the item that a cue is a copy or a damaged part of, or say that there is none.

        Parameters
        ----------
        cue
            Maps one net or several to values. A bare value, such as an array, a `Path` or a line of text, is tried
            in every net that could hold it. Masked and NaN values count as unknown.
        false_accepts
            The share of the cues that were never learned that may be accepted; see `Found.confidence`. The default
            is a convention, as a test's level of significance is.

        Returns
        -------
        Found
            It is true if the cue was accepted.

        Raises
        ------
        ValueError
            If the cue names an unknown net or fits none, or if it is a broken file.
        OSError
            If the cue's file cannot be opened.

        Examples
        --------
        >>> memory = Memory()
        >>> _ = memory.learn({"line": "The lighthouse keeper counted the ships every evening."})
        >>> memory.recall("the lihgthouse keeper counted the ships").trigger
        0
        >>> bool(memory.recall("The baker opened the shop at six."))
        False
        """
        check_share("false_accepts", false_accepts)
        if isinstance(cue, Mapping):
            return recall_batch(self._readable, as_columns(cue), false_accepts)[0]
        return recall_bare(self._readable, cue, false_accepts)

    def recall_many(self, cues: Mapping[str, Any], *, false_accepts: float = 0.01) -> list[Found]:
        """Recall many cues. That is quicker than one by one.

        Parameters
        ----------
        cues
            Maps each net to its values, one for each cue.
        false_accepts
            As for `recall`.

        Returns
        -------
        list of Found
            One for each cue. A file that cannot be read does not stop the rest: its result is false, and has the
            cause in `error`.

        Raises
        ------
        ValueError
            If a net is unknown, or its cues do not suit it.
        """
        check_share("false_accepts", false_accepts)
        count, columns = equal_columns(cues)
        return recall_all(self._readable, columns, count, false_accepts)

    def duplicates(self, *, progress: Callable[[Any], Iterable[Any]] = iter) -> list[list[int]]:
        """Find the items that are copies of one another, whatever their ids, tags or captions.

        Every two items of a group are identical or copies. Nothing is grouped by a chain through something else, so a
        trigger may stand in several groups: a photograph does, with each of two crops that share nothing. A
        group of one trigger is an item whose file lies at several paths.

        Parameters
        ----------
        progress
            Wraps the list of values that are to be searched for, as `tqdm` does.

        Returns
        -------
        list of list of int
            Each group's triggers, oldest first.

        Raises
        ------
        ImportError
            If the memory holds files of a medium that is not registered.
        """
        return find_duplicates(self._readable, progress).groups()

    def in_place(self) -> list[int]:
        """List the items that hold a file of which the store has no copy. A backup or an export lacks those files too.

        Returns
        -------
        list of int
            Their triggers, oldest first.
        """
        with self._readable.reading():
            return self._readable.in_place()

    def _learn(self, count: int, columns: Columns) -> Ints:
        if not count:
            return self._write(0, {})
        examined = {name: Filled(places, examine_files(name, values)) for name, (places, values) in columns.items()}
        return self._write(count, examined)


def check_share(name: str, value: float) -> None:
    """Refuse an option that is not from 0 to 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name} is {value}; it must be from 0 to 1")


def _faint(array: Array, strength: float) -> Array:
    return array if strength == 1 else array * float(strength)

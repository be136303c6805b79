"""The trigger memory: the paper's network at its fixed point, stored without loss."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recallnet._types import Ints, StrPath
from recallnet.errors import StoreError
from recallnet.media import table
from recallnet.memory import indexing
from recallnet.memory.base import BaseMemory, check_share
from recallnet.memory.budget import Budget
from recallnet.memory.collect import Selection
from recallnet.memory.export import write_nets
from recallnet.memory.items import Columns, Item, as_items
from recallnet.memory.missing import Missing, find_missing
from recallnet.memory.rescan import Rescan, Rescanned
from recallnet.memory.shelf import Shelf
from recallnet.memory.unlocked import searching
from recallnet.store.locations import Root
from recallnet.store.restore import Restored, restore
from recallnet.store.store import Store

_BYTES_A_READ = 2**22  # Of the items that `items` reads in one transaction.


class Memory(BaseMemory):
    """Items, each under a trigger of its own. An item maps the names of nets to values.

    Threads may share a memory, and processes may share its file. It supports `len`, `in` and iteration over its
    triggers, and `with` closes it.

    Parameters
    ----------
    path
        The store's file. With none, the memory lives in RAM.
    create
        Whether to create the file if there is none.
    ram
        The RAM that searches may keep array nets in: bytes, or a size such as "2G". A net that does not fit is
        read from the file for each search. By default RECALLNET_RAM, or else half of what the machine or
        the container allows.

    Raises
    ------
    StoreError
        If the file cannot be opened, is damaged, or has a later release's format.
    ValueError
        If `ram` is no size.

    Examples
    --------
    >>> memory = Memory()
    >>> trigger = memory.learn({"shape": np.eye(2), "name": "diagonal"})
    >>> memory.fire(trigger)["name"]
    'diagonal'
    """

    def __init__(self, path: StrPath | None = None, *, create: bool = True, ram: float | str | None = None) -> None:
        budget = Budget(ram)
        self.path = None if path is None else Path(path).expanduser()
        self._store = Store(self.path, create=create)
        self._shelf = Shelf(self._store, budget)
        self._readable = self._editable = self._shelf  # The parts of the shelf that `BaseMemory` uses.

    def close(self) -> None:
        """Close the store's file, and free the RAM that searches took."""
        self._store.database.close()
        self._shelf.unload()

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
            state = f"{len(self):,} item{'' if len(self) == 1 else 's'}{nets}"
        except ValueError, StoreError:
            state = "closed or unreadable"
        return f"<Memory {'in RAM' if self.path is None else repr(str(self.path))}: {state}>"

    @property
    def format(self) -> int:
        """The version of the store's format. An older one is brought up to date when it first needs an index."""
        with self._store.reading():
            return self._store.database.format

    def counts(self) -> dict[str, int]:
        """Count the items that fill each net.

        Returns
        -------
        dict
            Maps each net's name to that number.
        """
        with self._store.reading():
            return {name: self._store.count(self._shelf.number(name)) for name in self._store.nets}

    def rescan(self, *, progress: Callable[[int, int], Any] | None = None) -> Rescanned:
        """Follow moves, renames, edits, deletions and new files, in all that was learned from the disk.

        Only files whose size or times have changed are read. A moved file keeps its trigger, and an edited one becomes
        a new item. No item is forgotten, and a folder that cannot be reached is left as it was.

        Parameters
        ----------
        progress
            Called with the number of new and edited files that are done, and their total.

        Returns
        -------
        Rescanned
            What has changed.

        Examples
        --------
        >>> from pathlib import Path
        >>> Path("notes").mkdir()
        >>> _ = Path("notes/rex.txt").write_text("Rex likes long walks by the river.")
        >>> memory = Memory()
        >>> _ = memory.learn_files("notes", in_place=True)
        >>> _ = Path("notes/rex.txt").rename("notes/dog.txt")
        >>> len(memory.rescan().moved), memory.fire(0)["text"].paths[0].name
        (1, 'dog.txt')
        """
        return Rescan(self._shelf).run(progress)

    def missing(
        self, folder: StrPath, *, exact: bool = False, progress: Callable[[Any], Iterable[Any]] = iter
    ) -> Missing:
        """List the files in a folder of which the memory holds no copy.

        A file is held if a stored one has the same bytes, or holds all of it, as a larger version does. That stored
        file must be readable now, and lie outside the folder. Everything else is listed, hidden files too.

        Parameters
        ----------
        folder
            A folder, or one file.
        exact
            Whether only the same bytes count as a copy.
        progress
            Wraps the list of files, as `tqdm` does.

        Returns
        -------
        Missing
            A list of paths. Its `reasons` say why each is listed.

        Raises
        ------
        FileNotFoundError
            If there is no such folder.
        """
        return find_missing(self._shelf, Path(folder).expanduser(), progress, exact=exact)

    def forget(self, triggers: int | Iterable[int] = ()) -> None:
        """Remove items, and erase their bytes from the disk. Their triggers are never used again.

        Parameters
        ----------
        triggers
            One trigger, or many.

        Raises
        ------
        KeyError
            If a trigger is unknown. Nothing is then removed.
        StoreError
            If the items are removed but not yet erased. `forget()` with no triggers then finishes the work.

        Examples
        --------
        >>> memory = Memory()
        >>> memory.forget(memory.learn({"note": "a secret"}))
        >>> len(memory)
        0
        """
        self._shelf.forget(triggers if isinstance(triggers, Iterable) else [triggers])

    def items(self) -> Iterator[tuple[int, Item]]:
        """Go through the items, oldest first. No lock is held between them.

        Yields
        ------
        trigger, item
            Each item as `fire` gives it.
        """
        with self._store.reading():
            triggers = self._store.triggers()
            edges = self._store.spans(_BYTES_A_READ)
        for run in np.split(triggers, triggers.searchsorted(edges)):
            with self._store.reading():
                remaining = np.array([trigger for trigger in run.tolist() if trigger in self._store], np.int64)
                items = as_items(remaining, self._shelf.pieces(remaining))
            yield from items.items()

    def daydream(
        self, count: int | None = None, *, strength: float = 1.0, seed: int | None = None, net: str | None = None
    ) -> Iterator[tuple[int, Item]]:
        """Fire random triggers. The same one may come again.

        Parameters
        ----------
        count
            How many to fire. With None there is no end.
        strength
            As for `fire`.
        seed
            Makes the order repeatable.
        net
            If given, only the triggers that fill this net fire.

        Returns
        -------
        Iterator
            Pairs of a trigger and its item.

        Raises
        ------
        ValueError
            If there is no such net, or the strength is out of range.
        """
        check_share("strength", strength)
        if net is None:
            triggers = list(self)
        else:
            with self._store.reading():
                blocks = self._store.scan(self._shelf.number(net))
                triggers = [trigger for rows in blocks for trigger in rows.triggers.tolist()]
        return itertools.islice(self._dreams(triggers, strength, np.random.default_rng(seed)), count)

    def backup(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a complete copy that opens as a store. That is safe while the memory is in use.

        It has the index and the paths of files that were learned in place, but like the store, not their bytes.

        Parameters
        ----------
        path
            The new file.
        overwrite
            Whether to replace a file that is there.

        Raises
        ------
        FileExistsError
            If the name is taken, and `overwrite` is not set.
        """
        with self._store.reading():
            self._store.database.backup(Path(path).expanduser(), overwrite=overwrite)

    @staticmethod
    def restore(path: StrPath, backup: StrPath | None = None) -> Restored:
        """Put a backup in a store's place, or save what is sound of a damaged store.

        The store's old files are moved into a folder beside it. The triggers that it is seen to have issued are not
        issued again.

        Parameters
        ----------
        path
            The store, which nobody may have open.
        backup
            The backup to copy. With none, what is sound of the store and its log is kept.

        Returns
        -------
        Restored
            What the store now holds, and where its old files are.

        Raises
        ------
        StoreError
            If the store is open, or nothing sound can be had.
        """
        return restore(Path(path).expanduser(), None if backup is None else Path(backup).expanduser())

    def rederive(self) -> int:
        """Extract every stored file's features afresh, and store them in the place of the old ones.

        A file is left as it is if its medium is not registered, or if it was learned in place and is not to be had.

        Returns
        -------
        int
            The number of files that were not left.

        Raises
        ------
        ValueError
            If a file cannot be decoded. Those before it keep their new features.
        """
        store = self._store
        derived = 0
        try:
            for name, net in self.nets.items():
                for medium in table.file_media() if net.kind == "file" else ():
                    number, triggers = searching(store.reading, partial(self._shelf.files_of, name, medium))
                    derived += len(triggers) - len(indexing.derive(store, net, number, medium, triggers))
        finally:
            self._shelf.unload()
        return derived

    def export(self, folder: StrPath, *, progress: Callable[[int], Any] = int) -> dict[str, Any]:
        """Write everything in open formats: arrays as NumPy files, text as JSON lines, and files as they were.

        A file that was learned in place is listed with its paths, and is not copied.

        Parameters
        ----------
        folder
            A new or empty folder.
        progress
            Called with the number of values in each block that has been written.

        Returns
        -------
        dict
            The manifest, which is also written as `manifest.json`.

        Raises
        ------
        ValueError
            If the folder is in use.
        """
        with self._store.reading(), self._store.database.long_read():
            return write_nets(self._shelf, Path(folder).expanduser(), progress)

    def verify(self) -> int:
        """Check every stored byte against its checksum. Files that were learned in place are not looked at.

        Returns
        -------
        int
            The number of items.

        Raises
        ------
        DamagedStoreError
            If anything has changed.
        """
        with self._store.reading():
            self._store.verify()
            return len(self._store)

    def _write(self, count: int, columns: Columns) -> Ints:
        with self._shelf.writing():
            return self._shelf.learn(count, columns)

    def _note_folders(self, selection: Selection) -> None:
        if folders := selection.folders():
            with self._shelf.writing():
                for net, path in folders:
                    self._store.locations.add_root(Root(os.fsencode(path.resolve()), net, selection.in_place))

    def _dreams(self, triggers: list[int], strength: float, rng: np.random.Generator) -> Iterator[tuple[int, Item]]:
        while triggers:
            place = int(rng.integers(len(triggers)))
            try:
                item = self.fire(triggers[place], strength=strength)
            except KeyError:  # Forgotten since the daydream began.
                del triggers[place]
            else:
                yield triggers[place], item

"""A memory in shards, on the workers of a Dask cluster."""

import errno
import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import methodcaller
from pathlib import Path
from typing import Any

from recallnet._types import Ints, StrPath
from recallnet.cluster.dask import Workers
from recallnet.cluster.manifest import NAME, Manifest
from recallnet.cluster.writes import EditableShards
from recallnet.errors import StoreError
from recallnet.memory.base import BaseMemory
from recallnet.memory.budget import Budget
from recallnet.memory.collect import Selection
from recallnet.memory.items import Columns, known
from recallnet.output import flush

#: More shards than this are refused.
MOST_SHARDS = 10_000


class ShardedMemory(BaseMemory):
    """A memory whose items are dealt among shards, which stay loaded on the workers of a Dask cluster.

    It learns, links, fires, forgets and searches as `Memory` does. It needs the `dask` extra.

    Parameters
    ----------
    path
        A folder on this machine, for the manifest.
    client
        A `dask.distributed.Client`.
    shards
        How many to create, if there is no manifest yet. Their number never changes.
    folder
        Where each worker keeps its new shards, on its own disk. By default they go with `path`.
    ram
        Each worker's budget, as in `Memory`.

    Raises
    ------
    TypeError
        If `client` is no Dask client.
    ValueError
        If `shards` is out of range, or is not the number that the memory has.
    FileNotFoundError
        If there is no manifest, and `shards` is not given.
    StoreError
        If no worker can reach a shard, or the manifest is damaged.
    """

    path: Path

    def __init__(
        self,
        path: StrPath,
        client: Any,
        shards: int | None = None,
        *,
        folder: StrPath | None = None,
        ram: float | str | None = None,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        if not hasattr(client, "nthreads"):
            raise TypeError(f"client is {client!r:.60}; give a dask.distributed.Client, such as Client(address)")
        Budget(ram)  # Refuses a bad size here, and not on the workers.
        if shards is not None and not 1 <= operator.index(shards) <= MOST_SHARDS:
            raise ValueError(f"shards is {shards}; give from 1 to {MOST_SHARDS:,}")
        if shards is not None and not (self.path / NAME).exists():
            _create(self.path, client, shards, folder)
        self.shards = len(Manifest.read(self.path).shards)
        if shards not in (None, self.shards):
            raise ValueError(f"{self.path} has {self.shards} shards, not {shards}; leave shards= out to open it")
        self._shards = EditableShards(self.path, client, ram)
        self._readable = self._editable = self._shards

    def close(self) -> None:
        """Let the workers unload the shards."""
        self._shards.close()

    def __repr__(self) -> str:
        return f"<ShardedMemory {str(self.path)!r}: {self.shards} shard{'' if self.shards == 1 else 's'}>"

    def __iter__(self) -> Iterator[int]:
        with self._shards.reading():
            return iter(self._shards.triggers(methodcaller("triggers")))

    def __contains__(self, trigger: Any) -> bool:
        with suppress(KeyError), self._shards.reading():
            return bool(self._shards.read(self._shards.on_holders(known([trigger]).reshape(-1), "known")))
        return False

    def counts(self) -> dict[str, int]:
        """Count the items that fill each net.

        Returns
        -------
        dict
            Maps each net's name to that number.
        """
        with self._shards.reading():
            return {name: sum(self._shards.counts(name)) for name in self._shards.nets()}

    def forget(self, triggers: int | Iterable[int] = ()) -> None:
        """Remove items, and erase their bytes from the disks.

        Parameters
        ----------
        triggers
            One trigger, or many. With none, an erasure that failed is finished.

        Raises
        ------
        KeyError
            If a trigger is unknown. Nothing is then removed.
        StoreError
            If a shard cannot be reached or written.
        """
        gone = known(triggers if isinstance(triggers, Iterable) else [triggers]).reshape(-1)
        shards = self._shards
        with shards.writing():
            shards.read(shards.on_holders(gone, "known"))
            shards.write(shards.on_holders(gone, "forget") or shards.on_all(methodcaller("forget", gone)))
            shards.unload()

    def verify(self) -> int:
        """Check every stored byte against its checksum.

        Returns
        -------
        int
            The number of items.

        Raises
        ------
        DamagedStoreError
            If anything has changed.
        """
        with self._shards.reading():
            return sum(self._shards.read(self._shards.on_all(methodcaller("verify"))))

    def backup(self, path: StrPath, *, folder: StrPath | None = None) -> None:
        """Write a complete copy that opens as a sharded memory. No client can write meanwhile.

        Each worker copies its own shards, to its own disk.

        Parameters
        ----------
        path
            A folder on this machine, for the copy's manifest.
        folder
            Where each worker puts its copies. By default they go with `path`.

        Raises
        ------
        FileExistsError
            If `path` has a manifest already.
        """
        target = Path(path).expanduser().resolve()
        if (target / NAME).exists():
            raise FileExistsError(errno.EEXIST, "already exists", str(target / NAME))
        target.mkdir(0o700, parents=True, exist_ok=True)
        manifest = Manifest.new(self.shards, None if folder is None else str(folder))
        with self._shards.writing():
            marks = self._shards.visit(self._shards.on_all(methodcaller("backup", manifest.files(target))))
        manifest.marks = list(marks.values())
        manifest.write(target, overwrite=False)
        flush(target.parent)

    def _write(self, count: int, columns: Columns) -> Ints:
        with self._shards.writing():
            return self._shards.learn(count, columns)

    def _note_folders(self, selection: Selection) -> None:
        """Shards are not rescanned. Learning a folder again adds its new files and paths."""


def _create(path: Path, client: Any, shards: int, folder: StrPath | None) -> None:
    if any(path.glob("shard-*.mem")):
        raise StoreError(f"{path} has shards but no {NAME}; restore it, or choose another folder")
    path.mkdir(0o700, parents=True, exist_ok=True)
    manifest = Manifest.new(shards, None if folder is None else str(folder))
    Workers(client, manifest.id, manifest.files(path)).create()
    manifest.write(path, overwrite=False)
    flush(path.parent)

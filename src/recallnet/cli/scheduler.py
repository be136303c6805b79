"""`--scheduler`: work, or a memory's shards, on a Dask cluster."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recallnet.cluster.sharded import ShardedMemory
    from recallnet.memory.memory import Memory


@contextmanager
def executor(args: Namespace) -> Iterator[Executor | None]:
    """The Dask cluster's executor, or None if the work stays on this machine."""
    if args.scheduler is None:
        yield None
        return
    from recallnet.cluster.dask import connect

    with connect(args.scheduler) as client:
        yield client.get_executor(pure=False)


@contextmanager
def open_memory(args: Namespace, *, create: bool = False) -> Iterator[Memory | ShardedMemory]:
    """The store, or with a scheduler, the sharded memory whose manifest is in that folder."""
    shards = args.shards if create else None
    is_sharded = shards or (args.store / "manifest.json").exists()
    if args.scheduler is None:
        from recallnet.memory.memory import Memory

        if is_sharded:
            raise ValueError(f"shards lie on a cluster, so {args.store} needs --scheduler ADDRESS")
        with Memory(args.store, create=create) as memory:
            yield memory
        return
    from recallnet.cluster.dask import connect
    from recallnet.cluster.sharded import ShardedMemory

    if not is_sharded:
        raise ValueError(f"{args.store} is no sharded memory; `recallnet learn --shards N` makes one")
    with connect(args.scheduler) as client, ShardedMemory(args.store, client, shards) as sharded:
        yield sharded

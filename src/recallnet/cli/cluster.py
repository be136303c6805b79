"""`--scheduler`."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def executor(args: Namespace) -> Iterator[Executor | None]:
    """The Dask cluster's executor, or None if the work stays on this machine."""
    if args.scheduler is None:
        yield None
        return
    from recallnet.cluster.dask import connect

    with connect(args.scheduler) as client:
        yield client.get_executor(pure=False)

"""The one importer of Dask, which is an extra."""

from typing import Any

try:
    import distributed
except ImportError as error:
    raise ImportError('a cluster needs the dask extra: pip install ".[dask]"') from error


def connect(address: str) -> Any:
    """A client of the scheduler at this address."""
    try:
        return distributed.Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}") from error

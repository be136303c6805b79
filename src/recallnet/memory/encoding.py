"""How a net's values become rows of bytes, and come back. Nothing is ever rounded."""

import itertools
import json
from typing import Any

import numpy as np

from recallnet._types import Array, Ints
from recallnet.matching.net import Column, Net, refusal
from recallnet.media.extraction import Examined
from recallnet.media.file import File, record_of
from recallnet.store.rows import Rows

#: A larger array or text is refused.
MOST_BYTES = 256 * 2**20

_MOST_NAME_LENGTH = 200
_RICHNESS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}  # Of NumPy's kinds of number.


def new_net(name: str, values: Column) -> Net:
    """The net that the first of these values starts."""
    if not isinstance(name, str) or not 0 < len(name) <= _MOST_NAME_LENGTH or not name.isprintable():
        raise ValueError(f"a net's name must be 1 to {_MOST_NAME_LENGTH} printable characters, not {name!r:.60}")
    if isinstance(values[0], str):
        return Net(name, "text")
    if isinstance(values[0], Examined):
        return Net(name, "file")
    array = as_numbers(Net(name, "array"), values[:1])
    kind = "number" if type(values[0]) in (bool, int, float, complex) else "array"
    net = Net(name, kind, array.dtype, array.shape[1:])
    if not 0 < net.size * array.itemsize <= MOST_BYTES:
        raise refusal(net, f"a pattern of shape {net.shape} is empty, or past the limit of {MOST_BYTES >> 20} MiB")
    return net


def encode(net: Net, triggers: Ints, values: Column) -> Rows:
    """A row for each value. A file's row holds what is known of it, and not its bytes."""
    if net.dtype is None:
        return Rows.of(triggers, [_as_bytes(net, value) for value in values])
    if isinstance(values, list):
        # Stacking would convert the values to a common dtype, so each dtype is converted alone.
        runs = (list(run) for _, run in itertools.groupby(values, _own_dtype))
        array = np.concatenate([_as_patterns(net, run, net.dtype) for run in runs], dtype=net.dtype)
    else:
        array = _as_patterns(net, values, net.dtype)
    return Rows(triggers, np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def decode(net: Net, rows: Rows) -> Column:
    """The values of these rows. An array is a read-only view of them, and a file lacks its bytes."""
    if net.kind == "file":
        return [File(**json.loads(value)) for value in rows.values()]
    if net.dtype is None:
        return [value.decode(errors="surrogatepass") for value in rows.values()]
    return rows.data.view(net.dtype).reshape(len(rows), *net.shape)


def single(net: Net, column: Column, place: int) -> Any:
    """One value of a decoded column, in the form in which it was learned."""
    value = column[place]
    if net.kind == "number":
        return value.item()
    return value.copy() if net.shape else value


def as_numbers(net: Net, values: Column) -> Array:
    """Values or cues stacked into one numeric array, which is masked if any of them is."""
    listed = values if isinstance(values, list) else []
    if any(isinstance(value, str | bytes | Examined) for value in listed):
        raise refusal(net, "it takes numbers, but got text, bytes or a file")
    is_masked = any(isinstance(value, np.ma.MaskedArray) for value in listed)
    try:
        array: Array = np.ma.stack(listed) if is_masked else np.asanyarray(values)
    except ValueError:
        raise refusal(net, "its values differ in shape") from None
    if array.dtype.kind not in _RICHNESS:
        raise refusal(
            net,
            f"cannot take this {type(values[0]).__name__}; a value is a numeric array, a number of at most "
            "64 bits, a str or a Path",
        )
    return array


def _as_patterns(net: Net, values: Column, dtype: np.dtype[Any]) -> Array:
    array = as_numbers(net, values)
    if array.shape[1:] != net.shape:
        raise refusal(net, f"it holds shape {net.shape}, but got {array.shape[1:]}")
    if np.ma.is_masked(array) or (array.dtype.kind in "fc" and not np.isfinite(array).all()):
        raise refusal(net, "a pattern cannot hold NaN, infinite or masked values; only a cue has unknown parts")
    array = np.asarray(array)
    return array if array.dtype == dtype else _cast(net, array, dtype)


def _cast(net: Net, array: Array, dtype: np.dtype[Any]) -> Array:
    """Only where every value survives, and never from a richer kind of number to a poorer one."""
    if _RICHNESS[array.dtype.kind] <= _RICHNESS[dtype.kind]:
        with np.errstate(all="ignore"):
            cast = array.astype(dtype)
            back = (cast if array.dtype.kind == "c" else cast.real).astype(array.dtype)
        # Between signed and unsigned, a number can wrap round and come back.
        if np.array_equal(back, array) and np.array_equal(cast.real < 0, array.real < 0):
            return cast
    raise refusal(
        net,
        f"it holds {dtype.name}, which cannot keep these {array.dtype.name} values exactly, "
        "and nothing is ever rounded; convert them first, or use another net",
    )


def _as_bytes(net: Net, value: Any) -> bytes:
    holds_files = net.kind == "file"
    if not isinstance(value, Examined if holds_files else str):
        held = "files (Path)" if holds_files else "text (str)"
        got = "a file" if isinstance(value, Examined) else type(value).__name__
        raise refusal(net, f"it holds {held}, but got {got}")
    if isinstance(value, Examined):
        return json.dumps(record_of(value.file)).encode()
    data: bytes = value.encode(errors="surrogatepass")
    if len(data) > MOST_BYTES:
        raise refusal(net, f"a text is past the limit of {MOST_BYTES >> 20} MiB")
    return data


def _own_dtype(value: Any) -> Any:
    """What NumPy would make of this value alone. Values that it cannot take are refused later."""
    try:
        return np.asarray(value).dtype.str
    except ValueError:
        return None

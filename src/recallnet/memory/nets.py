"""What a net holds, and how its values become rows of bytes and come back."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recallnet.store.rows import Ints, Rows

Array = NDArray[Any]
Column = Array | list[Any]  # One value an item.

MOST_BYTES = 256 * 2**20  # Of one array or text.
_NAME_LENGTH = 200


@dataclass(frozen=True)
class Net:
    """A net's first value fixes its kind, and for arrays and numbers its dtype and shape."""

    name: str
    kind: str  # "array", "number" (a Python number), or "text".
    dtype: np.dtype[Any] | None = None
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        if self.dtype is None:
            return self.kind
        return f"{self.dtype.name} {'x'.join(map(str, self.shape))}".strip()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spec(self) -> str:
        return json.dumps({"kind": self.kind, "dtype": self.dtype and self.dtype.str, "shape": self.shape})

    @property
    def may_be_image(self) -> bool:
        return self.size > 16 and (len(self.shape) in (2, 3) or math.isqrt(self.size) ** 2 == self.size)

    def summary(self) -> dict[str, Any]:
        return {"kind": self.kind} | ({"dtype": self.dtype.name, "shape": self.shape} if self.dtype else {})

    @staticmethod
    @cache
    def from_spec(name: str, spec: str) -> Net:
        fields = json.loads(spec)
        return Net(
            name, fields["kind"], fields["dtype"] and np.dtype(fields["dtype"]), tuple(fields["shape"])
        )

    @classmethod
    def for_values(cls, name: str, values: Column) -> Net:
        if not isinstance(name, str) or not 0 < len(name) <= _NAME_LENGTH or not name.isprintable():
            raise ValueError(
                f"a net's name must be 1 to {_NAME_LENGTH} printable characters, not {name!r:.60}"
            )
        if isinstance(values[0], str):
            return cls(name, "text")
        array = cls(name, "array").numbers(values)
        net = cls(
            name,
            "number" if type(values[0]) in (bool, int, float, complex) else "array",
            array.dtype,
            array.shape[1:],
        )
        if not 0 < net.size * array.itemsize <= MOST_BYTES:
            raise net.refusal(
                f"a pattern of shape {net.shape} is empty, or past the limit of {MOST_BYTES >> 20} MiB"
            )
        return net

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"net {self.name!r}: {cause}")

    def numbers(self, values: Column) -> Array:
        """The values stacked into one numeric array, which is masked if any of them is."""
        if isinstance(values, list) and any(isinstance(value, str | bytes) for value in values):
            raise self.refusal("it takes numbers, but got text or bytes")
        try:
            masked = isinstance(values, list) and any(isinstance(v, np.ma.MaskedArray) for v in values)
            array: Array = np.ma.stack(values) if masked else np.asanyarray(values)
        except ValueError:
            raise self.refusal("its values differ in shape") from None
        if array.dtype.kind not in "biufc":
            raise self.refusal(
                f"cannot take this {type(values[0]).__name__}; a value is a numeric array, a number of at most "
                "64 bits, a str or a Path"
            )
        if isinstance(values, list) and array.dtype.kind in "fc" and not masked:
            whole = (i for i, v in enumerate(values) if np.asarray(v).dtype.kind in "iu")
            if any(array[i].tolist() != np.asarray(values[i]).tolist() for i in whole):
                raise self.refusal("its large integers would be rounded, stacked with these other values")
        return array

    def encode(self, triggers: Ints, values: Column) -> Rows:
        if self.dtype is None:
            return Rows.of(triggers, [self._text_bytes(value) for value in values])
        array = self.numbers(values)
        if array.shape[1:] != self.shape:
            raise self.refusal(f"it holds shape {self.shape}, but got {array.shape[1:]}")
        if np.ma.is_masked(array) or (array.dtype.kind in "fc" and not np.isfinite(array).all()):
            raise self.refusal(
                "a pattern cannot hold NaN, infinite or masked values; only a cue has unknown parts"
            )
        array = np.asarray(array)
        if array.dtype != self.dtype:
            array = self._cast(array, self.dtype)
        return Rows(triggers, np.ascontiguousarray(array).reshape(-1).view(np.uint8))

    def decode(self, rows: Rows) -> Column:
        """The values of these rows. An array is a read-only view of them."""
        if self.dtype is None:
            return [value.decode(errors="surrogatepass") for value in rows.values()]
        return rows.data.view(self.dtype).reshape(len(rows), *self.shape)

    def single(self, column: Column, place: int) -> Any:
        """One value of a column, in the form in which it was learned."""
        value = column[place]
        return value.item() if self.kind == "number" else value.copy() if self.shape else value

    def _text_bytes(self, value: Any) -> bytes:
        if not isinstance(value, str):
            raise self.refusal(f"it holds text, but got {type(value).__name__}")
        if len(data := value.encode(errors="surrogatepass")) > MOST_BYTES:
            raise self.refusal(f"a text is past the limit of {MOST_BYTES >> 20} MiB")
        return data

    def _cast(self, array: Array, dtype: np.dtype[Any]) -> Array:
        """Only where every value survives, and never from a richer kind of number to a poorer one."""
        rank = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
        if rank[array.dtype.kind] <= rank[dtype.kind]:
            with np.errstate(all="ignore"):
                cast = array.astype(dtype)
                back = (cast if array.dtype.kind == "c" else cast.real).astype(array.dtype)
            if np.array_equal(back, array) and np.array_equal(cast.real < 0, array.real < 0):
                return cast
        raise self.refusal(
            f"it holds {dtype.name}, which cannot keep these {array.dtype.name} values exactly; "
            "convert them first, or use another net"
        )


def as_column(name: str, values: Any) -> Column:
    """Many values of one net, as a caller may give them."""
    if hasattr(values, "__array__") and (array := np.asanyarray(values)).ndim:
        return array.tolist() if array.dtype.kind in "UOT" else array
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise ValueError(f"net {name!r}: expected a value for each item, but got one {type(values).__name__}")
    return list(values)


def column_of_one(value: Any) -> Column:
    return value[None] if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" else [value]

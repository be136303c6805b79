"""A memory's values as JSON, with pictures for the page, and JSON as values."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from recallnet._types import Array
from recallnet.errors import UnreachableError
from recallnet.matching.net import Net
from recallnet.media import table
from recallnet.media.file import File, picture_of, text_of
from recallnet.memory.memory import Memory
from recallnet.playground.calls import data_url
from recallnet.plots.levels import FEW_LEVELS, as_image, rgb

# These bound the size of one answer, and were chosen by hand.
_MOST_VALUES = 2**18
_MOST_CHARACTERS = 20_000
_TITLE_CHARACTERS = 80
_SIDE = 640
_THUMB_SIDE = 96
# A net's range of values is taken from up to this many patterns, with up to this many values in all.
_SAMPLED_PATTERNS = 64
_SAMPLED_VALUES = 2**22


class Views:
    """Turns one memory's nets and items into JSON."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._ranges: dict[str, tuple[float, float]] = {}

    def net(self, net: Net) -> dict[str, Any]:
        """What a net holds, and for images how to draw them."""
        if not _is_pictured(net):
            return net.summary()
        return net.summary() | {"picture": net.picture_shape, "range": self._range(net)}

    def item(self, item: Mapping[str, Any]) -> dict[str, Any]:
        """Each value, with a picture if it has one."""
        nets = self._memory.nets
        return {name: self._value(nets[name], value) for name, value in item.items()}

    def brief(self, trigger: int, item: Mapping[str, Any], nets: Mapping[str, Net]) -> dict[str, Any]:
        """A title, and a small picture if the item has one."""
        pictures = (self._picture(nets[name], value, _THUMB_SIDE) for name, value in item.items())
        words = [value for value in item.values() if isinstance(value, str)]
        words += [getattr(v, "name", None) or str(v) for v in item.values() if not isinstance(v, str | np.ndarray)]
        return {
            "trigger": trigger,
            "title": words[0][:_TITLE_CHARACTERS] if words else "",
            "picture": next(filter(None, pictures), None),
        }

    def _value(self, net: Net, value: Any) -> dict[str, Any]:
        if isinstance(value, str):
            return {"kind": "text", "text": value}
        if isinstance(value, File):
            return {"kind": "file", "file": value, "picture": self._picture(net, value, _SIDE)} | _previews(value)
        if not net.shape:
            return {"kind": "number", "value": value}
        values = value if net.size <= _MOST_VALUES else None
        return net.summary() | {
            "kind": "array",
            "values": values,
            "picture": self._picture(net, value, _SIDE),
        }

    def _picture(self, net: Net, value: Any, side: int) -> str | None:
        if isinstance(value, File):
            with suppress(ImportError, UnreachableError):  # Its decoder may not be installed, or its drive unplugged.
                if (picture := picture_of(value, side)) is not None:
                    return data_url(picture)
        if not _is_pictured(net):
            return None
        low, high = self._range(net)
        image = as_image(value.reshape(net.picture_shape))
        assert image is not None
        step = math.ceil(max(image.shape) / max(side, 2 * _THUMB_SIDE))
        return data_url(rgb((image[::step, ::step].astype(np.float64) - low) / (high - low)))

    def _range(self, net: Net) -> tuple[float, float]:
        """The values that are drawn black and white, from a sample of the net."""
        if net.name not in self._ranges:
            count = 1 + min(_SAMPLED_PATTERNS, _SAMPLED_VALUES // net.size)
            some = [item[net.name] for _, item in self._memory.daydream(count, seed=0, net=net.name)]
            low, high = float(np.min(some, initial=0)), float(np.max(some, initial=0))
            if net.dtype == np.uint8 and not 0 < high <= FEW_LEVELS:
                high = 255
            if high == low:
                return low, low + 1
            self._ranges[net.name] = low, high
        return self._ranges[net.name]


def value_of(sent: Any, net: Net | None, unpack: Callable[[Any], Path]) -> Any:
    """Text, a number, a file, or nested lists with null for unknown values. Numbers take the net's dtype."""
    if isinstance(sent, dict):
        return unpack(sent)
    if isinstance(sent, float) and net and net.dtype and net.dtype.kind == "f":
        return net.dtype.type(sent)
    if not isinstance(sent, list):
        return sent
    array = numbers_of(sent)
    if net is None or net.dtype is None or array.dtype.kind not in "biuf":
        return array
    with np.errstate(all="ignore"):
        cast = array.astype(net.dtype)
    array = cast if net.dtype.kind == "f" or np.array_equal(cast, array) else array
    return array.reshape(net.shape) if array.shape == (net.size,) else array


def numbers_of(sent: list[Any]) -> Array:
    """Nested lists as an array, with NaN for null."""
    try:
        array = np.array(sent)
        array = array.astype(np.float64) if array.dtype == object else array
    except ValueError, TypeError:
        raise ValueError("an array is nested lists of equal lengths, of numbers or null") from None
    if array.dtype.kind == "f" and (abs(array) >= 2**63).any() and array.tolist() != sent:
        raise ValueError("a whole number is too large to keep exactly")
    return array


def _previews(file: File) -> dict[str, Any]:
    """The start of a file's text if it has any, and whether it can be played."""
    medium = table.of_kind(file.kind)
    try:
        text = text_of(file)
    except UnreachableError as error:
        text = str(error)
    previews: dict[str, Any] = {} if text is None else {"text": text[:_MOST_CHARACTERS]}
    return previews | ({"playable": True} if medium and medium.has_sound else {})


def _is_pictured(net: Net) -> bool:
    return bool(net.picture_shape and net.dtype and net.dtype.kind != "c")

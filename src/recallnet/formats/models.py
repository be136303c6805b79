"""Saved models: an .npz file of arrays, with their class and settings as JSON. Nothing is pickled."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from recallnet.formats.arrays import read_numpy
from recallnet.output import new_file

FORMAT = 1

Place = str | os.PathLike[str]
Fields = dict[str, Any]

_HEADER = "recallnet"


class Saved:
    """A model that `_fields` describes whole, as arrays, JSON values, and lists and mappings of those."""

    def _fields(self) -> Fields:
        raise NotImplementedError

    @classmethod
    def _from_fields(cls, fields: Fields) -> Self:
        raise NotImplementedError

    def save(self, path: Place, *, overwrite: bool = False) -> None:
        """Write the model as an .npz file, which appears whole or not at all."""
        arrays: dict[str, Any] = {}

        def set_apart(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise ValueError(f"{value!r:.60} cannot be saved; use a plain number or text in its place")
            if value.dtype == object:
                return {"__objects__": value.tolist()}
            arrays[name := f"array{len(arrays)}"] = value
            return {"__array__": name}

        header = {"format": FORMAT, "kind": type(self).__name__, "fields": self._fields()}
        arrays[_HEADER] = np.array(json.dumps(header, default=set_apart))
        with new_file(Path(path).expanduser(), overwrite=overwrite) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, path: Place) -> Self:
        """The model that `save` wrote."""
        kind, fields = read_model(path)
        if kind != cls.__name__:
            raise ValueError(f"{path} holds a {kind}, not a {cls.__name__}; recallnet.load opens any model")
        return cls._from_fields(fields)


def read_model(path: Place) -> tuple[str, Fields]:
    """The name of a saved model's class, and its fields."""
    arrays = read_numpy(Path(path).expanduser())
    if _HEADER not in arrays:
        raise ValueError(f"{path} is not a model that recallnet saved")

    def put_back(value: Mapping[str, Any]) -> Any:
        if "__objects__" in value:
            return np.array(value["__objects__"], object)
        return arrays[value["__array__"]] if "__array__" in value else value

    header = json.loads(str(arrays[_HEADER]), object_hook=put_back)
    if header["format"] > FORMAT:
        raise ValueError(f"{path} has model format {header['format']}; upgrade recallnet to read it")
    return header["kind"], header["fields"]

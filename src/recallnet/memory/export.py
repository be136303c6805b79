"""Items as files in open formats. A stored name never leaves the folder, and never takes another's place."""

import errno
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.memory.nets import Net
from recallnet.output import new_file, safe_name
from recallnet.store.rows import Rows


class _Names:
    """Safe file names that differ from one another, also where letter case does not count."""

    def __init__(self, *taken: str) -> None:
        self._taken = set(taken)

    def __call__(self, wish: str) -> str:
        name = Path(safe_name(wish))
        chosen, number = name.name, 1
        while chosen.casefold() in self._taken:
            number += 1
            chosen = f"{name.stem}-{number}{name.suffix}"
        self._taken.add(chosen.casefold())
        return chosen


def write_nets(
    nets: Iterable[tuple[Net, int, Iterable[Rows]]], items: int, folder: Path, progress: Callable[[int], Any]
) -> dict[str, Any]:
    """Write each net, given with its count and its rows, and last a manifest, which is also returned."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is in use; export into a new or empty folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    names, entries = _Names("manifest.json"), {}
    for net, count, blocks in nets:
        files = {
            "values": names(f"{net.name}.{'npy' if net.dtype else 'jsonl'}"),
            "triggers": names(f"{net.name}.triggers.npy"),
        }
        triggers = [np.zeros(0, np.int64)]
        with new_file(folder / files["values"]) as scratch, scratch.open("wb") as file:
            if net.dtype:
                header = {"descr": net.dtype.str, "fortran_order": False, "shape": (count, *net.shape)}
                np.lib.format.write_array_header_1_0(file, header)
            for rows in blocks:
                if net.dtype:
                    file.write(rows.data.data)
                else:
                    for trigger, value in zip(rows.triggers.tolist(), net.decode(rows), strict=True):
                        file.write(json.dumps({"trigger": trigger, "text": value}).encode() + b"\n")
                triggers.append(rows.triggers)
                progress(len(rows))
        with new_file(folder / files["triggers"]) as scratch:
            np.save(scratch, np.concatenate(triggers))
        entries[net.name] = net.summary() | {"items": count} | files
    manifest = {"items": items, "nets": entries}
    with new_file(folder / "manifest.json") as scratch:
        scratch.write_text(json.dumps(manifest, indent=2) + "\n")
    return manifest


def write_items(
    items: Mapping[int, Mapping[str, Any]], folder: Path, *, overwrite: bool, keep: Path
) -> list[Path]:
    """Write each value as a file of its own, or nothing if a name is taken. `keep` is never replaced."""
    names, plan = _Names(), {}
    for trigger, item in items.items():
        for net, value in item.items():
            plan[folder / names(f"{trigger}-{net}.{'npy' if isinstance(value, np.ndarray) else 'txt'}")] = (
                value
            )
    for path in plan:
        if os.path.lexists(path) and (not overwrite or path.resolve() == keep.resolve()):
            raise FileExistsError(errno.EEXIST, "already exists", str(path))
    if plan:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    for path, value in plan.items():
        with new_file(path, overwrite=overwrite) as scratch:
            if isinstance(value, np.ndarray):
                np.save(scratch, value)
            else:
                scratch.write_bytes(str(value).encode(errors="surrogatepass"))
    return list(plan)

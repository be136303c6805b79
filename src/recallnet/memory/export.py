"""Items as files in open formats. A stored name never leaves the folder, and never takes another's place."""

import errno
import json
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.matching.net import Net
from recallnet.media.file import File
from recallnet.memory.shelf import Shelf
from recallnet.output import SCRATCH_PREFIX, new_file, safe_name, scratch_folder
from recallnet.store.log import own_files

_MANIFEST = "manifest.json"


class _Names:
    """Safe paths under a folder that differ from one another, also where letter case does not count."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._taken: dict[str, int] = {}  # The next number to try after each.
        self._folders: dict[tuple[Path, str], Path] = {}

    def __call__(self, name: str, *folders: str) -> Path:
        place = self.root
        for folder in filter(None, folders):
            if (place, folder) not in self._folders:
                self._folders[place, folder] = self._claim(place / safe_name(folder))
            place = self._folders[place, folder]
        return self._claim(place / safe_name(name))

    def _claim(self, wish: Path) -> Path:
        path = wish
        while self._key(path) in self._taken:
            self._taken[self._key(wish)] += 1
            path = wish.with_stem(f"{wish.stem}-{self._taken[self._key(wish)]}")
        self._taken[self._key(path)] = 1
        return path

    @staticmethod
    def _key(path: Path) -> str:
        return unicodedata.normalize("NFC", str(path)).casefold()


def write_nets(shelf: Shelf, folder: Path, progress: Callable[[int], Any]) -> dict[str, Any]:
    """Write every net, and last a manifest, which is also returned. Nothing shows until all is written."""
    if folder.exists() and not _is_empty_folder(folder):
        raise ValueError(f"{folder} is in use; export into a new or empty folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        manifest = _write_nets(shelf, scratch, progress)
        written = sorted(scratch.iterdir(), key=lambda path: path.name == _MANIFEST)
        try:
            for path in written:
                path.rename(folder / path.name)
        except BaseException:
            for path in written:
                if not path.exists():
                    (folder / path.name).rename(path)
            raise
    return manifest


def _is_empty_folder(path: Path) -> bool:
    """What an interrupted export has left does not count."""
    return path.is_dir() and all(entry.name.startswith(SCRATCH_PREFIX) for entry in path.iterdir())


def _write_nets(shelf: Shelf, folder: Path, progress: Callable[[int], Any]) -> dict[str, Any]:
    names = _Names(folder)
    manifest_path = names(_MANIFEST)
    entries = {name: _write_net(shelf, net, names, progress) for name, net in shelf.nets().items()}
    manifest = {"items": len(shelf.store), "nets": entries, "items_in_place": len(shelf.in_place())}
    with new_file(manifest_path) as scratch:
        scratch.write_text(json.dumps(manifest, indent=2) + "\n")
    return manifest


def _write_net(shelf: Shelf, net: Net, names: _Names, progress: Callable[[int], Any]) -> dict[str, Any]:
    """Write a net's values and their triggers, and return its entry in the manifest."""
    values_path = names(f"{net.name}.{'npy' if net.dtype else 'jsonl'}")
    triggers_path = names(f"{net.name}.triggers.npy")
    number = shelf.number(net.name)
    count = shelf.store.count(number)
    triggers = [np.zeros(0, np.int64)]
    with new_file(values_path) as scratch, scratch.open("wb") as file:
        if net.dtype:
            header = {"descr": net.dtype.str, "fortran_order": False, "shape": (count, *net.shape)}
            np.lib.format.write_array_header_1_0(file, header)
        for rows in shelf.store.scan(number):
            if net.dtype:
                file.write(rows.data.data)
            else:
                file.writelines(_lines(shelf.values(net.name, [rows]), names))
            triggers.append(rows.triggers)
            progress(len(rows))
    with new_file(triggers_path) as scratch:
        np.save(scratch, np.concatenate(triggers))
    return net.summary() | {"items": count, "values": values_path.name, "triggers": triggers_path.name}


def _lines(values: Iterable[tuple[int, str | File]], names: _Names) -> Iterator[bytes]:
    """A line of JSON for each text, or for each file once it is restored."""
    for trigger, value in values:
        if isinstance(value, File) and value.in_place:
            fields = value.summary() | {"path": None}
        elif isinstance(value, File):
            path = names(value.name, "files", *value.folder.split("/"))
            path.parent.mkdir(parents=True, exist_ok=True)
            fields = value.summary() | {"path": value.save(path).relative_to(names.root).as_posix()}
        else:
            fields = {"text": value}
        yield json.dumps({"trigger": trigger} | fields).encode() + b"\n"


def write_items(items: Mapping[int, Mapping[str, Any]], folder: Path, *, overwrite: bool, keep: Path) -> list[Path]:
    """Write each value as a file of its own, or nothing if a name is taken. The store `keep` is never replaced."""
    names = _Names(folder)
    plan = {}
    for trigger, item in items.items():
        for net, value in item.items():
            suffix = "npy" if isinstance(value, np.ndarray) else "txt"
            plan[names(value.name if isinstance(value, File) else f"{trigger}-{net}.{suffix}")] = value
    own = own_files(keep)
    for path in plan:
        if path.resolve() in own or path.is_dir():
            raise ValueError(f"{path} is a folder or the store's own file; write into another folder")
        if os.path.lexists(path) and not overwrite:
            raise FileExistsError(errno.EEXIST, "already exists", str(path))
    if plan:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    for path, value in plan.items():
        with new_file(path, overwrite=overwrite) as scratch, scratch.open("wb") as file:
            if isinstance(value, np.ndarray):
                np.save(file, value)
            elif isinstance(value, File):
                file.writelines(value.parts())
            else:
                file.write(str(value).encode(errors="surrogatepass"))
    return list(plan)

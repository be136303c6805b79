"""The files in a folder of which a memory holds no copy."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.errors import ForgottenError
from recallnet.matching.calibration import SURE
from recallnet.matching.candidates import Relation
from recallnet.media.extraction import cause_of
from recallnet.media.file import File, identify
from recallnet.memory import keeping
from recallnet.memory.items import as_items
from recallnet.memory.recalling import recall_batch
from recallnet.memory.shelf import Shelf
from recallnet.memory.unlocked import searching


class Missing(list[Path]):
    """The paths that `Memory.missing` found, in order.

    Attributes
    ----------
    reasons
        Maps each of them to why it is listed.
    checked
        How many paths were looked at.
    """

    def __init__(self, reasons: dict[Path, str], checked: int) -> None:
        super().__init__(reasons)
        self.reasons = reasons
        self.checked = checked


def find_missing(shelf: Shelf, folder: Path, progress: Callable[[Any], Iterable[Any]]) -> Missing:
    """Look at everything in a folder, hidden files too, or at one file."""
    folder.stat()
    reasons: dict[Path, str] = {}
    paths = sorted(_everything_in(folder, reasons)) if folder.is_dir() else [folder]
    check = _Check(shelf, folder.resolve())
    for path in progress(paths):
        if reason := check.why_missing(path):
            reasons[path] = reason
    return Missing(dict(sorted(reasons.items())), len(paths))


def _everything_in(top: Path, reasons: dict[Path, str]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        reasons[Path(error.filename)] = f"it cannot be listed ({error.strerror})"

    for folder, _, names in top.walk(on_error=note):
        for path in (folder / name for name in names):
            if path.is_symlink():
                reasons[path] = "it is a symbolic link, which is not followed"
            else:
                yield path


class _Check:
    """A copy counts only if its bytes can be read now, and would outlast the folder."""

    def __init__(self, shelf: Shelf, folder: Path) -> None:
        self._shelf = shelf
        self._folder = folder

    def why_missing(self, path: Path) -> str:
        """Nothing, if the memory holds a copy."""
        try:
            file = identify(path)
            reasons = []
            for trigger, stored in self._candidates(file):
                if not (reason := self._why_not(file, path, trigger, stored)):
                    return ""
                reasons.append(reason)
        except (OSError, ValueError, ImportError) as error:
            return f"it cannot be read ({cause_of(error)})"
        return reasons[0] if reasons else "never seen"

    def _candidates(self, file: File) -> Iterator[tuple[int, File | None]]:
        """Stored files with the same bytes, and then those that it matches. None stands for one that it alters."""
        shelf = self._shelf
        same = searching(shelf.reading, partial(shelf.holders, [file.sha256])).tolist()
        for trigger in same:
            yield from ((trigger, one) for one in self._files_of(trigger).values() if one.sha256 == file.sha256)
        with shelf.reading():
            nets = [name for name, net in shelf.nets().items() if net.kind == "file"]
        for net in nets:
            (found,) = recall_batch(shelf, {net: [file]}, SURE)
            for trigger in found.matches:
                is_altered = trigger == found.trigger and found.relation == str(Relation.ALTERED)
                if trigger not in same and (stored := self._files_of(trigger).get(net)):
                    yield trigger, None if is_altered else stored

    def _files_of(self, trigger: int) -> dict[str, File]:
        triggers = np.array([trigger])
        with self._shelf.reading():
            item = as_items(triggers, self._shelf.pieces(triggers))[trigger] if trigger in self._shelf.store else {}
        return {net: value for net, value in item.items() if isinstance(value, File)}

    def _why_not(self, file: File, path: Path, trigger: int, stored: File | None) -> str:
        if stored is None:
            return f"it is altered, compared with trigger {trigger}"
        if stored.in_place:
            elsewhere = keeping.only_at(stored, partial(self._outlasts, path))
            if stored.paths and not elsewhere.paths:
                return f"trigger {trigger} was learned in place, and lies only in this folder"
            stored = elsewhere
        try:
            if cause := keeping.why_unreachable(stored):
                return f"the copy in trigger {trigger} is gone: {cause}"
            lost = keeping.surplus(file, stored)
        except ForgottenError:
            return "never seen"
        return lost and f"{lost}, compared with trigger {trigger}"

    def _outlasts(self, path: Path, copy: Path) -> bool:
        is_inside = Path(os.path.realpath(copy)).is_relative_to(self._folder)
        return not is_inside and not keeping.are_one_file(path, copy)

"""The files in a folder of which a memory holds no copy."""

import stat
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
    identical, copies
        The files that are not listed, each with the trigger that holds it: with the same bytes, or as a copy.
    """

    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[Path, str] = {}
        self.identical: dict[Path, int] = {}
        self.copies: dict[Path, int] = {}


def find_missing(shelf: Shelf, folder: Path, progress: Callable[[Any], Iterable[Any]], *, exact: bool) -> Missing:
    """Look at everything in a folder, hidden files too, or at one file."""
    check = _Check(shelf, exact=exact)
    for path in progress(sorted(check.walk(folder)) if stat.S_ISDIR(folder.stat().st_mode) else [folder]):
        check.look_at(path)
    missing = check.missing
    missing.reasons = dict(sorted(missing.reasons.items()))
    missing.extend(missing.reasons)
    return missing


class _Check:
    """A copy counts only if its bytes can be read now, and would outlast the folder."""

    def __init__(self, shelf: Shelf, *, exact: bool) -> None:
        self.missing = Missing()
        self._shelf = shelf
        self._exact = exact
        self._folders: set[tuple[int, int] | None] = set()  # By device and inode, since one may have several paths.

    def walk(self, top: Path) -> Iterator[Path]:
        """Every file in a folder. What cannot be looked at is listed at once."""

        def note(error: OSError) -> None:
            self.missing.reasons[Path(error.filename)] = f"it cannot be listed ({error.strerror})"

        for folder, _, names in top.walk(on_error=note):
            self._folders.add(_identity(folder))
            for path in (folder / name for name in names):
                if path.is_symlink():
                    self.missing.reasons[path] = "it is a symbolic link, which is not followed"
                else:
                    yield path

    def look_at(self, path: Path) -> None:
        """Note a file as held or as missing."""
        reasons = []
        try:
            file = identify(path)
            for trigger, stored in self._candidates(file):
                if not (reason := self._why_not(file, path, trigger, stored)):
                    is_identical = stored and stored.sha256 == file.sha256
                    (self.missing.identical if is_identical else self.missing.copies)[path] = trigger
                    return
                reasons.append(reason)
        except (OSError, ValueError, ImportError) as error:
            reasons.append(f"it cannot be read ({cause_of(error)})")
        self.missing.reasons[path] = reasons[0] if reasons else "never seen"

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
                return f"the copy in trigger {trigger} is gone or out of reach: {cause}"
            lost = keeping.surplus(file, stored, exact=self._exact)
        except ForgottenError:
            return "never seen"
        return lost and f"{lost}, compared with trigger {trigger}"

    def _outlasts(self, path: Path, copy: Path) -> bool:
        folder = _identity(copy.parent)
        return not (folder and folder in self._folders) and not keeping.are_one_file(path, copy)


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino

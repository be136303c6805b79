"""What has changed on the disk since files were learned, as far as `stat` can tell. No file is read."""

import os
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from recallnet.memory.collect import Notes, entries_of
from recallnet.memory.files import as_path
from recallnet.store.locations import Root, Status


@dataclass(frozen=True)
class Listing:
    """A folder in which some file is new or has changed."""

    root: Root
    folder: Path
    names: list[str]  # Of all its files.


class Survey:
    """Walks the learned folders, and then looks for each known file that it did not meet there.

    Attributes
    ----------
    unchanged
        How many files are as they were.
    changed
        The paths whose files are new, or may have other bytes, each with its size.
    absent
        The known paths at which no file was found.
    listings
        The folders that hold those that have changed.
    """

    def __init__(
        self, roots: list[Root], fingerprints: Iterable[tuple[bytes, int, int, int, int]], own: Collection[Path]
    ) -> None:
        self.unchanged = 0
        self.changed: dict[bytes, int] = {}
        self.absent: list[bytes] = []
        self.listings: list[Listing] = []
        self.left_out: Notes = []
        self.unlisted: dict[Path, str] = {}  # The folders that could not be listed, each with why.
        self._own = own
        self._roots: dict[Path, list[Root]] = {}
        for root in roots:
            self._roots.setdefault(as_path(root.path), []).append(root)
        self._renumbered: set[tuple[int, int]] = set()  # The old and new numbers of devices on which files were met.
        self._unmet: dict[bytes, tuple[int, ...]] = {}
        for row in fingerprints:
            if self._unmet.setdefault(row[0], row[1:])[:-1] != row[1:-1]:
                self._unmet[row[0]] = ()  # Two items saw it at different times.
        for folder in sorted(self._roots):
            self._walk(folder)
        for path in list(self._unmet):
            self._look_for(path)
        self._nearest_folder = cache(_nearest_folder)

    def why_unreachable(self, path: bytes, status: Status) -> tuple[Path, str] | None:
        """The folder that keeps an absent file from being seen, and why. None if the file has been deleted."""
        parent = as_path(path).parent
        root = next((folder for folder in (parent, *parent.parents) if folder in self._roots), None)
        try:
            found, device, is_empty = self._nearest_folder(parent)
        except OSError as error:
            return Path(error.filename or parent), str(error.strerror)
        if not found.is_relative_to(root or parent):
            return root or parent, "it is not there"
        if is_empty and found == root:
            return found, "it is empty, as where no drive is mounted"
        if device != status.device and (status.device, device) not in self._renumbered:
            return found.joinpath(*parent.relative_to(found).parts[:1]), "it lay on another drive"
        return next(((folder, self.unlisted[folder]) for folder in (parent, found) if folder in self.unlisted), None)

    def _walk(self, top: Path) -> None:
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            names = []
            inner = []
            changes = len(self.changed)
            try:
                for entry in entries_of(folder, self._own, self.left_out):
                    if entry.is_dir():
                        inner.append(folder / entry.name)
                    else:
                        self._meet(os.fsencode(entry.path), entry.stat())
                        names.append(entry.name)
            except OSError as error:
                self.unlisted[folder] = str(error.strerror)
            if len(self.changed) > changes:
                self.listings += [Listing(root, folder, names) for root in self._roots[top]]
            waiting += sorted((one for one in inner if one not in self._roots), reverse=True)

    def _meet(self, path: bytes, status: os.stat_result) -> None:
        known = self._unmet.pop(path, ())
        if known[:-1] == (status.st_size, status.st_mtime_ns, status.st_ctime_ns):
            self.unchanged += 1
            if known[-1] != status.st_dev:
                self._renumbered.add((known[-1], Status.of(status).device))
        else:
            self.changed[path] = status.st_size

    def _look_for(self, path: bytes) -> None:
        try:
            status = os.lstat(path)
        except OSError as error:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                self.unlisted.setdefault(as_path(path).parent, str(error.strerror))
            self.absent.append(path)
            return
        if stat.S_ISREG(status.st_mode):
            self._meet(path, status)
        else:
            self.absent.append(path)


def _nearest_folder(folder: Path) -> tuple[Path, int, bool]:
    """This folder or the nearest above it that exists, its device, and whether it is empty."""
    while True:
        try:
            with os.scandir(folder) as entries:
                return folder, Status.of(folder.stat()).device, next(entries, None) is None
        except FileNotFoundError, NotADirectoryError:
            if folder == folder.parent:
                raise
            folder = folder.parent

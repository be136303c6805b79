"""Whether one file can be kept in the place of another. People delete files on this answer, so any doubt says no."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from recallnet.errors import UnreachableError
from recallnet.matching.calibration import SURE
from recallnet.matching.candidates import Relation
from recallnet.media import table
from recallnet.media.extraction import examine
from recallnet.media.file import File, source_of
from recallnet.media.in_place import InPlace
from recallnet.memory.budget import Budget
from recallnet.memory.items import Filled
from recallnet.memory.recalling import recall_batch
from recallnet.memory.shelf import Shelf
from recallnet.store.store import Store

_NET = "file"


def surplus(file: File, kept: File, *, exact: bool) -> str:
    """What would be lost with `file` if only `kept` were left, in words. It is empty if nothing would.

    The two are compared with each other alone, whatever a search among many has said of them. With `exact`, only
    their bytes are.
    """
    if file.sha256 == kept.sha256:
        return ""
    medium = table.of_kind(kept.kind)
    if exact or medium is None or not medium.identifies_items:
        return "it has other bytes"
    shelf = Shelf(Store(None), Budget(None))
    with closing(shelf.store.database):
        with shelf.writing():
            shelf.learn(1, {_NET: Filled(None, [examine(kept)])})
        (found,) = recall_batch(shelf, {_NET: [file]}, SURE)
    if found.relation != str(Relation.COPY):
        return "it is altered"
    return medium.surplus(source_of(file), source_of(kept), found.fit)


def only_at(file: File, is_allowed: Callable[[Path], bool]) -> File:
    """The same file, read from the disk at those of its paths that are allowed."""
    paths = tuple(filter(is_allowed, file.paths))
    return replace(file, paths=paths, parts=InPlace(file.name, file.size, file.sha256, paths))


def why_unreachable(file: File) -> str:
    """Read all of a file, and check its hash. Returns why that failed, or nothing."""
    try:
        for _ in file.parts():
            pass
    except UnreachableError as error:
        return str(error)
    return ""


def are_one_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file, as through a hard link or a second mount."""
    with suppress(OSError):
        return first.samefile(second)
    return False

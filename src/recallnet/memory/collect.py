"""Which files belong together: by their stems in a folder, or by the rows of a manifest."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from recallnet.formats.delimited import read_rows
from recallnet.matching.source import suffix_of
from recallnet.media import table
from recallnet.store.log import own_files

#: Files, each with the reason why it was not learned.
Notes = list[tuple[Path, str]]

# Headers that show a manifest's column to hold files, besides those that the media name; and to hold text.
_FILE_COLUMNS = {table.PLAIN, "path", "filename"}
_TEXT_COLUMNS = re.compile("name|title|caption|label|note|text|source|original", re.IGNORECASE)
_OWN = "the store's own file"


@dataclass(frozen=True)
class Member:
    """A file that is to be learned."""

    path: Path
    folder: str = ""  # Within the folder that is being learned.
    net: str | None = None  # None leaves it to the file's kind.
    in_place: bool = False  # Whether the store is to keep no copy of it.
    keep_path: bool = True


@dataclass
class Group:
    """Files, and text, that are to be one item."""

    members: list[Member]
    texts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Selection:
    """Folders and files, each with a net or None; or else a manifest. Making it raises what is wrong with them."""

    paths: list[tuple[str | None, Path]]
    manifest: Path | None = None
    store: Path | None = None  # Its own files are left out.
    in_place: bool = False
    keep_paths: bool = True

    def __post_init__(self) -> None:
        if self.in_place and not self.keep_paths:
            raise ValueError("files that are learned in place are found by their paths, so those must be kept")
        for _, path in self.paths:
            path.stat()
        if self.manifest is not None and (len(self.paths) > 1 or not all(path.is_dir() for _, path in self.paths)):
            raise ValueError("a manifest names its own files; give at most the folder that its paths start from")

    def folders(self) -> list[tuple[str | None, Path]]:
        """Those that are learned whole, and are to be followed."""
        is_followed = self.keep_paths and self.manifest is None
        return [(net, path) for net, path in self.paths if is_followed and path.is_dir()]

    def groups(self, left_out: Notes, broken: Notes) -> Iterator[Group]:
        """A folder is listed only when its turn comes. What is passed over or cannot be read is noted, with why."""
        for group in self._groups(left_out, broken):
            members = [replace(one, in_place=self.in_place, keep_path=self.keep_paths) for one in group.members]
            yield Group(members, group.texts)

    def _groups(self, left_out: Notes, broken: Notes) -> Iterator[Group]:
        if self.manifest is not None:
            yield from _read_manifest(self.manifest, self.paths[0][1] if self.paths else self.manifest.parent)
            return
        own = own_files(self.store) if self.store else ()
        loose: dict[tuple[Path, str], Group] = {}  # Files that were named one by one, by folder and stem.
        for net, path in self.paths:
            if path.is_dir():
                yield from _walk(path, net, own, left_out, broken)
            elif path.resolve() in own:
                left_out.append((path, _OWN))
            else:
                loose.setdefault((path.parent, path.stem), Group([])).members.append(Member(path, net=net))
        yield from loose.values()


def entries_of(folder: Path, own: Collection[Path], left_out: Notes) -> Iterator[os.DirEntry[str]]:
    """The files and the folders in a folder that are learned with it, in no order. `own` are the store's files."""
    own_names = {file.name for file in own if file.parent == folder.resolve()}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in ("thumbs.db", "desktop.ini"):
                left_out.append((Path(entry.path), "hidden"))
            elif entry.is_symlink():
                left_out.append((Path(entry.path), "a symbolic link"))
            elif entry.name in own_names:
                left_out.append((Path(entry.path), _OWN))
            elif entry.is_file() or entry.is_dir():
                yield entry
            else:
                left_out.append((Path(entry.path), "not a regular file"))


def by_stem(root: Path, folder: Path, names: list[str], net: str | None) -> Iterator[Group]:
    """Group these files of a folder that lies within `root`, in name order."""
    stems: dict[str, tuple[str, ...]] = {}
    for name in sorted(names):
        stem = Path(name).stem
        stems[stem] = *stems.get(stem, ()), name
    within = "/".join(folder.relative_to(root).parts)
    for alike in stems.values():
        yield Group([Member(folder / name, within, net) for name in alike])


def _walk(root: Path, net: str | None, own: Collection[Path], left_out: Notes, broken: Notes) -> Iterator[Group]:
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        names: list[str] = []
        inner: list[str] = []
        passed_over: Notes = []
        try:
            for entry in entries_of(folder, own, passed_over):
                (inner if entry.is_dir() else names).append(entry.name)
        except OSError as error:
            broken.append((folder, str(error.strerror)))
            continue
        left_out += sorted(passed_over)
        yield from by_stem(root, folder, names, net)
        waiting += [folder / name for name in sorted(inner, reverse=True)]


def _read_manifest(manifest: Path, base: Path) -> list[Group]:
    """An item a row. The header names the nets; a column of files under `base` gives files, and any other text."""
    rows = [[cell.strip() for cell in cells] for _, cells in read_rows(manifest, "\t;,")]
    rows = list(filter(any, rows))
    if len(rows) < 2:
        raise ValueError(f"{manifest} needs a header that names the nets, and a row for each item")
    columns = [(name, cells) for name, *cells in zip(*rows, strict=True) if any(cells)]
    if columns[1:] and not columns[0][0] and all(map(str.isdecimal, columns[0][1])):
        del columns[0]  # The row numbers that pandas and R write.
    names = [name for name, _ in columns]
    if not all(names) or len(set(names)) < len(names) or any(_is_file(base, name) for name in names):
        raise ValueError(f"{manifest}: the first row must give each column a name of its own, but it is {rows[0]}")
    groups = [Group([]) for _ in rows[1:]]
    for name, cells in columns:
        holds_files = _holds_files(base, name, [cell for cell in cells if cell])
        for group, cell in zip(groups, cells, strict=True):
            if cell and holds_files:
                relative = _relative(cell)
                inside = not relative.is_absolute() and ".." not in relative.parts
                group.members.append(Member(base / relative, "/".join(relative.parent.parts) if inside else "", name))
            elif cell:
                group.texts[name] = cell
    return groups


def _holds_files(base: Path, name: str, cells: list[str]) -> bool:
    """A missing file with a medium's suffix counts too, or else its name would be learned as text for good."""
    media = [medium for medium in table.file_media() if not medium.net_kinds]  # A column of text holds no files.
    headers = _FILE_COLUMNS.union(*([medium.name, *medium.column_names] for medium in media))
    if name.lower() in headers:
        return True
    suffixes = set() if _TEXT_COLUMNS.search(name) else {suffix for medium in media for suffix in medium.suffixes}
    files = sum(_is_file(base, cell) or (suffix_of(cell) in suffixes and "://" not in cell) for cell in cells)
    return 2 * files >= len(cells)


def _relative(cell: str) -> Path:
    return Path(cell.replace("\\", "/"))


def _is_file(base: Path, cell: str) -> bool:
    return os.path.isfile(base / _relative(cell))  # noqa: PTH113 - a long caption makes Path.is_file raise.

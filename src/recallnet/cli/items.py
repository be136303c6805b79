"""`fire`, `list` and `export`."""

import itertools
import unicodedata
from argparse import Namespace
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import brief, count, describe, in_place_note, progress, report
from recallnet.media.file import File
from recallnet.memory import export
from recallnet.memory.memory import Memory


def run_fire(args: Namespace) -> None:
    """Show these triggers' items, and write them out if asked."""
    with open_memory(args) as memory:
        items = {trigger: memory.fire(trigger, strength=args.strength) for trigger in args.triggers}
        written = write_items(items, args.out, args) if args.out else []
    result = {
        "items": [{"trigger": t, "item": items[t]} for t in args.triggers],
        "written": [str(p) for p in written],
    }
    report(
        args,
        result,
        [*(f"{t}: {describe(items[t])}" for t in args.triggers), *(f"Wrote {p}" for p in written)],
    )


def run_list(args: Namespace) -> None:
    """List the items, or those with a file of a given name."""
    with Memory(args.store, create=False) as memory:
        wanted = (pair for pair in memory.items() if args.name is None or _has_file(pair[1], args.name))
        items = itertools.islice(wanted, args.limit)
        if args.json:
            report(args, {"items": [{"trigger": trigger, "item": brief(item)} for trigger, item in items]}, [])
        else:
            report(args, None, (f"{trigger}: {describe(item)}" for trigger, item in items))


def _has_file(item: Mapping[str, Any], wanted: str) -> bool:
    """Whether the path of one of an item's files holds this text, or ends in this pattern."""
    wanted = _folded(wanted)
    paths = [_folded(path) for value in item.values() if isinstance(value, File) for path in _names(value, wanted)]
    return any(wanted in path or fnmatchcase(path, f"*{wanted}") for path in paths)


def _names(file: File, wanted: str) -> list[str]:
    """Its name within the learned folder, then and now. The folders above that count only for an absolute path."""
    depth = 0 if Path(wanted).is_absolute() else len(Path(file.folder, file.name).parts)
    return [f"{file.folder}/{file.name}", *(str(Path("/", *path.parts[-depth:])) for path in file.paths)]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def run_export(args: Namespace) -> None:
    """Write the whole memory into a folder, in open formats."""
    with (
        Memory(args.store, create=False) as memory,
        progress(None, "exporting", total=sum(memory.counts().values()), unit="value") as bar,
    ):
        manifest = memory.export(args.target, progress=bar.update)
    report(
        args,
        {"folder": str(args.target), **manifest},
        [
            f"Exported {count(manifest['items'], 'item')} to {args.target}.",
            *in_place_note(manifest["items_in_place"], "exported"),
        ],
    )


def write_items(items: Mapping[int, Mapping[str, Any]], folder: Path, args: Namespace) -> list[Path]:
    """Write each value as a file of its own. The store itself is never replaced."""
    return export.write_items(items, folder, overwrite=args.force, keep=args.store)

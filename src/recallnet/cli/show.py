"""Results as lines for people and as JSON for programs, and progress on a terminal."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from recallnet.formats.plain import to_json
from recallnet.media.file import File
from recallnet.output import printable

# How much of an array, and of a text, fits into a line.
_SHOWN_VALUES = 8
_SHOWN_CHARACTERS = 70
_LISTED = 10  # Entries of one listing that are shown; --json has them all.
_QUIET_SECONDS = 0.3  # Work that ends sooner shows no progress bar.


def report(args: Namespace, result: Any, lines: Iterable[str]) -> None:
    """Print the result as JSON with `--json`, and otherwise the lines."""
    if args.json:
        print(to_json(result))
    else:
        for line in lines:
            print(printable(line))


def complain(cause: str) -> None:
    """Name on stderr one input that failed, while the command goes on with the rest."""
    print(printable(f"recallnet: {cause}"), file=sys.stderr)


def progress(steps: Iterable[Any] | None, title: str, **options: Any) -> Any:
    """A progress bar on stderr, if that is a terminal and the work takes a while."""
    from tqdm import tqdm

    return tqdm(steps, desc=title, delay=_QUIET_SECONDS, leave=False, disable=not sys.stderr.isatty(), **options)


def share_bar(title: str) -> Any:
    """A progress bar that runs from 0 to 1."""
    return progress(None, title, total=1.0, bar_format="{l_bar}{bar}| {elapsed}{postfix}")


def count(number: int, noun: str) -> str:
    """A number with its noun, in the plural if need be."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def size(number: int) -> str:
    """Bytes in the unit that suits them."""
    for unit, scale in ("GB", 1e9), ("MB", 1e6), ("KB", 1e3):
        if number >= scale:
            return f"{number / scale:,.1f} {unit}"
    return count(number, "byte")


def listing(title: str, noun: str, entries: Sequence[str]) -> Iterator[str]:
    """A heading and the first entries, or nothing if there are none."""
    if entries:
        yield f"{title}: {count(len(entries), noun)}"
        yield from (f"  {entry}" for entry in entries[:_LISTED])
    if len(entries) > _LISTED:
        yield f"  and {len(entries) - _LISTED:,} more, which --json lists"


def in_place_note(items: int, done: str) -> list[str]:
    """A line on the files that a command has left out, since the store has no copy of them."""
    note = f"The files of {count(items, 'item')} were learned in place. Their bytes are not in the store"
    return [f"{note}, and were not {done}."] if items else []


def brief(item: Mapping[str, Any]) -> dict[str, Any]:
    """An item with each array's values left out."""
    return {
        net: {"dtype": value.dtype.name, "shape": value.shape} if isinstance(value, np.ndarray) else value
        for net, value in item.items()
    }


def describe(item: Mapping[str, Any], *, paths: bool = True) -> str:
    """An item in one line. A file is shown by all its paths, or else by the name under which it was learned."""
    return ", ".join(f"{net}: {_describe(value, paths)}" for net, value in item.items())


def _describe(value: Any, paths: bool) -> str:
    if isinstance(value, File):
        if paths and value.paths:
            return " = ".join(map(str, value.paths))
        name = f"{value.folder}/{value.name}" if value.folder else value.name
        return f"{name} (gone)" if value.in_place and not value.paths else name
    if isinstance(value, np.ndarray):
        if value.size <= _SHOWN_VALUES:
            return str(value.tolist())
        return f"{value.dtype.name} {'x'.join(map(str, value.shape))}"
    if isinstance(value, str):
        return repr(value if len(value) <= _SHOWN_CHARACTERS else f"{value[: _SHOWN_CHARACTERS - len('...')]}...")
    return str(value)

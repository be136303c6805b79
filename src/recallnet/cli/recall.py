"""`recall`."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.cli import ERROR, UNFAMILIAR, tables
from recallnet.cli.cue_tables import failure, length, read_cues, row_name
from recallnet.cli.items import write_items
from recallnet.cli.pictures import output_path, write_png
from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import brief, complain, describe, progress, report
from recallnet.cli.tables import Argument
from recallnet.matching.net import refusal
from recallnet.memory.base import BaseMemory, check_share
from recallnet.memory.collect import Notes, Selection
from recallnet.memory.cues import listed
from recallnet.memory.found import Found

#: A cue's name in the output, and what it recalled.
Result = tuple[str, Found]

_STEP = 256  # Cues between two moves of the progress bar.


def run_recall(args: Namespace) -> int:
    """Recall every cue. One that cannot be read does not stop the rest."""
    plot_path = args.plot and output_path(args.plot, "recall.png", args)
    with open_memory(args) as memory:
        results = list(progress(_Recaller(args, memory).results(), "recalling", unit="cue"))
        items = {found.trigger: found.item for _, found in results if found}
        written = write_items(items, args.out, args) if args.out else []
    answered = [(name, found) for name, found in results if not found.error]
    if plot_path and answered:
        from recallnet.memory.explain import explain

        written.append(write_png(explain([found for _, found in answered]), plot_path, args))

    lines = [line for name, found in answered for line in _lines(name, found)]
    summary = {"results": [_summary(name, found) for name, found in results], "written": list(map(str, written))}
    report(args, summary, [*lines, *(f"Wrote {path}" for path in written)])
    for _, found in results:
        if found.error:
            complain(found.error)
    if len(answered) < len(results):
        return ERROR
    return 0 if all(found for _, found in results) else UNFAMILIAR


class _Recaller:
    """Turns one command's arguments into cues, and recalls them."""

    def __init__(self, args: Namespace, memory: BaseMemory) -> None:
        check_share("false_accepts", args.false_accepts)
        self._args = args
        self._memory = memory
        self._nets = memory.nets
        self._added = dict(map(self._added_value, args.more))  # What `--with` adds to every cue.

    def results(self) -> Iterator[Result]:
        """First the rows of tables, then whole files, and then texts."""
        args = self._args
        if not (args.cues or args.text or self._added):
            raise ValueError("give a cue: a file, --text or --with")
        arguments = [tables.split_argument(text, args.net) for text in args.cues]
        of_rows = [argument for argument in arguments if self._holds_rows(argument)]
        yield from self._of_tables(of_rows)
        yield from self._of_files([argument for argument in arguments if argument not in of_rows])
        for text in args.text:
            yield repr(text), self._of_value(args.net, text)
        if not args.cues and not args.text:
            yield " ".join(args.more), self._recall(self._added)

    def _of_tables(self, arguments: Sequence[Argument]) -> Iterator[Result]:
        reading = tables.Reading(self._nets, header=self._args.header, cues=True, alone=len(arguments) == 1)
        read = []
        for net, path in arguments:
            try:
                read.append((path, read_cues(path, net, reading)))
            except (ValueError, OSError) as error:
                yield _failed(path, error)
        for path, table in tables.link(read):
            try:
                for start in range(0, length(table), _STEP):
                    rows = {net: values[start : start + _STEP] for net, values in table.items()}
                    rows |= {net: [value] * length(rows) for net, value in self._added.items()}
                    for row, found in enumerate(self._of_rows(rows), start):
                        yield row_name(path, table, row), found
            except ValueError as error:
                yield _failed(path, error)

    def _of_rows(self, rows: tables.Table) -> list[Found]:
        """An empty cell of a label or a text leaves that net out of its row's cue."""
        if not any(isinstance(values, list) and None in values for values in rows.values()):
            return self._memory.recall_many(rows, false_accepts=self._args.false_accepts)
        return [self._recall(cue) if cue else Found(None, None, 0.0) for cue in tables.as_items(rows)]

    def _of_files(self, arguments: Sequence[Argument]) -> Iterator[Result]:
        files, unlisted = _list_files(arguments, self._args.store)
        for path, cause in unlisted:
            yield _failed(path, cause)
        for net, path in files:
            try:
                yield str(path), self._of_value(net, path)
            except (ValueError, OSError, ImportError) as error:
                yield _failed(path, error)

    def _of_value(self, net: str | None, value: Path | str) -> Found:
        """Recall a file or a text in `net`, or else wherever it fits best."""
        if not net:
            found = self._recall(value)
            net = next(iter(found.cue))  # It is empty if no net could hold the value.
            if not net and self._nets:
                name = value if isinstance(value, Path) else repr(value)
                raise ValueError(f"{name} fits no net of this memory ({listed(self._nets.values())})")
            if not net or not self._added:
                return found
        return self._recall({net: value} | self._added)

    def _recall(self, cue: Any) -> Found:
        return self._memory.recall(cue, false_accepts=self._args.false_accepts)

    def _holds_rows(self, argument: Argument) -> bool:
        """Whether to read a file as a cue in each row, rather than as one file that may have been learned whole."""
        net, path = argument
        nets = [self._nets[net]] if net and net in self._nets else self._nets.values()
        kinds = {known.kind for known in nets}
        if not tables.is_table(path) or kinds <= {"file"}:
            return False
        if kinds != {"file", "text"}:
            return True
        try:
            return bool(read_cues(path, net, tables.Reading(self._nets, header=self._args.header, cues=True)))
        except ValueError:
            return False

    def _added_value(self, text: str) -> tuple[str, Any]:
        name, equals, value = text.partition("=")
        if not equals or name not in self._nets:
            nets = listed(self._nets.values())
            raise ValueError(f"--with {text}: expected NET=VALUE, for a net of this memory ({nets})")
        net = self._nets[name]
        try:
            return name, json.loads(value) if net.dtype else value
        except ValueError, RecursionError:
            raise refusal(net, f"it holds numbers, and {value!r:.40} is none") from None


def _list_files(arguments: Sequence[Argument], store: Path) -> tuple[list[Argument], Notes]:
    """Each file, and the files in each folder that `learn` would take; and the folders that cannot be listed."""
    files: list[Argument] = []
    unlisted: Notes = []
    for net, path in arguments:
        if not path.is_dir():
            files.append((net, path))
            continue
        groups = list(Selection([(net, path)], store=store).groups([], unlisted))
        files += [(net, member.path) for group in groups for member in group.members]
        if not groups:
            unlisted.append((path, "the folder has no files"))
    return files, unlisted


def _failed(path: Path, cause: Exception | str) -> Result:
    return str(path), Found(None, None, 0.0, error=failure(path, cause))


def _lines(name: str, found: Found) -> Iterator[str]:
    """One line if the item is all numbers, and otherwise one more for each of its nets."""
    item = found.item or {}
    verdict = f"{name}: {found.verdict}" + "".join(f" ({one})" for one in (found.other_matches, found.unchecked) if one)
    if all(isinstance(value, np.ndarray | np.number | int | float) for value in item.values()):
        altered = [f"{net} fits with {fit}" for net, fit in found.fits.items() if found and fit.changes]
        yield "; ".join(filter(None, [verdict, describe(item), *altered]))
        return
    yield verdict
    for net, value in item.items():
        yield f"  {describe({net: value})}" + (f", {found.fits[net]}" if net in found.fits else "")


def _summary(name: str, found: Found) -> dict[str, Any]:
    return {
        "cue": name,
        "trigger": found.trigger,
        "relation": found.relation,
        "matches": found.matches,
        "best": found.best,
        "confidence": found.confidence,
        "runners_up": found.runners_up,
        "fits": {net: fit.summary() for net, fit in found.fits.items()},
        "item": found.item and brief(found.item),
        "unchecked": found.unchecked,
        "error": found.error,
    }

"""`learn`."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.cli import ERROR, tables
from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import complain, count, listing, progress, report
from recallnet.cli.tables import Argument
from recallnet.matching.net import Net
from recallnet.memory import encoding
from recallnet.memory.collect import Selection
from recallnet.memory.cues import listed
from recallnet.memory.intake import Report
from recallnet.memory.memory import Memory

# The lists of a `Report`, each with the key in JSON of what comes with a path.
_DETAILS = {"linked": "trigger", "known": "trigger", "left_out": "reason", "broken": "cause", "unsearchable": "reason"}


def run_learn(args: Namespace) -> int:
    """Learn the rows of all array files in one batch, and then the other files and folders."""
    if not args.paths and not args.manifest:
        raise ValueError("name something to learn after the store, as in: recallnet learn my.mem FOLDER")
    if not args.store.exists() and args.store.suffix.lower() in (".npy", ".npz", ".csv", ".gz"):
        raise ValueError(f"{args.store} is named like a file to learn; the store comes first")
    of_rows: list[Argument] = []
    others: list[Argument] = []
    for text in args.paths:
        net, path = tables.split_argument(text, args.net)
        (of_rows if not args.manifest and tables.is_table(path) else others).append((net, path))
    if args.in_place and of_rows:
        raise ValueError(f"the rows of {of_rows[0][1]} are always copied; learn it without --in-place")
    column_names: dict[str, tuple[str, ...]] = {}
    items = _read_arrays(of_rows, column_names, args)
    if not args.store.exists():
        _check_input(items, others, args.manifest)

    with open_memory(args, create=True) as memory:
        triggers = memory.learn_many(items).tolist()
        for name, names in column_names.items():
            memory.name_columns(name, names)
        with file_progress("learning") as advance:
            files = memory.learn_files(*others, manifest=args.manifest, in_place=args.in_place, progress=advance)
        nets = memory.nets
        total = len(memory)
    _report(args, triggers + files.learned, files, nets, total)
    for path, cause in sorted(files.broken):
        complain(f"{path} was not learned: {cause}")
    return ERROR if files.broken else 0


def _check_input(items: Any, others: list[Argument], manifest: Path | None) -> None:
    """Raise now whatever learning would, so that bad input leaves no empty store behind."""
    next(Selection(others, manifest).groups([], []), None)
    if not isinstance(items, dict):
        with Memory() as trial:
            trial.learn_many(items)
        return
    for name, values in items.items():
        if len(values):
            encoding.encode(encoding.new_net(name, values), np.arange(len(values)), values)


@contextmanager
def file_progress(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """A `progress` for `learn_files`. Off a terminal there is none, which spares counting the files first."""
    with progress(None, title, unit="file") as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield None if bar.disable else advance


def files_summary(files: Report) -> dict[str, Any]:
    """What became of each file, for JSON."""
    return {
        key: [{"path": str(path), detail: value} for path, value in getattr(files, key)]
        for key, detail in _DETAILS.items()
    }


def _report(args: Namespace, triggers: list[int], files: Report, nets: Mapping[str, Net], total: int) -> None:
    result = {"learned": len(triggers), "triggers": triggers, "items": total} | files_summary(files)
    learned = f"Learned {count(len(triggers), 'item')}"
    if triggers:
        learned += f", triggers {triggers[0]} to {triggers[-1]}" if len(triggers) > 1 else f", trigger {triggers[0]}"
    holds = f"{args.store} holds {count(total, 'item')}"
    if nets:
        holds += f" ({listed(nets.values())})"
    report(args, result, [f"{learned}.", *file_notes(files), f"{holds}."])


def file_notes(files: Report, *, left_out: bool = True) -> Iterator[str]:
    """What became of the files that are not simply new items."""
    for title, entries, form in (
        ("Joined an older item", files.linked, "trigger {}"),
        ("Already known", files.known, "trigger {}"),
        ("Stored, but recalled only by their exact bytes", files.unsearchable, "{}"),
        ("Left out", files.left_out if left_out else [], "{}"),
    ):
        yield from listing(title, "file", [f"{path} ({form.format(why)})" for path, why in entries])


def _read_arrays(arguments: Sequence[Argument], column_names: dict[str, tuple[str, ...]], args: Namespace) -> Any:
    """The rows of these files, as one argument for `learn_many`. `column_names` gets those of any new net."""
    if not arguments:
        return []
    nets = {}
    if args.store.exists():
        with open_memory(args) as memory:
            nets = memory.nets
    reading = tables.Reading(nets, column_names, args.header, one=args.one, alone=len(arguments) == 1 or bool(args.net))
    read = [(path, tables.read(path, net, reading)) for net, path in progress(arguments, "reading", unit="file")]
    _widen_csv([table for path, table in read if tables.is_csv(path)], nets)
    return _as_one_batch([table for _, table in tables.link(read)])


def _widen_csv(csv_tables: Sequence[tables.Table], nets: Mapping[str, Net]) -> None:
    """CSV has no dtype, so a new net gets one that holds the numbers of all the command's files."""
    columns = [(table, net) for table in csv_tables for net in table if net not in nets]
    arrays = [(table, net) for table, net in columns if isinstance(table[net], np.ndarray)]
    real = {net for table, net in arrays if table[net].dtype == np.float64}
    for table, net in arrays:
        if net in real:
            table[net] = table[net].astype(np.float64, copy=False)


def _as_one_batch(batches: Sequence[tables.Table]) -> Any:
    """One argument for `learn_many`, so that all or nothing is learned: columns if they stack, or else items."""
    forms = [{net: _form_of(values) for net, values in batch.items()} for batch in batches]
    if None in forms[0].values() or any(form != forms[0] for form in forms):
        return [item for batch in batches for item in tables.as_items(batch)]
    if len(batches) == 1:
        return batches[0]
    return {net: np.concatenate([batch[net] for batch in batches]) for net in batches[0]}


def _form_of(values: Any) -> tuple[Any, ...] | None:
    return (values.dtype, values.shape[1:]) if isinstance(values, np.ndarray) else None

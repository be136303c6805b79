"""`nearest`."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from recallnet.cli import ERROR, tables
from recallnet.cli.cue_tables import failure, length, read_cues, row_name
from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import complain, progress, report
from recallnet.matching.net import Net
from recallnet.memory.base import BaseMemory

_STEP = 4096  # Cues between two moves of the progress bar.


def run_nearest(args: Namespace) -> int:
    """Search for each row of each file. One that cannot be read does not stop the rest."""
    results: list[dict[str, Any]] = []
    failures = []
    with open_memory(args) as memory:
        reading = tables.Reading(memory.nets, header=args.header, cues=True, alone=len(args.cues) == 1)
        for argument in args.cues:
            net, path = tables.split_argument(argument, args.net)
            try:
                table = read_cues(path, net, reading)
            except (ValueError, OSError) as error:
                failures.append(failure(path, error))
            else:
                results += _search(args, memory, path, table)
    report(args, {"metric": args.metric, "results": results}, map(_line, results))
    for cause in failures:
        complain(cause)
    return ERROR if failures else 0


def _search(args: Namespace, memory: BaseMemory, path: Path, table: tables.Table) -> Iterator[dict[str, Any]]:
    net = _net_to_search(path, table, args.net, memory.nets)
    for start in progress(range(0, length(table), _STEP), "searching"):
        triggers, distances = memory.nearest(net, table[net][start : start + _STEP], args.k, metric=args.metric)
        for row, (near, far) in enumerate(zip(triggers.tolist(), distances.tolist(), strict=True), start):
            yield {"cue": row_name(path, table, row), "triggers": near, "distances": far}


def _net_to_search(path: Path, table: tables.Table, chosen: str | None, nets: Mapping[str, Net]) -> str:
    """A file's only net, or the chosen one, or else its only net of patterns."""
    names = list(table)
    if len(names) > 1:
        names = [name for name in names if (name == chosen if chosen else nets[name].shape)]
    if len(names) != 1:
        raise ValueError(f"{path} has the nets {', '.join(table)}; choose one with --net")
    return names[0]


def _line(result: Mapping[str, Any]) -> str:
    pairs = zip(result["triggers"], result["distances"], strict=True)
    return f"{result['cue']}: " + ", ".join(f"trigger {trigger} at {distance:.6g}" for trigger, distance in pairs)

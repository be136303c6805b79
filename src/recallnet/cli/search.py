"""`recall` and `nearest`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from recallnet.cli import UNFAMILIAR, tables
from recallnet.cli.items import write_items
from recallnet.cli.pictures import output_path, write_png
from recallnet.cli.show import brief, describe, progress, report
from recallnet.memory.found import Found
from recallnet.memory.memory import Memory

_STEP = 256  # Cues between two moves of the progress bar.


def run_recall(args: Namespace) -> int:
    plot = args.plot and output_path(None if args.plot is True else args.plot, "recall.png", args)
    results: list[tuple[str, Found]] = []
    with Memory(args.store, create=False) as memory:
        batches = tables.link(_read_cues(args, memory))
        with progress(
            None, "recalling", total=sum(_length(table) for _, table in batches), unit="cue"
        ) as bar:
            for path, table in batches:
                for start in range(0, _length(table), _STEP):
                    part = {net: values[start : start + _STEP] for net, values in table.items()}
                    found = memory.recall_many(part, false_accepts=args.false_accepts)
                    results += [(_name(path, table, start + i), one) for i, one in enumerate(found)]
                    bar.update(len(found))
        items = {
            found.trigger: found.item for _, found in results if found.trigger is not None and found.item
        }
        written = write_items(items, args.out, args) if args.out else []
    if plot and results:
        from recallnet.plots.recall import explain

        written.append(write_png(explain([found for _, found in results]), plot, args))
    lines = [
        f"{name}: {found.verdict}" + (f"; {describe(found.item)}" if found.item else "")
        for name, found in results
    ]
    result = {
        "results": [_summary(name, found) for name, found in results],
        "written": [str(p) for p in written],
    }
    report(args, result, [*lines, *(f"Wrote {path}" for path in written)])
    return 0 if all(found for _, found in results) else UNFAMILIAR


def run_nearest(args: Namespace) -> None:
    results = []
    with Memory(args.store, create=False) as memory:
        nets = memory.nets
        for path, table in _read_cues(args, memory):
            names = [
                name
                for name in table
                if len(table) == 1 or name == args.net or (not args.net and nets[name].shape)
            ]
            if len(names) != 1:
                raise ValueError(f"{path} has the nets {', '.join(table)}; choose one with --net")
            for start in progress(range(0, _length(table), 16 * _STEP), "searching"):
                found = memory.nearest(
                    names[0], table[names[0]][start : start + 16 * _STEP], args.k, metric=args.metric
                )
                results += [
                    {"cue": _name(path, table, start + i), "triggers": triggers, "distances": distances}
                    for i, (triggers, distances) in enumerate(
                        zip(*(part.tolist() for part in found), strict=True)
                    )
                ]
    lines = (
        f"{row['cue']}: "
        + ", ".join(f"trigger {t} at {d:.6g}" for t, d in zip(row["triggers"], row["distances"], strict=True))
        for row in results
    )
    report(args, {"metric": args.metric, "results": results}, lines)


def _read_cues(args: Namespace, memory: Memory) -> list[tuple[Path, tables.Table]]:
    nets, cues = memory.nets, []
    for net, path in (tables.split_argument(text, args.net) for text in args.cues):
        table = tables.read(path, net, nets, alone=len(args.cues) == 1)
        if nets and (strangers := [name for name in table if name not in nets]):
            shape = getattr(table[strangers[0]], "shape", "text")
            holds = "; ".join(f"{name}: {net}" for name, net in nets.items())
            raise ValueError(f"{path}: {strangers[0]!r} {shape} fits no net of this memory ({holds})")
        cues.append((path, table))
    return cues


def _length(table: tables.Table) -> int:
    return len(next(iter(table.values())))


def _name(path: Path, table: tables.Table, row: int) -> str:
    return str(path) if _length(table) == 1 else f"{path}[{row}]"


def _summary(name: str, found: Found) -> dict[str, Any]:
    return {
        "cue": name,
        "trigger": found.trigger,
        "best": found.best,
        "confidence": found.confidence,
        "runners_up": found.runners_up,
        "fits": {net: fit.summary() for net, fit in found.fits.items()},
        "item": found.item and brief(found.item),
    }

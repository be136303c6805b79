"""`recall` and `nearest`."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.cli import UNFAMILIAR, tables
from recallnet.cli.items import write_items
from recallnet.cli.pictures import output_path, write_png
from recallnet.cli.show import brief, describe, progress, report
from recallnet.memory.found import Found
from recallnet.memory.memory import Memory
from recallnet.memory.nets import Net, nets_for

_STEP = 256  # Cues between two moves of the progress bar.


def run_recall(args: Namespace) -> int:
    plot = args.plot and output_path(args.plot, "recall.png", args)
    with Memory(args.store, create=False) as memory:
        results = list(progress(_recall_all(args, memory), "recalling", unit="cue"))
        items = {
            found.trigger: found.item for _, found in results if found.trigger is not None and found.item
        }
        written = write_items(items, args.out, args) if args.out else []
    if plot and results:
        from recallnet.plots.recall import explain

        written.append(write_png(explain([found for _, found in results]), plot, args))
    lines = [line for name, found in results for line in _lines(name, found)]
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
        for path, table in _read_cues([tables.split_argument(text, args.net) for text in args.cues], nets):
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


def _recall_all(args: Namespace, memory: Memory) -> Iterator[tuple[str, Found]]:
    nets = memory.nets
    more = dict(_value(text, nets) for text in args.more)
    if not (args.cues or args.text or more):
        raise ValueError("give a cue: a file, --text or --with")
    sources = [tables.split_argument(text, args.net) for text in args.cues]
    arrays = [(net, path) for net, path in sources if _holds_arrays(path, nets.get(net or ""), nets)]
    for path, table in tables.link(_read_cues(arrays, nets)):
        for start in range(0, _length(table), _STEP):
            part = {net: values[start : start + _STEP] for net, values in table.items()}
            part |= {net: [value] * _length(part) for net, value in more.items()}
            found = memory.recall_many(part, false_accepts=args.false_accepts)
            yield from ((_name(path, table, start + i), one) for i, one in enumerate(found))
    singles: list[tuple[str, str | None, Any]] = [
        (str(path), net, path) for net, path in sources if (net, path) not in arrays
    ]
    for name, net, cue in [*singles, *((repr(text), args.net, text) for text in args.text)]:
        if nets and not net and not nets_for(cue, nets.values()):
            raise ValueError(f"{name} fits no net of this memory ({_holds(nets)})")
        if more and not net:
            net = next(iter(memory.recall(cue).cue))
        yield name, memory.recall({net: cue} | more if net else cue, false_accepts=args.false_accepts)
    if not args.cues and not args.text:
        yield " ".join(args.more), memory.recall(more, false_accepts=args.false_accepts)


def _holds_arrays(path: Path, net: Net | None, nets: Mapping[str, Net]) -> bool:
    """Whether to read a file as arrays, rather than as one file that may have been learned whole."""
    return tables.is_table(path) and any(n.dtype for n in ([net] if net else nets.values()))


def _value(text: str, nets: Mapping[str, Net]) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or name not in nets:
        raise ValueError(f"--with {text}: expected NET=VALUE, for a net of this memory ({_holds(nets)})")
    try:
        return name, json.loads(value) if nets[name].dtype else value
    except ValueError:
        raise nets[name].refusal(f"it holds numbers, and {value!r} is none") from None


def _read_cues(
    sources: Sequence[tuple[str | None, Path]], nets: Mapping[str, Net]
) -> list[tuple[Path, tables.Table]]:
    cues = []
    for net, path in sources:
        table = tables.read(path, net, nets, {}, alone=len(sources) == 1)
        if nets and (strangers := [name for name in table if name not in nets]):
            shape = getattr(table[strangers[0]], "shape", "text")
            raise ValueError(f"{path}: {strangers[0]!r} {shape} fits no net of this memory ({_holds(nets)})")
        cues.append((path, table))
    return cues


def _holds(nets: Mapping[str, Net]) -> str:
    return "; ".join(f"{name}: {net}" for name, net in nets.items())


def _lines(name: str, found: Found) -> Iterator[str]:
    item = found.item or {}
    if all(isinstance(value, np.ndarray | np.number | int | float) for value in item.values()):
        yield f"{name}: {found.verdict}" + (f"; {describe(item)}" if item else "")
        return
    yield f"{name}: {found.verdict}"
    for net, value in item.items():
        yield f"  {describe({net: value})}" + (f", {found.fits[net]}" if net in found.fits else "")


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

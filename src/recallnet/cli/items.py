"""`fire`, `list` and `export`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recallnet.cli.show import brief, count, describe, progress, report
from recallnet.memory import export
from recallnet.memory.memory import Memory


def run_fire(args: Namespace) -> None:
    with Memory(args.store, create=False) as memory:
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
    with Memory(args.store, create=False) as memory:
        items = (pair for _, pair in zip(range(args.limit or len(memory)), memory.items(), strict=False))
        if args.json:
            report(
                args, {"items": [{"trigger": trigger, "item": brief(item)} for trigger, item in items]}, []
            )
        else:
            report(args, None, (f"{trigger}: {describe(item)}" for trigger, item in items))


def run_export(args: Namespace) -> None:
    with (
        Memory(args.store, create=False) as memory,
        progress(None, "exporting", total=sum(memory.counts().values()), unit="value") as bar,
    ):
        manifest = memory.export(args.target, progress=bar.update)
    report(
        args,
        {"folder": str(args.target), **manifest},
        [f"Exported {count(manifest['items'], 'item')} to {args.target}."],
    )


def write_items(items: Mapping[int, Mapping[str, Any]], folder: Path, args: Namespace) -> list[Path]:
    return export.write_items(items, folder, overwrite=args.force, keep=args.store)

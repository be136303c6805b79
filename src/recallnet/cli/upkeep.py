"""`info`, `verify`, `backup`, `restore` and `forget`."""

from argparse import Namespace

from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import count, in_place_note, report
from recallnet.memory.memory import Memory


def run_info(args: Namespace) -> None:
    """Describe the store and its nets."""
    with Memory(args.store, create=False) as memory:
        items = len(memory)
        nets = memory.nets
        counts = memory.counts()
        version = memory.format
        in_place = len(memory.in_place())
    size = args.store.stat().st_size
    result = {
        "path": str(args.store),
        "format": version,
        "items_in_place": in_place,
        "bytes": size,
        "items": items,
        "nets": {name: net.summary() | {"items": counts[name]} for name, net in nets.items()},
    }
    lines = [f"  {name}: {net}, in {count(counts[name], 'item')}" for name, net in nets.items()]
    lines += [f"The files of {count(in_place, 'item')} were learned in place."] if in_place else []
    report(args, result, [f"{args.store}: {count(items, 'item')}, {size / 1e6:,.1f} MB, format {version}", *lines])


def run_verify(args: Namespace) -> None:
    """Check every byte, and with `--rederive` extract every file's features afresh."""
    if args.rederive and args.scheduler:
        raise ValueError("--rederive works on one store; run it on each shard's file")
    with open_memory(args) as memory:
        items = memory.verify()
        in_place = len(memory.in_place())
        files = memory.rederive() if args.rederive and isinstance(memory, Memory) else None
    lines = [f"{args.store} is sound: {count(items, 'item')} checked.", *in_place_note(in_place, "checked")]
    if files is not None:
        lines.append(f"Extracted the features of {count(files, 'file')} afresh.")
    report(args, {"ok": True, "items": items, "items_in_place": in_place}, lines)


def run_backup(args: Namespace) -> None:
    """Copy the store, or each shard."""
    with open_memory(args) as memory:
        if isinstance(memory, Memory):
            memory.backup(args.target, overwrite=args.force)
        elif (args.target / "manifest.json").exists():
            raise ValueError(f"{args.target} holds a sharded memory already; choose another folder")
        else:
            memory.backup(args.target)
        in_place = len(memory.in_place())
    lines = [f"Wrote {args.target}", *in_place_note(in_place, "copied")]
    report(args, {"backup": str(args.target), "items_in_place": in_place}, lines)


def run_restore(args: Namespace) -> None:
    """Restore the store, and say what may be missing from it."""
    restored = Memory.restore(args.store, args.backup)
    lines = [f"{args.store} holds {count(restored.items, 'item')}."]
    if restored.old_files:
        if not restored.complete:
            lines.append("Changes that were made after those are not in it.")
        if not restored.sure_of_triggers:
            lines.append("The triggers of a large batch that is lost may come again.")
        lines.append(f"Its old files are in {restored.old_files}; delete them when you no longer need them.")
    report(args, vars(restored) | {"old_files": restored.old_files and str(restored.old_files)}, lines)


def run_forget(args: Namespace) -> None:
    """Forget these triggers."""
    triggers = sorted(set(args.triggers))
    with open_memory(args) as memory:
        memory.forget(triggers)
        left = len(memory)
    report(
        args,
        {"forgotten": triggers, "items": left},
        [f"Forgot {count(len(triggers), 'item')}; {left:,} left."],
    )

"""`rescan`, `missing` and `duplicates`: what lies on the disk, beside what the memory holds."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from recallnet.cli import ERROR, UNFAMILIAR
from recallnet.cli.learn import file_notes, file_progress, files_summary
from recallnet.cli.scheduler import open_memory
from recallnet.cli.show import brief, complain, count, describe, listing, progress, report, size
from recallnet.memory.items import Item
from recallnet.memory.memory import Memory
from recallnet.memory.rescan import Rescanned
from recallnet.memory.spares import Advice, Copy


def run_rescan(args: Namespace) -> int:
    """Follow the learned files, and say what has changed. The status is 1 if a folder is out of reach."""
    with Memory(args.store, create=False) as memory, file_progress("learning") as advance:
        found = memory.rescan(progress=advance)
    result = files_summary(found) | {
        "learned": len(found.learned),
        "triggers": found.learned,
        "unchanged": found.unchanged,
        "moved": [{"from": str(old), "path": str(new), "trigger": trigger} for old, new, trigger in found.moved],
        "edited": [{"path": str(path), "trigger": trigger} for path, trigger in found.edited],
        "deleted": [{"path": str(path), "trigger": trigger} for path, trigger in found.deleted],
        "unreachable": [{"path": str(path), "reason": why} for path, why in found.unreachable],
        "gone": found.gone,
    }
    report(args, result, _rescan_lines(found))
    for path, cause in sorted(found.broken):
        complain(f"{path} was not learned: {cause}")
    return ERROR if found.broken else UNFAMILIAR if found.unreachable else 0


def _rescan_lines(found: Rescanned) -> Iterator[str]:
    yield f"{count(found.unchanged, 'file')} unchanged. Learned {count(len(found.learned), 'item')}."
    yield from listing("Moved", "file", [f"{old} -> {new} (trigger {trigger})" for old, new, trigger in found.moved])
    yield from listing("Edited", "file", [f"{path} (was trigger {trigger})" for path, trigger in found.edited])
    yield from listing("Deleted", "file", [f"{path} (trigger {trigger})" for path, trigger in found.deleted])
    yield from listing("Out of reach, and left as it was", "folder", [f"{a} ({why})" for a, why in found.unreachable])
    yield from file_notes(found, left_out=False)
    yield from listing("With no file left, for `forget`", "item", [f"trigger {trigger}" for trigger in found.gone])


def run_missing(args: Namespace) -> int:
    """List the files of which the memory holds no copy. The status is 0 only if there are none."""
    with Memory(args.store, create=False) as memory:
        missing = memory.missing(
            args.folder, exact=args.exact, progress=lambda paths: progress(paths, "checking", unit="file")
        )
    if args.null:
        _print_paths(missing)
    else:
        result = {
            "missing": [{"path": str(path), "reason": reason} for path, reason in missing.reasons.items()],
            "identical": [{"path": str(path), "trigger": trigger} for path, trigger in missing.identical.items()],
            "copies": [{"path": str(path), "trigger": trigger} for path, trigger in missing.copies.items()],
        }
        copies = [f"{path} (trigger {trigger})" for path, trigger in missing.copies.items()]
        lines = [
            *(f"{path}: {reason}" for path, reason in missing.reasons.items()),
            *listing("Held, though not byte for byte", "file", copies),
            f"{count(len(missing), 'file')} missing from {args.store}, and {len(missing.identical):,} held exactly.",
        ]
        report(args, result, lines)
    return UNFAMILIAR if missing else 0


def run_duplicates(args: Namespace) -> None:
    """List the groups of copies, and which of their files could go."""
    with open_memory(args) as memory:
        groups = memory.duplicates(progress=lambda steps: progress(steps, "comparing", unit="value"))
        listed = Counter(trigger for group in groups for trigger in group)
        items = memory.fire_each(listed)
        advice = Advice(progress(groups, "choosing", unit="group"), items, exact=args.exact)
    spare = advice.spare
    if args.null:
        _print_paths(spare)
        return
    repeated = sorted(trigger for trigger, times in listed.items() if times > 1)
    freed = advice.freed
    result = {
        "groups": [
            [_member(trigger, items.get(trigger), copies) for trigger in group]
            for group, copies in zip(groups, advice.groups, strict=True)
        ],
        "in_several_groups": repeated,
        "spare": list(map(str, spare)),
        "bytes_freed": freed,
    }
    lines = []
    for group, copies in zip(groups, advice.groups, strict=True):
        for trigger in group:
            several = f" (in {listed[trigger]} groups)" if listed[trigger] > 1 else ""
            lines.append(f"{trigger}: {describe(items.get(trigger, {}), paths=False)}{several}")
            lines += [_line(copy) for copy in copies if copy.trigger == trigger and copy.file.paths]
        lines.append("")
    lines.append(f"{count(len(groups), 'group')} of copies.")
    if spare:
        lines.append(f"Deleting the {count(len(spare), 'spare file')} would free {size(freed)}. Nothing was deleted.")
    if repeated:
        lines.append(
            f"Some groups overlap, in {count(len(repeated), 'item')}. Items are copies of one another only if they "
            "stand in the same group, so an item that you keep for one group must not be deleted for another."
        )
    report(args, result, lines)


def _member(trigger: int, item: Item | None, copies: list[Copy]) -> dict[str, Any]:
    files = [
        {
            "net": copy.net,
            "path": copy.path and str(copy.path),
            "size": copy.file.size,
            "resolution": copy.resolution or None,
            "relation": copy.relation or None,
            "keep": not copy.is_spare,
            "why": copy.why,
        }
        for copy in copies
        if copy.trigger == trigger
    ]
    return {"trigger": trigger, "item": item and brief(item), "files": files}


def _line(copy: Copy) -> str:
    advice = "spare" if copy.is_spare else "keep" if copy.is_there else "away"
    facts = size(copy.file.size), " x ".join(map(str, copy.resolution)), copy.relation
    return f"  {advice:5}  {copy.path} ({', '.join(filter(None, facts))}): {copy.why}"


def _print_paths(paths: Iterable[Path]) -> None:
    """Each is absolute, so that none looks like an option, and ends in a NUL, as `xargs -0` wants."""
    sys.stdout.buffer.writelines(os.fsencode(path.absolute()) + b"\0" for path in paths)
    sys.stdout.buffer.flush()

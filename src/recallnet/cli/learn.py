"""`learn`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

from recallnet.cli import tables
from recallnet.cli.show import count, progress, report
from recallnet.memory.memory import Memory


def run_learn(args: Namespace) -> None:
    nets = {}
    if args.store.exists():
        with Memory(args.store, create=False) as memory:
            nets = memory.nets
    elif args.store.suffix.lower() in (".npy", ".npz", ".csv", ".gz"):
        raise ValueError(
            f"{args.store} is named like a file to learn; the store comes first, as in: learn my.mem FILE"
        )
    sources = [tables.split_argument(text, args.net) for text in args.paths]
    read = [
        (path, tables.read(path, net, nets, one=args.one, alone=len(sources) == 1 or bool(args.net)))
        for net, path in progress(sources, "reading", unit="file")
    ]
    items = _as_one_batch([table for _, table in tables.link(read)])
    if not args.store.exists():
        with Memory() as trial:  # So that bad input leaves no empty store behind.
            trial.learn_many(
                {net: values[:1] for net, values in items.items()} if isinstance(items, dict) else items[:1]
            )
    with Memory(args.store) as memory:
        triggers, nets, total = memory.learn_many(items), memory.nets, len(memory)
    span = (
        f", triggers {triggers[0]} to {triggers[-1]}"
        if len(triggers) > 1
        else "".join(f", trigger {t}" for t in triggers)
    )
    result = {"learned": len(triggers), "triggers": triggers, "items": total}
    holds = "; ".join(f"{name}: {net}" for name, net in nets.items())
    report(
        args,
        result,
        [
            f"Learned {count(len(triggers), 'item')}{span}.",
            f"{args.store} holds {count(total, 'item')} ({holds}).",
        ],
    )


def _as_one_batch(batches: Sequence[tables.Table]) -> Any:
    """One argument for `learn_many`, so that the command learns all or nothing."""
    forms = [
        {net: (v.dtype, v.shape[1:]) if isinstance(v, np.ndarray) else None for net, v in b.items()}
        for b in batches
    ]
    if all(form == forms[0] for form in forms) and None not in forms[0].values():
        return (
            batches[0]
            if len(batches) == 1
            else {net: np.concatenate([b[net] for b in batches]) for net in batches[0]}
        )
    rows = (zip(batch, row, strict=True) for batch in batches for row in zip(*batch.values(), strict=True))
    return [{net: value for net, value in row if value is not None} for row in rows]

"""`capacity` and `compare`."""

import math
from argparse import Namespace
from dataclasses import asdict

import numpy as np

from recallnet import datasets
from recallnet._types import Array
from recallnet.cli import tables
from recallnet.cli.pictures import output_path, write_png
from recallnet.cli.scheduler import executor
from recallnet.cli.show import count, progress, report
from recallnet.experiments.capacity import Capacity, capacity
from recallnet.experiments.compare import DAMAGE, compare
from recallnet.hopfield.rules import RULES

_DEFAULT_COUNT = 100  # Of Fashion-MNIST images or random patterns.
_RANDOM_SHAPE = 20, 20
_UNSEEN_PART = 5  # Without --unseen, the last fifth of the patterns is not learned,
_MOST_UNSEEN = 500  # up to as many as `compare` uses.


def run_capacity(args: Namespace) -> None:
    """Measure each rule's capacity, draw the curves, and report their limits."""
    path = output_path(args.out, "capacity.png", args)
    result = capacity(
        args.rule or list(RULES),
        units=args.units,
        loads=args.loads,
        noise=args.noise,
        seed=args.seed,
        progress=lambda steps: progress(steps, "loads"),
    )
    curves = {rule: [None if math.isnan(s) else s for s in shares] for rule, shares in result.recalled.items()}
    summary = {
        "units": result.units,
        "noise": result.noise,
        "loads": result.loads,
        "recalled": curves,
        "limits": {rule: result.limit(rule) for rule in curves},
        "picture": str(write_png(result.plot(), path, args)),
    }
    title = f"Patterns a unit at which recall falls to a half, with {count(result.units, 'unit')}:"
    lines = [f"{rule:12}{_limit_text(result, rule)}" for rule in curves]
    report(args, summary, [title, *lines, f"Wrote {path}"])


def run_compare(args: Namespace) -> None:
    """Compare the memories on built-in data or a file, draw the scores, and print their table."""
    path = output_path(args.out, "compare.png", args)
    patterns, unseen = _patterns_and_unseen(args)
    with executor(args) as pool:
        result = compare(
            patterns,
            unseen,
            damage=args.damage or DAMAGE,
            models=args.models,
            seed=args.seed,
            executor=pool,
            progress=lambda steps: progress(steps, "comparing", unit="model"),
        )
    summary = asdict(result) | {"picture": str(write_png(result.plot(), path, args))}
    sizes = f"{count(result.patterns, 'pattern')} of {count(result.units, 'unit')}, and {result.unseen:,} unseen."
    title = f"{sizes} Shares recalled exactly, by damage:"
    report(args, summary, [title, "", *str(result).splitlines(), "", f"Wrote {path}"])


def _limit_text(result: Capacity, rule: str) -> str:
    if limit := result.limit(rule):
        return f"{limit:.3f}"
    if result.recalled[rule][0] >= 0.5:
        return f"above {result.loads[-1]:g}"
    return f"below {result.loads[0]:g}"


def _patterns_and_unseen(args: Namespace) -> tuple[Array, Array]:
    reading = tables.Reading(header=args.header)
    patterns: Array
    unseen: Array
    if args.data == "fashion":
        sample = datasets.fashion_sample()
        patterns = sample.images[: args.count or _DEFAULT_COUNT]
        unseen = sample.test_images
    elif args.data == "random":
        shape = 2 * (args.count or _DEFAULT_COUNT), *_RANDOM_SHAPE
        patterns, unseen = _set_aside(np.random.default_rng(args.seed).random(shape) < 0.5, 2, args)
    elif args.data == "letters":
        patterns, unseen = _set_aside(datasets.letters(), _UNSEEN_PART, args)
    else:
        patterns, unseen = _set_aside(tables.read_patterns(args.data, reading)[0], _UNSEEN_PART, args)
    if args.unseen:
        unseen = tables.read_patterns(args.unseen, reading)[0]
    return patterns[: args.count or None], unseen


def _set_aside(patterns: Array, part: int, args: Namespace) -> tuple[Array, Array]:
    """Split off the last one in `part` of the patterns as unseen, or none if another file gives those."""
    if args.unseen:
        return patterns, patterns[:0]
    if len(patterns) < 2:
        raise ValueError(f"{args.data} holds one pattern; a comparison needs some to learn and some unseen")
    unseen = max(1, min(_MOST_UNSEEN, len(patterns) // part))
    return patterns[:-unseen], patterns[-unseen:]

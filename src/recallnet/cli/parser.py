"""Every command and option. This imports nothing heavy, so that `--help` is instant."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from recallnet import __version__
from recallnet.output import printable

_RULES = ("hebb", "storkey", "projection", "mpf")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


class _Command(_Parser):
    """Takes options anywhere among its arguments, which argparse does only when asked."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:  # `parse_known_intermixed_args` calls this method in turn.
            return super().parse_known_args(args, namespace)
        parsed, unknown = super().parse_known_args(args, namespace)
        if not unknown:
            return parsed, unknown
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args)
        finally:
            self._is_parsing = False


def positive(text: str) -> int:
    """A whole number from 1 on, as an argument's type."""
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is below 1")
    return number


def build_parser() -> argparse.ArgumentParser:
    """The parser. It sets `run` to the module and the function that carry out the chosen command."""
    parser = _Parser(
        prog="recallnet",
        description="Associative memory: learn items one by one, and recall them from a damaged fragment.",
        epilog="Start with: recallnet demo. The status is 0 on success, 1 for an unfamiliar cue or a missing file, "
        "and 2 on an error.",
    )
    parser.add_argument("--version", action="version", version=f"recallnet {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, parser_class=_Command)

    def command(
        name: str,
        module: str,
        summary: str,
        *,
        store: bool = True,
        writes: bool = False,
        reads: bool = False,
        shards: bool = False,
        paths: str = "",
    ) -> Any:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.set_defaults(run=(module, f"run_{name}"))
        if store:
            sub.add_argument("store", metavar="STORE", type=Path, help="the memory's file")
        form = sub.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="print the result as JSON")
        if paths:
            form.add_argument("-0", "--null", action="store_true", help=f"print only {paths}, each ended by a NUL")
            sub.add_argument("--exact", action="store_true", help="let only the same bytes stand in for a file")
        if shards:
            about = "STORE is a sharded memory's folder, on the Dask cluster with this scheduler"
            sub.add_argument("--scheduler", metavar="ADDRESS", help=about)
        if writes:
            sub.add_argument("--force", action="store_true", help="replace an output that exists")
        if reads:
            sub.add_argument(
                "--header",
                action=argparse.BooleanOptionalAction,
                help="whether the first row of a CSV file or an edge list is a header, where that is in doubt",
            )
        return sub.add_argument

    net = "the net, if the file's names and shapes do not tell"
    scheduler = "spread the work over the Dask cluster with this scheduler"
    out = "write the items into this folder"
    strength = "scale arrays by this, from 0 to 1: the faint recall"

    add = command(
        "learn",
        "learn",
        "learn items from files and folders, and create the store if there is none",
        reads=True,
        shards=True,
    )
    add(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a folder, an IDX, .npy, .npz or CSV file, any other file, or NET=PATH",
    )
    add("--manifest", metavar="CSV", type=Path, help="a table that links files and text, an item a row")
    add("--net", help=net)
    add("--one", action="store_true", help="take each array as one pattern, not as a stack of them")
    add("--in-place", action="store_true", help="index the files where they lie, and keep no copy of them")
    add("--shards", metavar="N", type=positive, help="with --scheduler, how many shards a new memory gets")

    command("rescan", "archive", "follow the moves, edits, deletions and new files in all that was learned")
    add = command("missing", "archive", "list the files of which the memory holds no copy", paths="their paths")
    add("folder", metavar="FOLDER", type=Path)

    add = command("fire", "items", "show the items of these triggers", writes=True, shards=True)
    add("triggers", metavar="TRIGGER", type=int, nargs="+")
    add("--strength", type=float, default=1.0, help=strength)
    add("--out", metavar="DIR", type=Path, help=out)

    add = command(
        "recall",
        "recall",
        'recall items from damaged cues, or say "never seen"',
        writes=True,
        shards=True,
        reads=True,
    )
    add(
        "cues",
        metavar="CUE",
        nargs="*",
        help="a picture, sound, text or other file, a folder of them, a file of arrays, or NET=PATH",
    )
    add("--text", action="append", default=[], help="a line or a fragment of text, as a cue")
    add(
        "--with",
        dest="more",
        metavar="NET=VALUE",
        action="append",
        default=[],
        help="add a label or text to every cue",
    )
    add("--net", help=net)
    add(
        "--false-accepts",
        metavar="SHARE",
        type=float,
        default=0.01,
        help="the most unseen cues to let through (0.01)",
    )
    add("--plot", metavar="PNG", type=Path, nargs="?", const=True, help="draw the first results")
    add("--out", metavar="DIR", type=Path, help=out)

    add = command("nearest", "nearest", "find the exact nearest patterns to each cue", reads=True, shards=True)
    add("cues", metavar="CUE", nargs="+", help="a file of cues, or NET=PATH")
    add("--net", help=net)
    add("-k", "--k", type=positive, default=1, help="how many for each cue (1)")
    add("--metric", choices=("euclidean", "cosine", "dot"), default="euclidean")

    add = command("list", "items", "list the items")
    add(
        "name",
        metavar="NAME",
        nargs="?",
        help="only items with a file whose name holds this; * and ? are wildcards",
    )
    add("--limit", type=positive, help="at most this many")

    add = command("forget", "upkeep", "remove items, and erase their bytes", shards=True)
    add(
        "triggers",
        metavar="TRIGGER",
        type=int,
        nargs="*",
        help="with none, finish an erasure that was held up",
    )

    command("info", "upkeep", "describe the store and its nets")
    add = command("verify", "upkeep", "check every stored byte", shards=True)
    add("--rederive", action="store_true", help="then derive afresh what recall needs of each file")
    command(
        "duplicates",
        "archive",
        "list the copies among the items, and the spare files",
        shards=True,
        paths="the paths of the spare files",
    )

    add = command("backup", "upkeep", "copy the store, even while it is in use", writes=True, shards=True)
    add("target", metavar="COPY", type=Path)

    add = command("restore", "upkeep", "put a backup in the store's place, or save what is sound of it")
    add(
        "backup",
        metavar="COPY",
        type=Path,
        nargs="?",
        help="a backup; with none, the store's own file and log",
    )

    add = command("export", "items", "write everything in open formats")
    add("target", metavar="DIR", type=Path, help="a new or empty folder")

    add = command("daydream", "pictures", "fire random triggers, as an animation", writes=True)
    add("--out", metavar="GIF", type=Path, help="by default, the first free recallnet-daydream.gif")
    add("--net", help="the net to show; by default, the first that holds images")
    add("--count", type=positive, default=20, help="triggers to fire (20)")
    add("--strength", type=float, default=1.0, help=strength)
    add("--seed", type=int)

    add = command("demo", "pictures", "learn 1,000 images and recall them from damaged cues", store=False, writes=True)
    add("--out", metavar="PNG", type=Path, help="by default, the first free recallnet-demo.png")
    add("--seed", type=int, default=0)

    add = command("reproduce", "pictures", "run the paper's experiment on MNIST", store=False, writes=True)
    add(
        "--data",
        metavar="DIR",
        type=Path,
        help="the folder of MNIST's IDX files; by default they are downloaded",
    )
    add("--out", metavar="PNG", type=Path, help="by default, the first free recallnet-figure1.png")
    add("--truncate", action="store_true", help="cut outputs to whole numbers, which gives the paper's error")

    add = command(
        "anneal",
        "anneal",
        "solve a Max-Cut, QUBO or Ising problem",
        store=False,
        writes=True,
        reads=True,
    )
    add(
        "file",
        metavar="FILE",
        type=Path,
        help="an edge list, a .qubo or .sparse file, or a matrix (.npy, .csv, .mtx)",
    )
    add(
        "--form",
        choices=("graph", "qubo", "ising"),
        help="by default, an edge list is a graph and the rest a QUBO",
    )
    add(
        "--layout",
        choices=("edges", "matrix"),
        help="what the rows of a text file are, where that is in doubt",
    )
    add("--maximize", action="store_true", help="seek the highest value; a graph's cut always is")
    add("--time-limit", metavar="SECONDS", type=float)
    add("--sweeps", type=positive, help="by default 1,000, or what the time limit allows")
    add("--chains", type=positive, help="by default 64, or what suits the time limit")
    add("--target", metavar="VALUE", type=float, help="stop once this value is reached")
    add("--seed", type=int)
    add("--scheduler", metavar="ADDRESS", help=scheduler)
    add("--plot", metavar="PNG", type=Path, nargs="?", const=True, help="draw energy against temperature")

    add = command(
        "capacity",
        "experiments",
        "draw recall against load for Hopfield's learning rules",
        store=False,
        writes=True,
    )
    add("--rule", nargs="+", action="extend", choices=_RULES, help="by default, all")
    add("--units", type=positive, default=200, help="the size of the net (200)")
    add("--loads", metavar="LOAD", type=float, nargs="+", help="patterns a unit; by default from 0.05 to 2")
    add("--noise", metavar="SHARE", type=float, default=0.0, help="the share of each cue to flip (0)")
    add("--seed", type=int, default=0)
    add("--out", metavar="PNG", type=Path, help="by default, the first free recallnet-capacity.png")

    add = command(
        "compare",
        "experiments",
        "run every memory on the same patterns and damage",
        store=False,
        writes=True,
        reads=True,
    )
    add(
        "data",
        metavar="DATA",
        nargs="?",
        default="fashion",
        help="fashion, letters, random, or an array file",
    )
    add("--unseen", metavar="FILE", type=Path, help="patterns never to learn; by default the last of DATA")
    add("--count", type=positive, help="patterns to learn; by default 100 built-in ones, or all of a file")
    add(
        "--damage",
        metavar="KIND",
        nargs="+",
        action="extend",
        help="such as half, specks, noise or light-specks",
    )
    add("--models", nargs="+", action="extend", choices=(*_RULES, "dense", "modern", "trigger", "nearest"))
    add("--seed", type=int, default=0)
    add("--scheduler", metavar="ADDRESS", help=scheduler)
    add("--out", metavar="PNG", type=Path, help="by default, the first free recallnet-compare.png")

    add = command(
        "train",
        "models",
        "train an RBM, a deep belief net or a Boltzmann machine",
        store=False,
        writes=True,
        reads=True,
    )
    add("model", metavar="MODEL", type=Path, help="the model's file, such as digits.npz")
    add("data", metavar="DATA", type=Path, help="an IDX, .npy, .npz or CSV file, a pattern a row")
    add("labels", metavar="LABELS", type=Path, nargs="?", help="a file of labels, for a classifier")
    add(
        "--kind",
        choices=("rbm", "dbn", "classifier", "boltzmann"),
        help="by default an RBM, or with LABELS a classifier",
    )
    add("--hidden", metavar="N", type=int, nargs="+", help="the units of each hidden layer")
    add("--epochs", type=positive)
    add("--learning-rate", metavar="RATE", type=float)
    add("--batch-size", metavar="N", type=positive)
    add("--seed", type=int)
    add("--resume", action="store_true", help="go on training MODEL")
    add("--test", metavar="FILE", type=Path, help="then score these patterns")
    add("--test-labels", metavar="FILE", type=Path)
    add("--plot", metavar="PNG", type=Path, nargs="?", const=True, help="draw the filters")
    add("--curve", metavar="PNG", type=Path, nargs="?", const=True, help="draw the learning curve")

    add = command(
        "sample",
        "models",
        "draw patterns from a trained model",
        store=False,
        writes=True,
        reads=True,
    )
    add("model", metavar="MODEL", type=Path)
    add("--count", type=positive, default=32, help="patterns to draw (32)")
    add("--means", action="store_true", help="end on the visible units' means, which makes cleaner pictures")
    add("--fill", metavar="FILE", type=Path, help="instead, fill in the NaN or empty cells of these patterns")
    add("--seed", type=int)
    add("--out", metavar="PNG", type=Path, help="by default, the first free recallnet-samples.png")
    add("--array", metavar="NPY", type=Path, help="write the patterns too")

    add = command("play", "play", "open the playground in a browser", store=False)
    add(
        "store",
        metavar="STORE",
        type=Path,
        nargs="?",
        help="a memory's file; by default, 1,000 built-in images",
    )
    add("--port", type=int, default=0, help="by default 0, which picks a free one")
    add("--no-browser", action="store_true", help="only print the address")
    return parser

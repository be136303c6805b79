"""The `recallnet` command. Its modules parse, call and show; they hold no model logic."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from recallnet.cli.parser import build_parser
from recallnet.errors import StoreError
from recallnet.output import printable

#: Exit statuses. The last is what a shell reports for a program that Ctrl-C has ended.
UNFAMILIAR = 1
ERROR = 2
INTERRUPTED = 130

_COMPILING = "compiling for this processor, which takes some seconds the first time only"


def program() -> int:
    """The entry point. Importing Numba makes so many objects that collecting them would double its time."""
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show is spelled out.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main(notices=True)
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None, *, notices: bool = False) -> int:
    """Run a command, and return its status. With `notices`, what the library logs is shown on stderr."""
    args = build_parser().parse_args(argv)
    if notices:
        _show_notices()
    module, function = args.run
    try:
        status: int = getattr(import_module(f"recallnet.cli.{module}"), function)(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print("recallnet: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:  # Python's own status for a crash is 1, which here means "never seen".
        if os.environ.get("RECALLNET_DEBUG"):
            raise
        print(f"recallnet: {printable(' '.join(_cause(error).split()))}", file=sys.stderr)
        return ERROR


def _show_notices() -> None:
    """Say on stderr, once each, what the library logs: that it compiles or indexes, and which encoding it assumes."""
    import logging

    said: set[str] = set()

    def say(record: logging.LogRecord) -> bool:
        notice = _COMPILING if record.name == "recallnet.compile" else record.getMessage()
        if notice not in said:
            said.add(notice)
            print(f"recallnet: {printable(notice)}", file=sys.stderr)
        return False

    for name in "recallnet.compile", "recallnet.encoding", "recallnet.index":
        logger = logging.getLogger(name)
        logger.setLevel(logging.INFO)
        logger.addFilter(say)


def _cause(error: Exception) -> str:
    if isinstance(error, FileExistsError):
        return f"{error.filename} already exists; choose another name, or pass --force to replace it"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, KeyError):
        return str(error.args[0])
    if isinstance(error, ValueError | OSError | StoreError | ImportError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"unexpected {type(error).__name__}: {error} (RECALLNET_DEBUG=1 shows where)"

"""The rows of a CSV file, whichever separator the program that saved it uses."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

_SEPARATORS = "\t;,| "


def read_rows(path: Path, separators: str = _SEPARATORS) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number. All have as many cells as the first."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = list(itertools.islice(file, 50))
            if any("\0" in line for line in head):
                raise UnicodeError
            skipped = int(bool(head) and head[0].lower().startswith("sep="))  # Excel's hint.
            separator = max(separators, key=lambda s: _agreement(head[skipped:], s))
            separator = separator if _agreement(head[skipped:], separator) else ","
            reader = csv.reader(
                itertools.chain(head[skipped:], file), delimiter=separator, skipinitialspace=True, strict=True
            )
            width = first = 0
            for cells in reader:
                if not any(cell.strip() for cell in cells):
                    continue
                line = reader.line_num + skipped
                width, first = width or len(cells), first or line
                if len(cells) != width:
                    raise ValueError(
                        f"{path}, line {line}: {len(cells)} cells, but line {first} has {width}; "
                        "remove any title or note, and give every row every column"
                    )
                yield line, cells
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise ValueError(f"{path} is not valid CSV: {error}") from None


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines this separator cuts into the commonest number of cells, if more than one."""
    rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if any(row)]
    if separator == " " and not all(cell[-1:].isdigit() or cell == "nan" for row in rows[1:] for cell in row):
        return 0
    widths = [len(row) for row in rows if len(row) > 1]
    most = max(map(widths.count, widths), default=0)
    return most if 2 * most > len(rows) else 0

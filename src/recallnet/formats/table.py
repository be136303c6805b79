"""A CSV file as items: one a row, with its numbers as one pattern, and labels and text apart."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from recallnet.formats.delimited import read_rows

_APART = {"label", "labels", "class", "target", "category", "id", "index", "name", "text", "caption"}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf")
_LIKE_A_NUMBER = re.compile(r"[-+\u2212($\u20ac\xa3' ]*\d[\d.,'\s]*[-%)$\u20ac\xa3 ]*")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SAMPLE_ROWS = 200


def read_table(path: Path, pattern_names: list[str] | None = None) -> dict[str, Any]:
    """Columns by net: the patterns, under the name "", as float64 with NaN for empty cells, and the rest.

    `pattern_names` gets the names of the patterns' columns, if there is a header.
    """
    rows = read_rows(path)
    head = list(itertools.islice(rows, _SAMPLE_ROWS))
    if not head:
        raise ValueError(f"{path} is empty")
    sample = [[cell.strip() for cell in cells] for _, cells in head]
    columns = list(zip(*(sample[1:] or sample), strict=True))
    numeric = [_is_numeric(column) for column in columns]
    names = _header(path, head[0][0], sample, numeric)
    used = [
        j
        for j, column in enumerate(columns)
        if (names and names[j]) or any(column) or (not names and sample[0][j])
    ]
    if names and not names[0] and len(used) > 1 and numeric[0]:
        used = [j for j in used if j]  # The row numbers that pandas and R write.
    if not names:  # An empty column keeps its place, but for a separator at the end of each line.
        used = list(range(len(columns) - (len(columns) - 1 not in used)))
    apart = [j for j in used if not numeric[j] or (names and names[j].lower() in _APART)]
    pattern = [j for j in used if j not in apart]
    nets = [(names and names[j]) or ("label" if j == apart[0] else f"column {j + 1}") for j in apart]
    nets = [net.lower() if net.lower() in _APART else net for net in nets]
    if names and pattern_names is not None:
        pattern_names += [names[j].casefold() for j in pattern]
    if len(set(nets)) < len(nets):
        raise ValueError(f"{path}: two columns are called {max(nets, key=nets.count)!r}; rename one")

    commas = any(
        "," in row[j] and _NUMBER.fullmatch(row[j]) and not _AMBIGUOUS.fullmatch(row[j])
        for row in sample[bool(names) :]
        for j in pattern
    )
    numbers, others = [], []
    for line, cells in itertools.chain(head[bool(names) :], rows):
        picked = [cells[j] for j in pattern]
        try:
            if commas:
                raise ValueError
            numbers.append(np.array(picked, np.float64))
        except ValueError:
            numbers.append(
                np.array([_number(cell.strip(), commas, f"{path}, line {line}") for cell in picked])
            )
        if abs(numbers[-1]).max(initial=0) >= 2**53 and (
            big := [c for c in picked if c.strip("+- ").isdigit() and int(c) != float(c)]
        ):
            raise ValueError(f"{path}, line {line}: {big[0]} is too long for a pattern; call its column 'id'")
        others.append([cells[j] for j in apart])
    if not numbers:
        raise ValueError(f"{path} has a header but no rows")
    table: dict[str, Any] = {"": np.array(numbers)} if pattern else {}
    return table | {
        net: _own_column(cells) for net, cells in zip(nets, zip(*others, strict=True), strict=True)
    }


def _is_numeric(cells: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    return 2 * sum(bool(_NUMBER.fullmatch(cell) or _LIKE_A_NUMBER.fullmatch(cell)) for cell in filled) >= len(
        filled
    )


def _header(path: Path, line: int, sample: list[list[str]], numeric: list[bool]) -> list[str]:
    """The columns' names, or none if the first row is data."""
    first = [sample[0][0].removeprefix("#").strip(), *sample[0][1:]]
    over_numbers = [cell for cell, is_numeric in zip(first, numeric, strict=True) if is_numeric]
    words = [cell for cell in over_numbers if not _is_numeric((cell,))]
    digits = [cell for cell in over_numbers if cell.lower() not in _MISSING and cell not in words]
    if not digits and (words or not any(over_numbers)):
        return first
    counts = len(digits) > 1 and digits == [
        str(i) for i in range(len(digits))
    ]  # The names that pandas gives.
    named = any(cell.lower() in _APART for cell in first)
    if counts and (words or named or not first[0] or any("." in cell for row in sample[1:] for cell in row)):
        return first
    if words and not named:
        raise ValueError(
            f"{path}, line {line}: {words[0]!r} stands among numbers; correct it, or name every column in words"
        )
    return first if words else []


def _number(cell: str, commas: bool, place: str) -> float:
    if cell.lower() in _MISSING:
        return math.nan
    if not _NUMBER.fullmatch(cell):
        raise ValueError(
            f"{place}: {cell!r:.40} is not a plain number; remove titles, units and thousands separators"
        )
    if ("." if commas else ",") in cell:
        raise ValueError(f"{place}: {cell!r} could be a decimal or thousands; write numbers like 1234.5")
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def _own_column(cells: tuple[str, ...]) -> list[Any]:
    """Numbers where every cell is one, written as it would be written back. Otherwise text. Empty is None."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    for kind, form in (int, r"0|-?[1-9]\d{0,17}"), (float, r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?"):
        if all(re.fullmatch(form, cell) for cell in filled):
            return [kind(cell) if cell.strip() else None for cell in cells]
    return [cell.strip() or None for cell in cells]

"""Which character separates the cells of a text file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from finmine.io._header import EMPTY, WORD, Row, cell_kind

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def row_reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    """A `csv.reader`, for which a run of spaces is one separator."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts most lines into equally many cells, and then into most values.

    >>> find_separator(["1,5;2,5\\n", "3,5;4,5\\n"]), find_separator(["1.5  2\\n", "3  4.5\\n"])
    (';', ' ')
    """
    text = "".join(lines)
    present = [mark for mark in SEPARATORS if mark in text]
    if present == [","] or not present:
        return ","
    fits = {mark: _fit(lines, mark) for mark in present}
    space_rows, space_values = fits.pop(" ", (0, 0.0))
    best = max(fits, key=fits.__getitem__, default=",")
    rows, values = fits.get(best, (0, 0.0))
    # Text has spaces in it, so they separate only where nothing else comes near.
    filled = sum(1 for line in lines if line.strip())
    if 2 * sum(best in line for line in lines) < filled and (
        space_values >= 0.5 or space_rows == filled
    ):
        return " " if space_rows > rows or not rows else best
    return " " if 2 * space_rows > rows and space_values > max(values, 0.8) else best


def split_apart(row: Row, width: int) -> Row:
    """A line of names that has another separator than the data, cut by that separator."""
    for separator in "\t;|,":
        if len(row) == 1 < width == len(cells := row[0].strip().split(separator)):
            return cells
    return row


def _fit(lines: Sequence[str], separator: str) -> tuple[int, float]:
    """How many rows have the usual width, and the share of values among their cells."""
    rows = [row for row in _rows(lines, separator) if len(row) > 1]
    if not rows:
        return 0, 0.0
    [(width, count)] = Counter(map(len, reversed(rows))).most_common(1)
    cells = [cell for row in [row for row in rows if len(row) == width][-2:] for cell in row[:40]]
    kinds = "".join(map(cell_kind, cells)).replace(EMPTY, "")
    return count, 1 - kinds.count(WORD) / len(kinds) if kinds else 0.0


def _rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    try:
        yield from row_reader(lines, separator)
    except csv.Error:  # under the wrong separator, a long line is one enormous cell
        return

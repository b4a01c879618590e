"""Weka's ARFF files. SciPy's reader takes neither string attributes nor text outside ASCII."""

import re
from dataclasses import replace

import polars as pl

from finmine._core.errors import InputError
from finmine.io._files import Text
from finmine.io._grid import Grid, tidy_grid
from finmine.io._messages import no_rows

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|[,\t]) *+({_QUOTED}|[^,\t]*+) *+")


def arff_grid(text: Text) -> Grid:
    """The table of a dense ARFF file. Its nominal attributes are categories, even 0 and 1."""
    names: list[str] = []
    categories: set[int] = set()
    rows: list[list[str]] | None = None
    with text.open() as stream:
        for number, line in enumerate(map(str.strip, text.lines(stream)), start=1):
            if not line or line.startswith("%"):
                continue
            if rows is not None:
                rows.append([_unquoted(cell) for cell in _CELL.findall(line.rstrip(","))])
                if line.startswith("{") or len(rows[-1]) != len(names):
                    raise InputError(
                        f"{text.name}, line {number:,}: expected a value for each of the "
                        f"{len(names):,} attributes. Save sparse or relational data as CSV."
                    )
            elif attribute := _ATTRIBUTE.match(line):
                if attribute[2].lower().startswith(("{", "string")):
                    categories.add(len(names))
                names.append(_unquoted(attribute[1]))
            elif line.lower() == "@data":
                rows = []
    if not rows:
        raise no_rows(text.name)
    cells = pl.DataFrame(rows, {str(at): pl.String for at in range(len(names))}, orient="row")
    grid = tidy_grid(text.name, f"{text.encoding} text in ARFF format", cells, names)
    return replace(grid, categories=categories)


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] in "'\"":
        return re.sub(r"\\(['\"\\%])", r"\1", cell[1:-1])
    return cell.strip()

"""The decimal mark of each column, settled by its own cells or else by its neighbours."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._tabular.numbers import is_missing, parse_numbers
from finmine.io._cells.grid import CellGrid
from finmine.io._cells.header import NUMBER
from finmine.io._errors import excerpt, unread_note

POINT, COMMA, EITHER, UNMARKED = range(4)
_STRAY_SHARE = 0.02


class MixedMarksError(InputError):
    """Some numbers have a decimal point, and others a decimal comma."""


def both_ways(text: pl.DataFrame) -> tuple[Floats, Floats]:
    """The cells' values under a decimal point, and under a decimal comma: columns × rows each."""
    point, cells = _values(text, "."), _stacked(text)
    marked = cells.str.contains("[.,][0-9]").fill_null(False)
    comma = np.where(marked.to_numpy(), np.nan, point.ravel())
    places = cells.str.contains(r",|\.[0-9]{3}(?:[^0-9]|$)").arg_true()
    comma[places.to_numpy()] = parse_numbers(cells.gather(places), ",").to_numpy()
    return point, comma.reshape(point.shape)


def count_marks(point: Floats, comma: Floats, times: Ints | int = 1) -> Ints:
    """Columns × 4: the cells that are numbers only with a POINT, only with a COMMA, with EITHER
    but of two values (1,234), and UNMARKED. Each cell counts so many `times`, and the counts of
    several blocks add up.
    """
    by_point, by_comma, same = ~np.isnan(point), ~np.isnan(comma), point == comma
    kinds = (by_point & ~by_comma, by_comma & ~by_point, by_point & by_comma & ~same, same)
    return np.column_stack([(kind * times).sum(axis=1) for kind in kinds])


def marks_told(text: pl.DataFrame) -> tuple[Flags, Flags]:
    """The rows with a cell that is a number only under a decimal point, and only under a comma."""
    by_point, by_comma = (~np.isnan(values) for values in both_ways(text))
    return (by_point & ~by_comma).sum(axis=0) > 0, (by_comma & ~by_point).sum(axis=0) > 0


def either_way(cells: pl.Series, point: Floats, comma: Floats) -> str:
    """A cell that is a different number under each mark, if the column has one."""
    differs = np.abs(point - comma) > 0
    return cells[int(differs.argmax())] if differs.any() else ""


def settle_marks(
    votes: Ints,
    examples: Sequence[str],
    places: Sequence[str],
    separator: str | None,
    *,
    strays: bool = True,
    nearby: Sequence[str] = (),
) -> list[str]:
    """The mark of each column, from its `count_marks` and its `either_way`.

    With `strays`, a rare cell that has the other mark is let pass, and will be unreadable. Cells of
    other columns `nearby` are asked only if none of these tells.
    """
    point, comma = votes[:, POINT], votes[:, COMMA]
    allowed = np.maximum(1, _STRAY_SHARE * votes.sum(axis=1)) if strays else 0
    mixed = (np.minimum(point, comma) > allowed) | ((point == comma) & (point > 0))
    if mixed.any():
        raise MixedMarksError(
            f"{places[mixed.argmax()]}: some numbers have a decimal point and others a decimal "
            "comma. Write them all one way, or say which to read with `decimal`."
        )
    marks = np.select([point > comma, comma > point], [".", ","], "").tolist()
    told = set(marks) - {""}
    if not told and any(examples) and nearby:
        [around] = count_marks(*both_ways(pl.DataFrame([list(nearby)])))
        told = {mark for mark, kind in ((".", POINT), (",", COMMA)) if around[kind]}
    # In a workbook or a frame, a number among text was never written with a comma.
    if len(told) == 1 and separator is not None:
        return [*told] * len(marks)
    for column, (mark, example) in enumerate(zip(marks, examples, strict=True)):
        # Commas between the cells mean a decimal point, and so does 1.234 in every cell.
        plain = separator != ";" and "," not in example and not votes[column, UNMARKED]
        if example and not mark and separator not in (",", None) and not plain:
            raise InputError(
                f"{places[column]}: {excerpt(example)} could have decimals or thousands. "
                'Say which is the decimal mark with `decimal="."` or `decimal=","`.'
            )
    return [mark or "." for mark in marks]


def read_numbers(
    cells: pl.DataFrame,
    names: Sequence[str],
    place: str,
    grid: CellGrid,
    decimal: str | None,
    *,
    strays: bool = True,
) -> tuple[list[Floats], list[str]]:
    """Each column as floats with NaN in the gaps, and a note on the cells that are not numbers."""
    places = [at for at, dtype in enumerate(cells.dtypes) if dtype == pl.String]
    columns = {at: _floats(column) for at, column in enumerate(cells) if column.dtype != pl.String}
    notes = []
    if places:
        text = cells[:, places]
        if decimal := decimal or grid.decimal:
            values = _values(text, decimal)
        else:
            values, by_comma = both_ways(text)
            labels = [f'{place}, column "{names[at]}"' for at in places]
            votes = count_marks(values, by_comma)
            examples = list(map(either_way, text, values, by_comma))
            numeric = (at for at, kind in enumerate(grid.header.kinds[:50]) if kind == NUMBER)
            nearby = [cell for at in numeric for cell in grid.header.column(at)]
            marks = settle_marks(
                votes, examples, labels, grid.separator, strays=strays, nearby=nearby
            )
            if commas := [at for at, mark in enumerate(marks) if mark == ","]:
                values[commas] = by_comma[commas]
                notes.append(f"{place}: the decimal mark is a comma.")
        columns |= dict(zip(places, values, strict=True))
        if unread := _unread(text, values):
            count, column, example = unread
            notes.append(unread_note(place, names[places[column]], count, example, "a number"))
    return [columns[at] for at in range(cells.width)], notes


def _floats(column: pl.Series) -> Floats:
    """A column that has a type, with NaN for what is no finite number."""
    values = (column if column.dtype == pl.Float64 else parse_numbers(column)).to_numpy()
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _stacked(text: pl.DataFrame) -> pl.Series:
    """All columns end to end, so that a wide table takes no more calls than a narrow one."""
    return pl.concat(text.get_columns())


def _values(text: pl.DataFrame, mark: str) -> Floats:
    values = parse_numbers(_stacked(text), mark).to_numpy(writable=True)
    return values.reshape(text.width, text.height)


def _unread(text: pl.DataFrame, values: Floats) -> tuple[int, int, str] | None:
    """How many cells say something that is not a number, with one's column and text."""
    gaps = np.flatnonzero(np.isnan(values))
    cells = pl.DataFrame({"cell": _stacked(text).gather(gaps), "column": gaps // text.height})
    unread = cells.filter(~is_missing(pl.col("cell"))).sort("column", "cell")
    return (unread.height, unread["column"][0], unread["cell"][0]) if unread.height else None

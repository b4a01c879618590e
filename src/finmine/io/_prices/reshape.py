"""Prices that do not run down one column of dates, rearranged into tables that do."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from finmine.io._cells.grid import CellGrid, NumberedCells, Skipped, tidy_grid
from finmine.io._cells.header import DAY, NUMBER, cell_kind, padded
from finmine.io._prices.layout import PriceLayout
from finmine.io._vendors import find_role, name_key, role_of


def dated_grids(grid: CellGrid, skipped: Skipped) -> list[CellGrid]:
    """The grid itself, or the tables in it, each with one column of dates."""
    return _transposed(grid, skipped) or _split_side_by_side(grid, skipped) or [grid]


def first_table(
    numbered: NumberedCells, layout: PriceLayout, breaks: Sequence[int]
) -> NumberedCells:
    """The rows above the first titled header whose dates start again, or are only years.

    A report that repeats its title and header on each page goes on with new dates.
    """
    if layout.date is None or layout.ticker is not None or not breaks:
        return numbered
    dates = numbered.cells.to_series(layout.date).cast(pl.String).str.strip_chars()
    for row in breaks:
        is_above = numbered.rows < row
        above, below = dates.filter(is_above), dates.filter(~is_above).head(1)
        lengths = above.str.len_chars()
        is_shorter = (below.str.len_chars() < lengths.min()) & below.str.contains(r"^[0-9]{4}$")
        if len(above) and (below.is_in(above.implode()) | is_shorter).any():
            return numbered.kept(is_above)
    return numbered


def _transposed(grid: CellGrid, skipped: Skipped) -> list[CellGrid]:
    """Turn a table that has a row for each stock, and dates for its column names."""
    header = grid.header
    if DAY in header.kinds or len(header.written) < 3 or cell_kind(header.written[-2]) != DAY:
        return []
    days = [place for place, name in enumerate(header.written) if cell_kind(name) == DAY]
    stocks = [at for at, name in enumerate(header.written) if role_of(name) == "ticker"] or [0]
    if stocks[0] in days or role_of(header.written[stocks[0]]) == "label":
        return []
    cells = grid.cells(skipped).cast(pl.String)
    names = cells.to_series(stocks[0]).fill_null("").str.strip_chars().to_list()
    dates = pl.Series("date", [header.written[place] for place in days])
    turned = tidy_grid(
        grid.name, grid.form, cells[:, days].transpose().insert_column(0, dates), ["date", *names]
    )
    return [replace(turned, separator=grid.separator)]


def _split_side_by_side(grid: CellGrid, skipped: Skipped) -> list[CellGrid]:
    """Part stocks that each have their own column of dates, as a spreadsheet's formulas give them.

    Each is named over its prices, or in a row above its table.
    """
    header = grid.header
    starts = [at for at, kind in enumerate(header.kinds) if kind == DAY]
    if len(starts) < 2 or not header.written:
        return []
    names = padded(header.written, len(header.kinds))
    spans = [
        [start, *(at for at in range(start + 1, end) if names[at])]
        for start, end in pairwise([*starts, len(names)])
    ]
    headings = {re.sub(r"\d+$", "", name_key(names[at])) for at in starts}
    priced = all(NUMBER in (header.kinds[at] for at in span) for span in spans)
    if len(headings) > 1 or not priced or find_role("ticker", names) is not None:
        return []
    others = [padded(row, len(names)) for row in reversed(header.others)]
    titles = ([" ".join(row[at] for at in span).strip() for span in spans] for row in others)
    stocks = next((row for row in titles if len(set(row) - {""}) == len(spans)), None)
    has_fields = all(any(role_of(names[at]) for at in span[1:]) for span in spans)
    if has_fields and stocks is None:
        return []
    cells, tables = grid.cells(skipped), []
    for number, span in enumerate(spans):
        own = cells[:, span].filter(pl.any_horizontal(pl.all().is_not_null()))
        above = [["Ticker", *[stocks[number]] * len(span[1:])]] if has_fields and stocks else []
        table = tidy_grid(grid.name, grid.form, own, [names[at] for at in span], above)
        tables.append(replace(table, separator=grid.separator))
    return tables

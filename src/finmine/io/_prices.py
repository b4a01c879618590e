"""Dated prices, from files of any layout, as one panel."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, Unpack

import numpy as np

from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine._tabular.dates import read_date
from finmine.io._body import cut_together
from finmine.io._containers import FRAME, Opened, as_grid, open_all
from finmine.io._grid import Grid, read_as
from finmine.io._merge import merged
from finmine.io._messages import named_together, no_rows, no_such_column
from finmine.io._price_layout import PriceLayout, no_close, price_layout
from finmine.io._price_tables import price_tables
from finmine.io._quotes import PriceFile, Quotes, read_quotes
from finmine.io._reading import Reading, Source, checked
from finmine.io._roles import column_place, find_role, is_no_price
from finmine.io._strays import Skipped
from finmine.io._tickers import tickers_in_names
from finmine.prices import FIELDS, Panel

Day: TypeAlias = str | datetime.date | np.datetime64 | None
Group: TypeAlias = list[tuple[str, Grid, PriceLayout]]  # files of one layout, by name


def read_prices(
    source: Source, *, start: Day = None, end: Day = None, **reading: Unpack[Reading]
) -> Panel:
    """Read prices that are long, wide, a file for each stock or a file for each day.

    `start` and `end` are both included. The order of rows and of files makes no difference. Among
    several files, one that holds no prices is listed in the panel's `excluded`.

    >>> wide = pl.DataFrame({"Date": ["2024-01-03", "2024-01-02"], "B": [21, 20], "A": [11, 10]})
    >>> panel = read_prices(wide)
    >>> panel.tickers, panel.close.tolist()
    (['A', 'B'], [[10.0, 11.0], [20.0, 21.0]])
    """
    reading = checked(reading)
    if not isinstance(source, Panel):
        source, _ = panel_of(open_all(source, reading), reading)
    return between(source, start, end, reading)


def panel_of(
    sources: Iterable[tuple[str, Opened]], reading: Reading
) -> tuple[Panel, list[list[tuple[Grid, PriceLayout]]]]:
    """The panel, and the files that went into it, grouped by their layout."""
    opened = dict(sorted(sources))
    _check_columns([found for found in opened.values() if isinstance(found, Grid)], reading)
    notes: list[str] = []
    groups, refused = _by_layout(opened, reading, notes)
    tickers = tickers_in_names(opened) | dict.fromkeys(["-", FRAME], "stock")
    parts: list[Quotes] = []
    for group in groups:
        parts += _group_quotes(group, tickers, reading, notes, refused)
    if not parts:
        raise refused[min(refused)]
    panel = merged(parts)
    problem = " ".join(
        [f"{named_together(parts[0].files)} has no close that can be read.", *panel.notes]
    )
    notes += [f"No prices were read from {listed(sorted(refused))}."] if refused else []
    excluded = {**panel.excluded, **{name: str(error) for name, error in refused.items()}}
    panel = replace(panel, notes=(*notes, *panel.notes), excluded=excluded)
    layouts = [[(grid, layout) for _, grid, layout in group] for group in groups]
    return _without_empty(panel, "no close could be read", problem), layouts


def between(panel: Panel, start: Day, end: Day, reading: Reading) -> Panel:
    """The days from `start` to `end`. A year or a month as `end` is included whole."""
    if start is None and end is None:
        return panel
    keep = np.ones(len(panel.dates), dtype=np.bool_)
    if start is not None:
        keep &= panel.dates >= read_date(start, "start", reading.get("date_order"))
    if end is not None:
        last = read_date(end, "end", reading.get("date_order"))
        keep &= panel.dates.astype(last.dtype) <= last
    asked = " ".join(f"{word} {day}" for word, day in (("from", start), ("up to", end)) if day)
    span = f"The prices run from {panel.dates[0]} to {panel.dates[-1]}" if len(keep) else "No days"
    problem = f"{span}, and none is {asked}. Change --start or --end."
    return _without_empty(panel.select(days=keep), f"no close {asked}", problem)


def _by_layout(
    opened: Mapping[str, Opened], reading: Reading, notes: list[str]
) -> tuple[list[Group], dict[str, InputError]]:
    """Files in groups that can be read as one, and the reason for each file that has no prices."""
    tables: Group = []
    refused = {}
    for name, found in opened.items():
        skipped = Skipped()
        try:
            grids = price_tables(as_grid(found), skipped)
            tables += [(name, grid, price_layout(grid, reading.get("columns"))) for grid in grids]
        except InputError as error:
            refused[name] = error
        notes += skipped.notes(name)
    doubted = {name for name, grid, layout in tables if _is_a_guess(grid, layout, reading)}
    groups = defaultdict(list)
    for name, grid, layout in tables:
        if name in doubted and len(doubted) < len(tables):
            refused[name] = no_close(grid)
        else:
            shape = len(grid.header.kinds), len(grid.header.written)
            groups[layout, grid.separator, shape].append((name, grid, layout))
    return list(groups.values()), refused


def _is_a_guess(grid: Grid, layout: PriceLayout, reading: Reading) -> bool:
    """Whether the close is just the only number beside the tickers, as in a list of companies."""
    if layout.ticker is None or not grid.header.written or "close" in (reading["columns"] or {}):
        return False
    names = grid.header.written
    found = (find_role(role, names, loose=way) for role in FIELDS for way in (False, True))
    return all(place is None for place in found)


def _group_quotes(
    group: Group,
    tickers: Mapping[str, str],
    reading: Reading,
    notes: list[str],
    refused: dict[str, InputError],
) -> list[Quotes]:
    """Read one group's rows, and add to the notes and to the files that have no prices."""
    prices = [place for place, role in group[0][2].roles.items() if role in FIELDS]
    floats = [] if reading.get("decimal") == "," else prices
    files, skipped = [], Skipped()
    grids = cut_together([grid for _, grid, _ in group], floats)
    for (name, _, layout), grid in zip(group, grids, strict=True):
        if (cells := grid.cells(skipped, floats, required=False)).is_empty():
            refused[name] = no_rows(grid.name)
        else:
            files.append(PriceFile(grid, layout, cells, layout.own_ticker or tickers[name]))
    if not files:
        return []
    place = named_together([file.grid.name for file in files])
    notes += read_as([file.grid for file in files])
    notes += [f"{place}: {_described(files[0])}.", *skipped.notes(place)]
    return read_quotes(files, reading)


def _without_empty(panel: Panel, reason: str, problem: str) -> Panel:
    priced = np.isfinite(panel.close).sum(axis=1) > 0
    if not priced.any():
        raise InputError(problem)
    empty = {panel.tickers[place]: reason for place in np.flatnonzero(~priced)}
    excluded = dict(sorted({**panel.excluded, **empty}.items()))
    return replace(panel.select(priced) if empty else panel, excluded=excluded)


def _check_columns(grids: Sequence[Grid], reading: Reading) -> None:
    """Vendors differ, so a column that the user names need be in only one of the files."""
    for role, wanted in (reading.get("columns") or {}).items():
        absent = all(column_place(wanted, grid.header.names) is None for grid in grids)
        if grids and absent and role not in ("label", "ratio"):
            raise no_such_column(grids[0].name, wanted, grids[0].header.names)


def _described(file: PriceFile) -> str:
    layout, names = file.layout, file.grid.header.names
    if layout.stocks:
        others = [name for name in file.grid.header.written if is_no_price(name)]
        without = f", without {listed(list(dict.fromkeys(others)))}" if others else ""
        return f"{counted(len(layout.stocks), 'stock')} side by side{without}"
    close = f'the close is "{names[dict(layout.fields[0])["close"]]}"'
    if layout.ticker is not None:
        return f'a row for each stock and day; the ticker is "{names[layout.ticker]}" and {close}'
    named_by = "its header" if layout.own_ticker else "the file"
    return f"one stock to a file, named by {named_by}; {close}"

"""A source read as whatever it turns out to hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

from finmine._core.errors import InputError
from finmine.io._cells.files import Text
from finmine.io._cells.formats import Opened, as_grid, open_all
from finmine.io._cells.grid import CellGrid
from finmine.io._cells.header import DAY, EMPTY, NUMBER, TIME, WORD, Header
from finmine.io._options import Reading, Source, checked
from finmine.io._prices.read import Day, PriceTable, between, panel_of, survey
from finmine.io._series import (
    SeriesLayout,
    SeriesSet,
    chosen_target,
    has_rows_of_steps,
    is_matrix,
    looks_like_series,
    series_layout,
    series_of,
    unlabelled_layout,
)
from finmine.io._steps import series_of_steps, step_layout
from finmine.io._tables.read import TypedTable, table_of
from finmine.io._vendors import GENERIC_CLOSES, SAYS_RETURNS, find_role, name_key
from finmine.prices import FIELDS, Panel

_TYPES = {NUMBER: "number", DAY: "date", TIME: "time", WORD: "text", EMPTY: "empty"}


@dataclass(frozen=True)
class ColumnInfo:
    """A column of a file, what it holds, and its role: None if it is not used."""

    name: str
    type: str
    role: str | None


@dataclass(frozen=True)
class Layout:
    """The columns that some files of prices or of series have in common."""

    files: list[str]
    columns: list[ColumnInfo]


def read_any(
    source: Source,
    *,
    target: str | None = None,
    start: Day = None,
    end: Day = None,
    text: Collection[str] = (),
    **reading: Unpack[Reading],
) -> Panel | SeriesSet | TypedTable:
    """Read prices, series or a table, whichever a source holds.

    It is prices if it has dates and closes, series if each row is one, and otherwise a table.
    An array, or a frame of numbers whose columns are only numbered, is series without labels.

    Parameters
    ----------
    source : path, list of paths or data frame
        A file, several, a folder, "-" for standard input, or a pandas or Polars frame.
    target : str, optional
        The column of labels, which rules out prices.
    start, end : str or date, optional
        The first and the last day of prices to keep.
    text : collection of str, default=()
        Columns of a table to leave as they are written, named in any letter case.
    **reading
        What a file does not tell, such as `date_order`. See `finmine.io.Reading`.

    Returns
    -------
    Panel, SeriesSet or TypedTable
        What `read_prices`, `load_series` or `load_table` would give.

    Examples
    --------
    >>> import polars as pl
    >>> read_any(pl.DataFrame({"date": ["2024-01-02"], "ticker": ["A"], "close": [10.5]}))
    <Panel of 1 stock × 1 day, 2024-01-02 to 2024-01-02: close>
    """
    found, _ = read_with_layouts(source, target=target, text=text, **reading)
    return between(found, start, end, reading) if isinstance(found, Panel) else found


def read_with_layouts(
    source: Source,
    *,
    target: str | None = None,
    text: Collection[str] = (),
    **reading: Unpack[Reading],
) -> tuple[Panel | SeriesSet | TypedTable, list[Layout]]:
    """What `read_any` gives, and the role of each column in files of prices or of series."""
    if isinstance(source, Panel):
        return source, []
    reading = checked(reading)
    opened: list[tuple[str, Opened]] = list(open_all(source, reading))
    grids = [found for _, found in opened if isinstance(found, CellGrid)]
    if target is None and (found := _down_the_rows(grids, reading, any_layout=False)):
        return found
    is_bare = bool(grids) and is_matrix(grids[0]) and not (target or reading.get("columns"))
    if target is None and not is_bare:
        files = survey(opened, reading)
        is_chosen = bool(grids) and (reading.get("columns") or {}).keys() & {"close", "adjusted"}
        if is_chosen or reading.get("values") or any(map(_looks_like_prices, files.tables)):
            panel, groups = panel_of(files, reading)
            return panel, [
                _layout([table.grid for table in group], group[0].layout.roles) for group in groups
            ]
    target = chosen_target(target, reading)
    is_ts = isinstance(opened[0][1], Text)
    if is_bare or is_ts or (grids and looks_like_series(grids[0], target)):
        layout_of = partial(series_layout, target=target)
        series = series_of(opened, layout_of, reading)
        return series, [_layout([grid], _series_roles(layout_of(grid))) for grid in grids[:1]]
    return table_of([as_grid(file) for _, file in opened], text, reading), []


def read_history(
    source: Source, *, start: Day = None, end: Day = None, **reading: Unpack[Reading]
) -> Panel | SeriesSet:
    """Read series of any measure, to forecast: with their dates if they have any.

    Zero and negative numbers are values. They are compounded as returns only if `values` or the
    file says that they are returns.

    Parameters
    ----------
    source : path, list of paths, data frame or Panel
        Prices of any layout, the long table unique_id, ds, y, a series in each row, a lone column
        of numbers, or a .tsf file.
    start, end : str or date, optional
        The first and the last day to keep, of series that have dates.
    **reading
        What a file does not tell, such as `date_order`. See `finmine.io.Reading`.

    Returns
    -------
    Panel or SeriesSet
        A panel if there are dates, and otherwise the series with their ids.

    Examples
    --------
    >>> import polars as pl
    >>> found = read_history(pl.DataFrame({"unique_id": "a", "ds": [2, 1], "y": [0, -3]}))
    >>> found.names, found.X.tolist()
    (['a'], [[-3.0, 0.0]])
    """
    reading = checked(reading)
    found = source if isinstance(source, Panel) else _history(source, reading)
    if isinstance(found, Panel):
        return between(found, start, end, reading)
    for name, value in (("start", start), ("end", end), ("values", reading.get("values"))):
        if value not in (None, "prices"):
            raise InputError(f"`{name}` needs dates, and these series have none.")
    return found


def _history(source: Source, reading: Reading) -> Panel | SeriesSet:
    opened = list(open_all(source, reading))
    grids = [found for _, found in opened if isinstance(found, CellGrid)]
    if found := _down_the_rows(grids, reading, any_layout=True):
        return found[0]
    files = survey(opened, reading)
    is_ts = isinstance(opened[0][1], Text)
    if is_ts or (
        grids and (is_matrix(grids[0]) or (not files.tables and has_rows_of_steps(grids[0])))
    ):
        return series_of(opened, unlabelled_layout, reading)
    return panel_of(files, reading, any_measure=True)[0]


def _down_the_rows(
    grids: Sequence[CellGrid], reading: Reading, *, any_layout: bool
) -> tuple[SeriesSet, list[Layout]] | None:
    """Undated series with a row for each step, if all the grids hold such.

    A table may have a column named period too. So unless `any_layout` will do, it must have only
    ids, steps and values.
    """
    tables = []
    for grid in grids:
        layout = step_layout(grid, reading.get("columns"))
        if layout is None or not (any_layout or layout.id is not None):
            return None
        if not any_layout and len(layout.roles) < len(grid.header.kinds.strip()):
            return None
        tables.append((grid, layout))
    if not tables:
        return None
    return series_of_steps(tables, reading), [_layout(grids, tables[0][1].roles)]


def _looks_like_prices(table: PriceTable) -> bool:
    """Loans have dates and amounts too, so ask for more than that prices could be found."""
    header, layout, roles = table.grid.header, table.layout, table.layout.roles
    prices = [place for place, role in roles.items() if role in FIELDS]
    closes = [place for place in prices if roles[place] in ("close", "adjusted")]
    if layout.stocks and len(prices) == len(closes):
        return _are_stocks(header, layout.date or 0, closes)
    most_have_roles = 2 * len(roles) > len(header.kinds.rstrip(EMPTY))
    is_generic = name_key(header.names[closes[0]]) in GENERIC_CLOSES
    has_named_close = find_role("close", header.written) is not None and not is_generic
    is_known = any(find_role("close", header.written, loose=True) == at for at in closes)
    is_known |= bool(SAYS_RETURNS.search(header.names[closes[0]]))
    has_known_close = is_known and not is_generic and layout.ticker is not None
    return most_have_roles or has_named_close or has_known_close or len(prices) > 2


def _are_stocks(header: Header, date: int, columns: Sequence[int]) -> bool:
    """Unlike a table of loans, a market has a row for each day, few words and no flags."""
    days = header.column(date)
    words = sum(header.kinds[at] == WORD for at in columns)
    flags = (set(header.column(at)) in ({"0", "1"}, {"0"}) for at in columns[:200])
    return 2 * len(set(days)) > len(days) and 4 * words <= len(columns) and not any(flags)


def _series_roles(layout: SeriesLayout) -> dict[int, str]:
    label = {} if layout.label is None else {layout.label: "label"}
    ids = {} if layout.id is None else {layout.id: "id"}
    return dict.fromkeys(layout.steps, "value") | label | ids


def _layout(grids: Sequence[CellGrid], roles: Mapping[int, str]) -> Layout:
    header = grids[0].header
    known = {"date": "date", "time": "time", "ticker": "text"}
    columns = [
        ColumnInfo(name, known.get(roles.get(at, ""), _TYPES[kind]), roles.get(at))
        for at, (name, kind) in enumerate(zip(header.names, header.kinds, strict=True))
        if kind != EMPTY or at in roles or any(header.written[at : at + 1])
    ]
    return Layout([grid.name for grid in grids], columns)

"""A source read as whatever it turns out to hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from finmine._core.errors import InputError
from finmine.io._containers import Opened, as_grid, open_all
from finmine.io._files import Text
from finmine.io._grid import Grid
from finmine.io._header import DAY, EMPTY, NUMBER, TIME, WORD
from finmine.io._price_layout import price_layout
from finmine.io._price_tables import price_tables
from finmine.io._prices import Day, between, panel_of
from finmine.io._reading import Reading, Source, checked
from finmine.io._roles import find_role, name_key
from finmine.io._series import SeriesSet, series_of
from finmine.io._series_layout import looks_like_series, series_layout
from finmine.io._strays import Skipped
from finmine.io._table import Table, table_of
from finmine.prices import FIELDS, Panel

_TYPES = {NUMBER: "number", DAY: "date", TIME: "time", WORD: "text", EMPTY: "empty"}


@dataclass(frozen=True)
class Column:
    """A column of a file, what it holds, and its role: None if it is not used."""

    name: str
    type: str
    role: str | None


@dataclass(frozen=True)
class Layout:
    """The columns that some files of prices or of series have in common."""

    files: list[str]
    columns: list[Column]


def read_any(
    source: Source,
    *,
    target: str | None = None,
    start: Day = None,
    end: Day = None,
    text: Collection[str] = (),
    **reading: Unpack[Reading],
) -> Panel | SeriesSet | Table:
    """Read a source once: as prices if it has dates and closes, as series if each row is one,
    and otherwise as a table. A `target` rules out prices.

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
) -> tuple[Panel | SeriesSet | Table, list[Layout]]:
    """What `read_any` gives, and the role of each column in files of prices or of series."""
    if isinstance(source, Panel):
        return source, []
    reading = checked(reading)
    opened: list[tuple[str, Opened]] = list(open_all(source, reading))
    grids = [found for _, found in opened if isinstance(found, Grid)]
    if target is None and any(_looks_like_prices(grid, reading) for grid in grids):
        panel, groups = panel_of(opened, reading)
        return panel, [_layout([grid for grid, _ in group], group[0][1].roles) for group in groups]
    target = target or (reading.get("columns") or {}).get("label")
    if isinstance(opened[0][1], Text) or (grids and looks_like_series(grids[0], target)):
        series = series_of(opened, target, reading)
        return series, [_layout([grid], _series_roles(grid, target)) for grid in grids[:1]]
    return table_of([as_grid(found) for _, found in opened], text, reading), []


def _looks_like_prices(grid: Grid, reading: Reading) -> bool:
    """Loans have dates and amounts too, so ask for more than that prices could be found."""
    if (reading.get("columns") or {}).keys() & {"close", "adjusted"}:
        return True
    try:
        grid = price_tables(grid, Skipped())[0]
        layout = price_layout(grid, reading.get("columns"))
    except InputError:
        return False
    header, roles = grid.header, layout.roles
    prices = [place for place, role in roles.items() if role in FIELDS]
    closes = [place for place in prices if roles[place] in ("close", "adjusted")]
    if layout.stocks and len(prices) == len(closes):
        days = header.column(layout.date or 0)
        flags = (set(header.column(at)) in ({"0", "1"}, {"0"}) for at in closes[:200])
        words = sum(header.kinds[at] == WORD for at in closes)
        return 2 * len(set(days)) > len(days) and 4 * words <= len(closes) and not any(flags)
    named = name_key(header.names[closes[0]]) not in ("price", "value", "y")
    most = 2 * len(roles) > len(header.kinds.rstrip(EMPTY))
    return most or (named and find_role("close", header.written) is not None) or len(prices) > 2


def _series_roles(grid: Grid, target: str | None) -> dict[int, str]:
    layout = series_layout(grid, target)
    label = {} if layout.label is None else {layout.label: "label"}
    return dict.fromkeys(layout.steps, "value") | label


def _layout(grids: Sequence[Grid], roles: Mapping[int, str]) -> Layout:
    header = grids[0].header
    known = {"date": "date", "time": "time", "ticker": "text"}
    columns = [
        Column(name, known.get(roles.get(at, ""), _TYPES[kind]), roles.get(at))
        for at, (name, kind) in enumerate(zip(header.names, header.kinds, strict=True))
        if kind != EMPTY or at in roles or any(header.written[at : at + 1])
    ]
    return Layout([grid.name for grid in grids], columns)

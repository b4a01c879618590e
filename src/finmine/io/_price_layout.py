"""Which columns of a table hold the dates, the tickers and each kind of price."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import polars as pl

from finmine._core.errors import InputError
from finmine._core.numbers import parse_numbers
from finmine._core.words import listed
from finmine.io._dates import COMPACT_DATE
from finmine.io._grid import Grid
from finmine.io._header import DAY, EMPTY, NUMBER, TIME, WORD, Header, Row, name_in, padded
from finmine.io._roles import chosen_columns, find_role, name_key, role_of
from finmine.io._tickers import date_in_name
from finmine.prices import FIELDS

Fields = tuple[tuple[str, int], ...]

_BARS = ("open", "high", "low", "close", "volume")
_FIELD = r"(?P<field>adj(?:usted)?[ _.]?close|adjusted|open|high|low|close|volume)"
_JOINED_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(?P<stock>.+?)[_.,] ?{_FIELD}$", rf"{_FIELD}[_.,] ?(?P<stock>.+)")
]
_SURELY_DAY = re.compile(rf"{COMPACT_DATE}(?:[T ].*)?$|\d{{4}}-\d\d$|[A-Za-z]{{3,9}}[- ]\d{{4}}$")
_MAYBE_DAY = re.compile(r"\d{5}(?:[.,]\d+)?$|\d{9,13}$|(?:19|20)\d{4}$")


@dataclass(frozen=True)
class PriceLayout:
    """Columns by their places. Files with equal layouts can be typed together.

    `fields` has an entry for each of `stocks`, if the header names several. Otherwise it has one,
    and the ticker is in the column `ticker`, or is `own_ticker`, or is the file's name.
    """

    date: int | None
    fields: tuple[Fields, ...]
    stocks: tuple[str, ...] = ()
    time: int | None = None
    ticker: int | None = None
    series: int | None = None
    own_ticker: str | None = field(default=None, compare=False)
    own_date: str | None = field(default=None, compare=False)

    @property
    def roles(self) -> dict[int, str]:
        keys = {role: getattr(self, role) for role in ("date", "time", "ticker", "series")}
        prices = {place: name for fields in self.fields for name, place in fields}
        return {place: role for role, place in keys.items() if place is not None} | prices


def price_layout(grid: Grid, columns: Mapping[str, str] | None) -> PriceLayout:
    """Find the layout: one stock or many in rows, or stocks side by side."""
    header = grid.header
    chosen = chosen_columns(columns, header.names)
    date = chosen.get("date", _date_column(header))
    time = chosen.get("time", _time_column(header, date))
    taken = {date, time, *chosen.values()}
    written = padded(header.written, len(header.kinds))
    names = ["" if place in taken else name for place, name in enumerate(written)]
    is_named = chosen.keys() & {"ticker", *FIELDS}
    stocks = None if is_named or date is None else _stacked_header(header, date, taken)
    if stocks is None:
        ticker = chosen.get("ticker", _ticker_column(header, names, date))
        fields = _row_fields(grid, names, taken | {ticker}, chosen, ticker is not None)
        own_date = date_in_name(grid.name) if date is None and ticker is not None else None
        if date is None and not (own_date and fields):
            raise _missing(grid, "no column of dates", "date")
        if fields:
            series = chosen.get("series", find_role("series", names))
            series = None if series == ticker else series
            return PriceLayout(date, (fields,), (), time, ticker, series, own_date=own_date)
        if ticker is not None or not header.written:
            raise _missing(grid, "no column of closing prices", "close")
        stocks = _side_by_side(grid, names)
    tickers, each = zip(*stocks, strict=True)
    if len(stocks) == 1:
        return PriceLayout(date, each, time=time, own_ticker=tickers[0])
    return PriceLayout(date, each, tickers, time)


def _missing(grid: Grid, what: str, role: str) -> InputError:
    return InputError(
        f"{grid.name} has {what} that could be recognised, among {listed(grid.header.names, 8)}. "
        f"Name it with --column {role}=NAME."
    )


def _date_column(header: Header) -> int | None:
    names, kinds = header.names, header.kinds
    named = find_role("date", names)
    if DAY in kinds:
        return named if named is not None and kinds[named] == DAY else kinds.index(DAY)
    if named is not None:
        return named
    loose = find_role("date", names, loose=True)
    for place in (
        [loose] if loose is not None else range(min(len(kinds), 1 if header.written else 2))
    ):
        cells = header.column(place)[:9]
        hinted = place == loose or not header.written or not header.written[place]
        if cells and all(_SURELY_DAY.match(cell) for cell in cells):
            return place
        if cells and hinted and header.written and all(map(_MAYBE_DAY.match, cells)):
            return place
    return None


def _time_column(header: Header, date: int | None) -> int | None:
    place = find_role("time", header.names) if header.written else header.kinds.find(TIME)
    if place is None or place in (-1, date):
        return None
    is_time = header.kinds[place] == TIME or all(map(str.isdecimal, header.column(place)[:9]))
    return place if is_time else None


def _ticker_column(header: Header, names: Row, date: int | None) -> int | None:
    if (named := find_role("ticker", names)) is not None:
        return named

    def repeats(place: int | None) -> bool:
        cells = [] if place is None else header.column(place)
        return len(set(cells)) < len(cells)

    loose = find_role("ticker", names, loose=True)
    if loose is not None and not any(
        "." in cell[1:] and cell[-1].isdigit() for cell in header.column(loose)[:9]
    ):
        is_counter = header.kinds[loose] == NUMBER and not (repeats(loose) or repeats(date))
        return None if is_counter and date is not None else loose
    words = [at for at, kind in enumerate(header.kinds) if kind == WORD and at != date]
    if len(words) != 1:
        return None
    if not header.written or repeats(date):
        return words[0]
    is_triple = len(header.kinds.rstrip(EMPTY)) == 3 and find_role("close", names) is None
    return words[0] if is_triple and len(set(header.column(words[0]))) < 5 else None


def _fields(names: Mapping[int, str], *, loose: bool = False) -> dict[str, int]:
    """The place of each field among some columns."""
    places, row = list(names), list(names.values())
    found = {name: find_role(name, row, loose=loose) for name in FIELDS}
    return {name: places[at] for name, at in found.items() if at is not None}


def _with_close(fields: dict[str, int]) -> Fields:
    """Adjusted prices stand in for a missing close. With neither, there are no prices."""
    if "close" not in fields and "adjusted" in fields:
        fields = {"close": fields["adjusted"], **fields}
    return tuple(fields.items()) if "close" in fields else ()


def _row_fields(
    grid: Grid, names: Row, taken: set[int | None], chosen: Mapping[str, int], has_ticker: bool
) -> Fields:
    """The fields of a table in which a row is one stock's day."""
    header = grid.header
    numbers = [at for at, kind in enumerate(header.kinds) if kind == NUMBER and at not in taken]
    free = {at: name for at, name in enumerate(names) if name and at not in taken}
    fields = _fields(free) | {name: at for name, at in chosen.items() if name in FIELDS}
    if not header.written and not fields and _are_bars(header, numbers[:4]):
        return tuple(zip(_BARS, numbers, strict=False))
    loose = _fields(free, loose=True)
    if "close" in fields and "close" not in chosen:
        if [name_key(name) for name in names].count(name_key(names[fields["close"]])) > 1:
            raise _missing(grid, "more than one close, and no ticker for each", "close")
    elif not _with_close(fields):
        alone = len(numbers) == 1 and (has_ticker or not names[numbers[0]] or "close" in loose)
        if alone and numbers[0] not in fields.values():
            return (("close", numbers[0]), *fields.items())
        if not has_ticker and 2 * len(fields) < len(numbers) - 1:
            return ()
        fields = loose | fields
    if loose.get("amount") not in (None, *fields.values()):
        fields.setdefault("amount", loose["amount"])
    return _with_close(fields)


def _are_bars(header: Header, places: Sequence[int]) -> bool:
    """Whether four unnamed columns are open, high, low and close, as the values bear out."""
    rows = [row for row in header.sample[:20] if len(places) == 4 and len(row) > places[-1]]
    cells = pl.Series([row[at] for row in rows for at in places], dtype=pl.String)
    bars = parse_numbers(cells).to_numpy().reshape(-1, 4)
    fits = (bars[:, 1] == bars.max(axis=1)) & (bars[:, 2] == bars.min(axis=1))
    return len(rows) > 0 and fits.mean() > 0.7


def _stacked_header(
    header: Header, date: int, taken: set[int | None]
) -> list[tuple[str, Fields]] | None:
    """Each stock's fields, where one row of the header has tickers and another has fields."""
    if not header.others:
        return None
    width = len(header.kinds.rstrip(EMPTY))
    places = [place for place in range(max(width, len(header.written))) if place not in taken]
    rows = [padded(row, len(header.kinds)) for row in (header.written, *header.others)]
    # A spreadsheet writes a merged cell once, at its left.
    spread = [
        list(accumulate((name_in(row[at]) for at in places), lambda a, b: b or a)) for row in rows
    ]
    closes = [sum(role_of(cell) in ("close", "adjusted") for cell in row) for row in spread]
    field_row = closes.index(max(closes)) if any(closes) else None
    rest = [at for at, row in enumerate(spread) if at != field_row and row and all(row)]
    labelled = [at for at in rest if role_of(rows[at][date]) == "ticker"]
    if labelled and field_row is None:
        named = [(name_in(rows[labelled[0]][at]), at) for at in places]
        return [(stock, (("close", at),)) for stock, at in named if stock]
    repeated = [at for at in rest if max(closes) > 1 and len(set(spread[at])) > 1]
    if field_row is None or not labelled + repeated:
        return None
    pairs = zip(spread[(labelled + repeated)[0]], spread[field_row], strict=True)
    return _by_stock(dict(zip(places, pairs, strict=True))) or None


def _by_stock(columns: Mapping[int, tuple[str, str]]) -> list[tuple[str, Fields]]:
    names: dict[str, dict[int, str]] = {}
    for place, (stock, name) in columns.items():
        names.setdefault(stock, {})[place] = name
    found = ((stock, _with_close(_fields(own))) for stock, own in names.items())
    return [(stock, fields) for stock, fields in found if fields]


def _side_by_side(grid: Grid, names: Row) -> list[tuple[str, Fields]]:
    """A column for each stock, or for each of its fields, with names such as AAPL_Close."""
    columns = {place: name for place, name in enumerate(names) if name}
    joined = {
        place: (found["stock"], found["field"])
        for place, name in columns.items()
        for pattern in _JOINED_NAMES
        if (found := pattern.match(re.sub(r"""[()'"]""", "", name[:100])))
    }
    if 2 * len(joined) > len(columns) and (stocks := _by_stock(joined)):
        return stocks
    bars = sum(
        role_of(name) in FIELDS and not (name == "LOW" and len(columns) > 1) for name in names
    )
    if NUMBER not in grid.header.kinds or 2 * bars >= len(columns) or bars > 2:
        raise _missing(grid, "no column of closing prices", "close")
    return [(name, (("close", place),)) for place, name in columns.items()]

"""Which columns of a table hold the dates, the tickers and each kind of price."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine._tabular.dates import COMPACT_DATE
from finmine.io._grid import Grid
from finmine.io._header import DAY, NUMBER, TIME, WORD, Header, Row, padded
from finmine.io._price_header import Fields, find_fields, over_two_rows, side_by_side, with_close
from finmine.io._roles import chosen_columns, find_role, is_no_price, name_key
from finmine.io._tickers import date_in_name
from finmine.prices import FIELDS

_BARS = ("open", "high", "low", "close", "volume")
_ALSO_TICKERS = {"open", "low"}
_SURELY_DAY = re.compile(rf"{COMPACT_DATE}(?:[T ].*)?$|\d{{4}}-\d\d$|[A-Za-z]{{3,9}}[- ]\d{{4}}$")
_UNIX_TIME = re.compile(r"1\d{9}(?:000|999){1,3}$|1\d{8}0$")
_MAYBE_DAY = re.compile(r"\d{5}(?:[.,]\d+)?$|\d{9,19}$|(?:19|20)\d{4}$")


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
    """Find the layout: a row for each day of a stock, or else stocks side by side."""
    header = grid.header
    chosen = chosen_columns(columns, header.names)
    date = chosen.get("date", _date_column(header))
    time = chosen.get("time", _time_column(header, date))
    taken = {date, time, *chosen.values()}
    written = padded(header.written, len(header.kinds))
    names = ["" if place in taken else name for place, name in enumerate(written)]
    in_rows = chosen.keys() & {"ticker", *FIELDS}
    stocks = [] if in_rows or date is None else over_two_rows(header, date, taken)
    if not stocks:
        ticker = chosen.get("ticker", _ticker_column(header, names, date))
        own_date = date_in_name(grid.name) if date is None and ticker is not None else None
        if date is None and own_date is None:
            raise _missing(grid, "no column of dates", "date")
        if fields := _row_fields(grid, names, taken | {ticker}, chosen, ticker is not None):
            series = chosen.get("series", find_role("series", names))
            series = None if series == ticker else series
            return PriceLayout(date, (fields,), (), time, ticker, series, own_date=own_date)
        named = {at: name for at, name in enumerate(names) if name and not is_no_price(name)}
        if not (stocks := side_by_side(named)):
            raise no_close(grid)
    tickers, each = zip(*stocks, strict=True)
    if len(stocks) == 1:
        return PriceLayout(date, each, time=time, own_ticker=tickers[0])
    return PriceLayout(date, each, tickers, time)


def no_close(grid: Grid) -> InputError:
    return _missing(grid, "no column of closing prices", "close")


def _missing(grid: Grid, what: str, role: str) -> InputError:
    return InputError(
        f"{grid.name} has {what} among {listed(grid.header.names, 8)}. "
        f"If it goes by another name, give that with --column {role}=NAME."
    )


def _date_column(header: Header) -> int | None:
    names, kinds = header.names, header.kinds
    named = find_role("date", names)
    if DAY in kinds:
        return named if named is not None and kinds[named] == DAY else kinds.index(DAY)
    if named is not None:
        return named

    def all_match(pattern: re.Pattern[str], place: int) -> bool:
        cells = header.column(place)[:9]
        return bool(cells) and all(map(pattern.match, cells))

    hinted = 0 if list(header.written[:1]) == [""] else find_role("date", names, loose=True)
    if hinted is not None and all_match(_MAYBE_DAY, hinted):
        return hinted
    if not header.written and len(kinds) > 4 and all_match(_UNIX_TIME, 0):
        return 0
    places = [hinted or 0] if header.written else [0, 1]
    return next((place for place in places if all_match(_SURELY_DAY, place)), None)


def _time_column(header: Header, date: int | None) -> int | None:
    place = find_role("time", header.names) if header.written else header.kinds.find(TIME)
    if place is None or place in (-1, date):
        return None
    # A workbook gives a time of day the date 1899-12-31.
    is_time = header.kinds[place] in TIME + DAY or all(map(str.isdecimal, header.column(place)[:9]))
    return place if is_time else None


def _ticker_column(header: Header, names: Row, date: int | None) -> int | None:
    if (named := find_role("ticker", names)) is not None:
        return named

    def repeats(place: int | None) -> bool:
        cells = [] if place is None else header.column(place)
        return place is None or len(set(cells)) < len(cells)

    if (loose := find_role("ticker", names, loose=True)) is not None:
        # Numbers under "id" or "code" could also count the rows, or be some stock's prices.
        codes = all(map(str.isdecimal, header.column(loose)))
        has_close = any(find_role("close", names, loose=way) is not None for way in (False, True))
        if header.kinds[loose] == WORD or (
            codes and has_close and (repeats(loose) or repeats(date))
        ):
            return loose
    words = [at for at, kind in enumerate(header.kinds) if kind == WORD and at != date]
    if len(words) != 1 or date is None:
        return None
    tells_rows_apart = repeats(date) and len(set(header.column(words[0]))) > 1
    return words[0] if tells_rows_apart or not header.written else None


def _row_fields(
    grid: Grid, names: Row, taken: set[int | None], chosen: Mapping[str, int], has_ticker: bool
) -> Fields:
    """The fields, if a row is one stock's day. There are none if the columns are stocks."""
    header = grid.header
    numbers = [at for at, kind in enumerate(header.kinds) if kind == NUMBER and at not in taken]
    free = {at: name for at, name in enumerate(names) if name and at not in taken}
    fields = find_fields(free) | {name: at for name, at in chosen.items() if name in FIELDS}
    loose = find_fields(free, loose=True)
    if not header.written and not fields and _are_bars(header, numbers):
        return tuple(zip(_BARS, numbers, strict=False))
    if "close" in fields and "close" not in chosen:
        if list(map(name_key, names)).count(name_key(names[fields["close"]])) > 1:
            raise _missing(grid, "several closes, and no row of tickers,", "close")
    elif not with_close(fields):
        prices = [at for at in numbers if not is_no_price(names[at])]
        alone = len(prices) == 1 and prices[0] not in fields.values()
        few = len(fields) < 4 and 2 * len(fields) < len(numbers) - 1
        could_be_tickers = free and numbers and (few or fields.keys() <= _ALSO_TICKERS)
        only = has_ticker and len(numbers) == 1
        if alone and (only or prices[0] not in free or "close" in loose):
            fields["close"] = prices[0]
        elif not has_ticker and could_be_tickers and not _hold_bars(header, numbers):
            return ()
    spare = {name: at for name, at in loose.items() if at not in fields.values()}
    if spare.get("close") == spare.get("amount"):  # "value": turnover, if there are other prices
        spare.pop("close" if fields.keys() - {"volume"} else "amount", None)
    if "adjusted" in fields:
        spare.pop("close", None)
    if not (found := with_close(spare | fields)):
        raise no_close(grid)
    return found


def _are_bars(header: Header, places: Sequence[int]) -> bool:
    """Whether the values bear out that the first four columns are open, high, low and close."""
    if len(places) < 4:
        return False
    bars = header.numbers(places[:4])
    return ((bars[:, 1] == bars.max(axis=1)) & (bars[:, 2] == bars.min(axis=1))).mean() > 0.7


def _hold_bars(header: Header, places: Sequence[int]) -> bool:
    """Whether some four columns, in any order and under any names, are one stock's bars.

    Two stocks could stay between two others. But they would not keep changing places, within
    bounds that they touch or that are as close together as a few days' moves.
    """
    if not 4 <= len(places) <= 12 or len(header.sample) < 10:
        return False
    columns = header.numbers(places).T
    columns = columns[:, ~np.isnan(columns).any(axis=0)]
    for low, high in permutations(columns, 2):
        inside = columns[((low <= columns) & (columns <= high)).all(axis=1)]
        inside = inside[(inside != low).any(axis=1) & (inside != high).any(axis=1)]
        if len(inside) < 2 or np.count_nonzero(np.diff(inside[0] > inside[1])) < 3:
            continue
        if 2 * len(np.unique(inside[0])) < len(low):  # coarse prices touch and cross by chance
            continue
        touches = ((inside == low) | (inside == high)) & (low < high)
        if touches.sum() > 1 or (high - low).mean() < 3 * np.abs(np.diff(inside)).mean():
            return True
    return False

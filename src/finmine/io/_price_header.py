"""Headers that name the stocks: side by side, over two rows, or joined as in AAPL_Close."""

import re
from collections.abc import Collection, Mapping
from typing import TypeAlias

from finmine.io._header import Header, name_in, padded
from finmine.io._roles import find_role, role_of
from finmine.prices import FIELDS

Fields: TypeAlias = tuple[tuple[str, int], ...]  # each field's name, and its column
Stocks: TypeAlias = list[tuple[str, Fields]]

_FIELD = r"(?P<field>adj(?:usted)?[ _.]?close|adjusted|open|high|low|close|volume)"
_JOINED_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(?P<stock>.+?)[_.,] ?{_FIELD}$", rf"{_FIELD}[_.,] ?(?P<stock>.+)")
]


def find_fields(names: Mapping[int, str], *, loose: bool = False) -> dict[str, int]:
    """The place of each field among some columns."""
    places, row = list(names), list(names.values())
    found = {name: find_role(name, row, loose=loose) for name in FIELDS}
    return {name: places[at] for name, at in found.items() if at is not None}


def with_close(fields: dict[str, int]) -> Fields:
    """Adjusted prices stand in for a missing close. With neither, there are no prices."""
    if "close" not in fields and "adjusted" in fields:
        fields = {"close": fields["adjusted"], **fields}
    return tuple(fields.items()) if "close" in fields else ()


def side_by_side(names: Mapping[int, str]) -> Stocks:
    """A column for each stock, or for each field of each stock.

    >>> side_by_side({1: "A", 2: "B"}), side_by_side({1: "A_Open", 2: "A_Close"})
    ([('A', (('close', 1),)), ('B', (('close', 2),))], [('A', (('open', 1), ('close', 2)))])
    """
    joined = {
        place: (found["stock"], found["field"])
        for place, name in names.items()
        for pattern in _JOINED_NAMES
        if (found := pattern.match(re.sub(r"""[()'"]""", "", name[:100])))
    }
    if 2 * len(joined) > len(names) and (stocks := _by_stock(joined)):
        return stocks
    return [(name, (("close", place),)) for place, name in names.items()]


def over_two_rows(header: Header, date: int, taken: Collection[int | None]) -> Stocks:
    """The stocks, if one row above the data has tickers and another has fields, as in yfinance."""
    places = [place for place in range(len(header.kinds)) if place not in taken]
    if not header.others or not places:
        return []
    rows = [padded(row, len(header.kinds)) for row in (header.written, *header.others)]
    cells = [[name_in(row[place]) for place in places] for row in rows]
    spread = list(map(_unmerged, cells))
    closes = [sum(role_of(cell) in ("close", "adjusted") for cell in row) for row in spread]
    field_row = closes.index(max(closes)) if any(closes) else None
    full = [at for at, row in enumerate(spread) if at != field_row and all(row)]
    ticker_rows = [at for at in full if role_of(rows[at][date]) == "ticker"]
    if field_row is None:
        named = zip(places, cells[ticker_rows[0]], strict=True) if ticker_rows else ()
        return side_by_side({place: name for place, name in named if name})
    if len(places) > len(set(spread[field_row])):
        ticker_rows += [at for at in full if max(closes) >= len(set(spread[at])) > 1]
    if not ticker_rows:
        return []
    pairs = zip(spread[ticker_rows[0]], spread[field_row], strict=True)
    return _by_stock(dict(zip(places, pairs, strict=True)))


def _unmerged(row: list[str]) -> list[str]:
    """A spreadsheet writes a merged cell once, at its left."""
    last = ""
    return [last := cell or last for cell in row]


def _by_stock(columns: Mapping[int, tuple[str, str]]) -> Stocks:
    names: dict[str, dict[int, str]] = {}
    for place, (stock, name) in columns.items():
        names.setdefault(stock, {})[place] = name
    found = ((stock, with_close(find_fields(own))) for stock, own in names.items())
    return [(stock, fields) for stock, fields in found if fields]

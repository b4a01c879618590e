"""The lines of holdings in a file, among its titles, its accounts and its other tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.numbers import MISSING, parse_numbers
from finmine.io._cells.decimal_mark import both_ways, count_marks, either_way, settle_marks
from finmine.io._cells.delimited import every_row
from finmine.io._cells.grid import CellGrid
from finmine.io._cells.header import NUMBER, Row, cell_kind, padded
from finmine.io._errors import MAX_TICKERS, excerpt, naming, refuse_over
from finmine.io._holdings.lines import Entry, known_tickers, looks_like_weights
from finmine.io._options import Reading
from finmine.io._prices.tickers import as_tickers
from finmine.io._vendors import (
    AMOUNT_ROLES,
    CURRENCIES,
    chosen_columns,
    holdings_columns,
    names_holdings,
)

_SHORT = re.compile(r"(?i)short(?: sale| sell)?|sell")
_CURRENCY = re.compile(rf"[$€£¥₹₩]|(?<![A-Za-z])(?:{'|'.join(CURRENCIES)})\b")
_FULL = 0.75  # of all the pairs of a date and a ticker. Lots are seldom bought on the same days.
_WIDEST_SEARCHED = 50  # columns, for the one that has the tickers


@dataclass(frozen=True)
class _Listing:
    """One table: its names, which may be blank, and the rows under them."""

    place: str
    names: Row
    rows: Sequence[Row]

    def column(self, at: int) -> list[str]:
        return [row[at] if at < len(row) else "" for row in self.rows]

    def text(self, role: str) -> list[str]:
        """The cells of the likeliest column for a role, or blanks if there is none."""
        places = holdings_columns(role, self.names)
        return self.column(places[0]) if places else [""] * len(self.rows)

    def has_numbers(self, at: int) -> bool:
        return any(cell_kind(cell) == NUMBER for cell in self.column(at))


def lines_of(grid: CellGrid, tickers: Sequence[str], reading: Reading) -> Iterator[Entry]:
    """Each row under a header of holdings. A table of trades is passed over."""
    written = list(islice(every_row(grid), MAX_TICKERS + 1))
    refuse_over(MAX_TICKERS, len(written), grid.name, "rows", "Give the holdings of one day.")
    rows = _open_positions([list(map(str.strip, row)) for row in written if "".join(row).strip()])
    columns = reading.get("columns") or {}
    starts = [at for at, row in enumerate(rows) if _is_header(row, columns)]
    listings = [
        _Listing(grid.name, rows[start], rows[start + 1 : stop])
        for start, stop in pairwise([*starts, len(rows)])
    ] or [_under_any_names(grid, rows)]
    held = [each for each in listings if not holdings_columns("trade", each.names)]
    if not held:
        raise InputError(f"{grid.name} lists trades, not holdings. Export the positions instead.")
    for listing in held:
        if listing.rows:
            yield from _lines(listing, tickers, reading, grid.separator)


def _open_positions(rows: list[Row]) -> list[Row]:
    """Cut a statement of Interactive Brokers down to its positions and cash. Others stay whole.

    Each of its rows opens with the name of its section, and with Header, Data or Total. A position
    has a summary, which its lots repeat.
    """
    positions = [row[1:] for row in rows if row[0].lower().endswith("open positions")]
    if not any(row[:1] == ["Header"] for row in positions):
        return rows
    kept = [row for row in positions if row[:1] == ["Header"] or row[:2] == ["Data", "Summary"]]
    assets = [row[2:] for row in rows if row[0].lower() == "net asset value"]
    if assets and "Current Total" in assets[0]:
        total = assets[0].index("Current Total")
        cash = [["Cash", row[total]] for row in assets if row[:1] == ["Cash"] and row[total:]]
        kept += [["Symbol", "Value"], *cash]
    return kept


def _is_header(row: Row, columns: Mapping[str, str]) -> bool:
    if len(row) < 2 or any(cell_kind(cell) == NUMBER for cell in row):
        return False
    by_name = {role: name for role, name in columns.items() if not name.isdecimal()}
    # A table of funds that has no tickers must be refused, and not passed over as a title.
    if names_holdings(row) or (holdings_columns("shares", row) and holdings_columns("value", row)):
        return True
    return bool(chosen_columns(by_name, row).keys() & set(AMOUNT_ROLES))


def _under_any_names(grid: CellGrid, rows: Sequence[Row]) -> _Listing:
    """A table whose names, if it has any, are not the usual ones. It starts at its first number."""
    first = next((at for at, row in enumerate(rows) if NUMBER in map(cell_kind, row)), None)
    if first is None:
        raise InputError(f"{grid.name} needs a value, shares or a weight beside each ticker.")
    width = max(map(len, rows[first:]))
    return _Listing(grid.name, padded(rows[first - 1] if first else [], width), rows[first:])


def _lines(
    listing: _Listing, tickers: Sequence[str], reading: Reading, separator: str | None
) -> Iterator[Entry]:
    chosen = chosen_columns(reading.get("columns"), listing.names)
    ticker = chosen["ticker"] if "ticker" in chosen else _ticker_column(listing, tickers)
    names = as_tickers(pl.Series(listing.column(ticker), dtype=pl.String)).fill_null("").to_list()
    _check_one_day(listing, names)
    places = _amount_columns(listing, ticker, chosen)
    amounts = _numbers(listing, places, separator, reading.get("decimal"))

    shorts = [_shorts(listing.column(at)) for at in holdings_columns("side", listing.names)]
    kinds, descriptions = listing.text("kind"), listing.text("description")
    # Whoever names the column of values vouches that they are in one currency.
    currencies = [""] * len(names) if "value" in chosen else listing.text("currency")
    for at, row in enumerate(listing.rows):
        given = {role: numbers[at] for role, numbers in amounts.items()}
        if any(row[len(listing.names) :]) and NUMBER in map(cell_kind, row):
            raise InputError(
                f"{listing.place}: {excerpt(' '.join(row))} has more cells than there are names. "
                "Put quotes around a number or a name that has the separator in it."
            )
        sign = None
        if "value" in places and given["value"] is not None:
            sign = _CURRENCY.search(f"{listing.names[places['value']]} {row[places['value']]}")
        yield Entry(
            name=names[at] if names[at].strip("-") else "",
            cells=[cell for cell in row if cell.lower() not in MISSING],
            **given,
            is_short=any(is_short[at] for is_short in shorts),
            kind=kinds[at],
            description=descriptions[at],
            currency=sign[0] if sign and (sign[0] != "$" or not currencies[at]) else currencies[at],
        )


def _shorts(sides: Sequence[str]) -> list[bool]:
    """S means short only beside L, since among types it may stand for a stock."""
    letter = "S" if "L" in sides else None
    return [side == letter or _SHORT.fullmatch(side) is not None for side in sides]


def _ticker_column(listing: _Listing, tickers: Sequence[str]) -> int:
    """The column in which most of the tickers are, among those named so if any is."""
    named = holdings_columns("ticker", listing.names)
    places = named or range(min(len(listing.names), _WIDEST_SEARCHED))
    return max(places, key=lambda at: len(known_tickers(listing.column(at), tickers)))


def _amount_columns(listing: _Listing, ticker: int, chosen: Mapping[str, int]) -> dict[str, int]:
    """The place of the values, the shares and the weights. One that the user names stands alone."""
    if named := {role: chosen[role] for role in AMOUNT_ROLES if role in chosen}:
        return named
    numbers = [at for at in range(len(listing.names)) if at != ticker and listing.has_numbers(at)]
    found: dict[str, int] = {}
    for role in AMOUNT_ROLES:
        if places := [at for at in holdings_columns(role, listing.names) if at in numbers]:
            found[role] = places[0]
    if found:
        return found
    if len(numbers) == 1:
        cells = pl.Series(listing.column(numbers[0]))
        if any(map(_CURRENCY.search, cells)):
            return {"value": numbers[0]}
        if cells.str.contains("%").any() or looks_like_weights(parse_numbers(cells).drop_nulls()):
            return {"weight": numbers[0]}
    raise InputError(
        f"{listing.place}: no column is named as values, shares or weights. Name one, or give its "
        f"number, with {naming('value')}, {naming('shares')} or {naming('weight')}."
    )


def _numbers(
    listing: _Listing, places: Mapping[str, int], separator: str | None, decimal: str | None
) -> dict[str, list[float | None]]:
    """`decimal` may have been meant for the prices, so it counts only if the cells do not tell."""
    text = pl.DataFrame({role: listing.column(at) for role, at in places.items()})
    point, comma = both_ways(text)
    examples = list(map(either_way, text, point, comma))
    where = [f'{listing.place}, column "{listing.names[at] or at + 1}"' for at in places.values()]
    nearby = [cell for row in listing.rows[:100] for cell in row]
    try:
        votes = count_marks(point, comma)
        marks = settle_marks(votes, examples, where, separator, strays=False, nearby=nearby)
    except InputError:
        if decimal is None:
            raise
        marks = [decimal] * len(places)
    return {
        cells.name: parse_numbers(cells, mark).to_list()
        for cells, mark in zip(text, marks, strict=True)
    }


def _check_one_day(listing: _Listing, names: Sequence[str]) -> None:
    """The same holdings under several dates are a history, which must not be added up as lots."""
    dated = {pair for pair in zip(listing.text("date"), names, strict=True) if all(pair)}
    dates, held = {date for date, _ in dated}, {name for _, name in dated}
    if len(dates) > 1 and len(held) > 1 and len(dated) > _FULL * len(dates) * len(held):
        raise InputError(
            f"{listing.place} lists the same holdings on {len(dates):,} dates. Keep one date. If "
            "the rows are lots to add up, remove the column of dates."
        )

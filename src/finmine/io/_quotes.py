"""Grids of one layout, typed together into rows of ticker, date and prices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Dates, Flags, Floats
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine._tabular.dates import parse_times, read_dates
from finmine.io._grid import Grid, joined
from finmine.io._marks import read_numbers
from finmine.io._messages import named_together, quoted
from finmine.io._price_layout import PriceLayout
from finmine.io._reading import Reading
from finmine.io._tickers import as_tickers

Codes: TypeAlias = NDArray[np.integer[Any]]

SIZES = ("volume", "amount")
_SHARE_SERIES = ["EQ", "BE", "BZ", "SM", "ST", "SZ"]  # NSE India's; its others are mostly bonds
_MOST_UNDATED = 0.1


@dataclass(frozen=True)
class PriceFile:
    """A file's rows, and the ticker to use if they name none."""

    grid: Grid
    layout: PriceLayout
    cells: pl.DataFrame
    ticker: str


@dataclass(frozen=True, eq=False)
class Quotes:
    """Rows with a price. `stock`, `day` and `file` index `tickers`, `dates` and `files`.

    A ticker or a date may be listed twice, or have no row.
    """

    tickers: list[str]
    stock: Codes
    dates: Dates
    day: Codes
    files: list[str]
    file: Codes
    fields: dict[str, Floats]
    notes: list[str]
    excluded: Mapping[str, str]


def read_quotes(files: Sequence[PriceFile], reading: Reading) -> list[Quotes]:
    """Type files as one, which is fast, and lets one file's dates settle another's.

    Files that disagree on the order of dates or on the decimal mark are typed apart.
    """
    try:
        return [_quotes(files, reading)]
    except InputError:
        if len(files) == 1:
            raise
    half = len(files) // 2
    return read_quotes(files[:half], reading) + read_quotes(files[half:], reading)


def _quotes(files: Sequence[PriceFile], reading: Reading) -> Quotes:
    grid, layout = files[0].grid, files[0].layout
    names = [file.grid.name for file in files]
    place, cells = named_together(names), joined([file.cells for file in files])
    file: Codes = np.repeat(
        np.arange(len(files), dtype=np.int32), [file.cells.height for file in files]
    )
    fields, notes = _values(cells, layout, grid, place, reading, strays=len(files) == 1)
    priced = np.logical_or.reduce([~np.isnan(v) for name, v in fields.items() if name not in SIZES])

    if layout.date is None:
        written, day = pl.Series([own.layout.own_date for own in files]), file
        date_place = f"The name of {place}"
    else:
        written, day = _coded(cells.to_series(layout.date))
        date_place = f'{place}, column "{grid.header.names[layout.date]}"'
    dates = read_dates(written, reading.get("date_order"), date_place)
    undated = np.isnat(dates)[day] & priced.any(axis=0)
    if undated.any():
        notes.append(_undated_note(written.gather(day[undated]), len(day), date_place))
    if layout.time is not None:
        dates, day = _with_times(dates, day, cells.to_series(layout.time))

    excluded: dict[str, str] = {}
    stock: Codes
    if layout.stocks:
        tickers, stock = pl.Series(layout.stocks), np.arange(len(layout.stocks))[:, None]
    elif layout.ticker is None:
        tickers, stock = pl.Series([own.ticker for own in files]), file
    else:
        tickers, stock = _coded(cells.to_series(layout.ticker))
        tickers = as_tickers(tickers)
        if nameless := int((tickers.is_null().to_numpy()[stock] & priced & ~undated).sum()):
            notes.append(f"{place}: skipped {counted(nameless, 'row')} with no ticker.")
    if layout.series is not None and not layout.stocks:
        tickers, stock, excluded = _shares(tickers, stock, cells.to_series(layout.series))
    if priceless := int((~priced.any(axis=0)).sum()):
        notes.append(f"{place}: skipped {counted(priceless, 'row')} with no price.")

    keep = priced & ~undated & tickers.is_not_null().to_numpy()[stock]
    stock, day, file = (_kept(codes, keep) for codes in (stock, day, file))
    fields = {name: _kept(values, keep) for name, values in fields.items()}
    dates = _days_unless_intraday(dates, day, stock)
    listed = tickers.fill_null("").to_list()
    return Quotes(listed, stock, dates, day, names, file, fields, notes, excluded)


def _values(
    cells: pl.DataFrame, layout: PriceLayout, grid: Grid, place: str, reading: Reading, strays: bool
) -> tuple[dict[str, Floats], list[str]]:
    """Each field as stocks side by side × rows."""
    places = sorted({at for fields in layout.fields for _, at in fields})
    names = [grid.header.names[at] for at in places]
    columns, notes = read_numbers(
        cells[:, places], names, place, grid, reading.get("decimal"), strays=strays
    )
    column = dict(zip(places, columns, strict=True))
    each = [{name: column[at] for name, at in fields} for fields in layout.fields]
    if len(each) == 1:
        return {name: values[None] for name, values in each[0].items()}, notes
    gaps = np.full(cells.height, np.nan)
    present = {name for own in each for name in own}
    return {name: np.stack([own.get(name, gaps) for own in each]) for name in present}, notes


def _coded(column: pl.Series) -> tuple[pl.Series, Codes]:
    """A column's distinct values, and each row's place among them."""
    if column.dtype == pl.String:
        column = column.fill_null("")
        distinct = column.unique()
        return distinct, column.cast(pl.Enum(distinct)).to_physical().to_numpy()
    distinct = column.unique().sort()
    return distinct, distinct.search_sorted(column).to_numpy()


def _kept(values: np.ndarray, keep: Flags) -> np.ndarray:
    spread = np.broadcast_to(values, keep.shape)
    return spread.ravel() if keep.all() else spread[keep]


def _undated_note(cells: pl.Series, rows: int, place: str) -> str:
    example = quoted(cells.cast(pl.String).fill_null("").max())
    if len(cells) == rows or len(cells) > max(2, _MOST_UNDATED * rows):
        raise InputError(
            f"{place}: {counted(len(cells), 'cell')} of {rows:,} cannot be read as a date, such as "
            f"{example}. Check --date-order, or name another column with --column date=NAME."
        )
    return (
        f"{place}: skipped {counted(len(cells), 'row')} with no readable date, such as {example}."
    )


def _with_times(dates: Dates, day: Codes, times: pl.Series) -> tuple[Dates, Codes]:
    written, time = _coded(times.cast(pl.String))
    seconds = parse_times(written).fill_null(0).to_numpy()
    if not seconds.any():
        return dates, day
    moments = dates.astype("datetime64[D]")[day] + seconds.astype("timedelta64[s]")[time]
    return np.unique(moments, return_inverse=True)


def _days_unless_intraday(dates: Dates, day: Codes, stock: Codes) -> Dates:
    """Times are kept only if some stock has two of them in one day."""
    days = dates.astype("datetime64[D]")
    if ((days == dates) | np.isnat(dates)).all():
        return days
    rows = pl.DataFrame({"stock": stock, "day": days[day], "time": dates.astype(np.int64)[day]})
    return dates if rows.n_unique() > rows.n_unique(["stock", "day"]) else days


def _shares(
    tickers: pl.Series, stock: Codes, series: pl.Series
) -> tuple[pl.Series, Codes, dict[str, str]]:
    """An exchange lists a share and its bonds under one symbol. The share keeps the symbol."""
    kinds, kind = _coded(series.cast(pl.String))
    pairs, stock = np.unique(stock.astype(np.int64) * len(kinds) + kind, return_inverse=True)
    listings = pl.DataFrame(
        {
            "symbol": tickers.gather(pairs // len(kinds)),
            "series": kinds.gather(pairs % len(kinds)).str.strip_chars(),
        }
    )
    is_share = pl.col("series").str.to_uppercase().is_in(_SHARE_SERIES)
    alone = pl.col("series").n_unique().over("symbol") == 1
    name = (
        pl.when(is_share | alone).then("symbol").otherwise(pl.format("{}:{}", "symbol", "series"))
    )
    listings = listings.with_columns(name=name, aside=~is_share & is_share.any().over("symbol"))
    excluded = {
        name: f"series {kind} is not the share, which keeps the ticker {symbol}"
        for symbol, kind, name, _ in listings.filter("aside").drop_nulls().iter_rows()
    }
    return listings["name"].set(listings["aside"], None), stock, excluded

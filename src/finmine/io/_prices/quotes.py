"""From cells to a panel: files of one layout are typed together into quotes, which are rows of
ticker, date and prices, and the quotes of all the layouts are then laid on one axis of dates.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine._tabular.dates import MixedDatesError, orders_told, parse_times, read_dates
from finmine.io._cells.decimal_mark import MixedMarksError, marks_told, read_numbers
from finmine.io._cells.grid import CellGrid, joined
from finmine.io._errors import (
    MAX_PANEL_CELLS,
    MAX_SPARSE_PANEL_CELLS,
    MAX_TICKERS,
    YEARS,
    excerpt,
    named_together,
    naming,
    refuse_over,
)
from finmine.io._options import Reading
from finmine.io._prices.layout import PriceLayout
from finmine.io._prices.tickers import as_tickers
from finmine.io._vendors import SHARE_SERIES
from finmine.prices import FIELDS, Panel

Codes: TypeAlias = NDArray[np.integer[Any]]

_SIZES = ("volume", "amount")
_MOST_UNDATED = 0.1
_SAME_PRICE = 1e-6  # some vendors round to single precision: 827.70 is written 827.700012


@dataclass(frozen=True)
class PriceFile:
    """A file's rows, and the ticker to use if they name none."""

    grid: CellGrid
    layout: PriceLayout
    cells: pl.DataFrame
    ticker: str


@dataclass(frozen=True, eq=False, kw_only=True)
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


class _Convention(NamedTuple):
    """What one file's own cells show of how it writes dates and numbers."""

    day_first: bool
    month_first: bool
    point: bool
    comma: bool


def read_quotes(files: Sequence[PriceFile], reading: Reading) -> list[Quotes]:
    """Type files as one, which is fast, and lets one file's dates settle another's.

    Files that disagree on the order of dates or on the decimal mark are typed apart.
    """
    try:
        return [_quotes(files, reading)]
    except (MixedDatesError, MixedMarksError):
        if len(files) == 1:
            raise
    return [_quotes(alike, own) for alike, own in _by_convention(files, reading)]


def _by_convention(
    files: Sequence[PriceFile], reading: Reading
) -> Iterator[tuple[list[PriceFile], Reading]]:
    """The files that write alike, with their settings. One that is itself mixed goes alone."""
    groups = defaultdict(list)
    for file, convention in zip(files, _conventions(files), strict=True):
        groups[convention].append(file)
    day_first = any(convention.day_first for convention in groups)
    month_first = any(convention.month_first for convention in groups)
    settled = reading.copy()
    if day_first != month_first and not reading.get("date_order"):
        settled["date_order"] = "dmy" if day_first else "mdy"
    for convention, alike in groups.items():
        own = reading if convention.day_first or convention.month_first else settled
        if (convention.day_first and convention.month_first) or (
            convention.point and convention.comma
        ):
            yield from (([file], own) for file in alike)
        else:
            yield alike, own


def _conventions(files: Sequence[PriceFile]) -> list[_Convention]:
    cells, file = _stacked(files)
    written, day = _written_dates(files, cells, file)
    orders = (told[day] for told in orders_told(written.cast(pl.String)))
    marks = marks_told(cells[:, files[0].layout.price_columns].cast(pl.String))
    told = [np.bincount(file[rows], minlength=len(files)) > 0 for rows in (*orders, *marks)]
    return [_Convention(*own) for own in np.column_stack(told).tolist()]


def _stacked(files: Sequence[PriceFile]) -> tuple[pl.DataFrame, Codes]:
    """The rows of all the files, and the file that each row is from."""
    heights = [file.cells.height for file in files]
    cells = joined([file.cells for file in files])
    return cells, np.repeat(np.arange(len(files), dtype=np.int32), heights)


def _written_dates(
    files: Sequence[PriceFile], cells: pl.DataFrame, file: Codes
) -> tuple[pl.Series, Codes]:
    """The dates as a column or the files' names have them, and each row's place among them."""
    if (column := files[0].layout.date) is None:
        return pl.Series([own.layout.own_date for own in files]), file
    return _coded(cells.to_series(column))


def _date_place(files: Sequence[PriceFile]) -> str:
    place, column = named_together([file.grid.name for file in files]), files[0].layout.date
    if column is None:
        return f"The name of {place}"
    return f'{place}, column "{files[0].grid.header.names[column]}"'


def _quotes(files: Sequence[PriceFile], reading: Reading) -> Quotes:
    grid, layout = files[0].grid, files[0].layout
    names = [file.grid.name for file in files]
    place = named_together(names)
    cells, file = _stacked(files)
    fields, notes = _values(cells, layout, grid, place, reading, strays=len(files) == 1)
    priced = np.logical_or.reduce(
        [~np.isnan(v) for name, v in fields.items() if name not in _SIZES]
    )

    written, day = _written_dates(files, cells, file)
    dates = read_dates(written, reading.get("date_order"), _date_place(files))
    undated = np.isnat(dates)[day] & priced.any(axis=0)
    if undated.any():
        notes.append(_undated_note(files, written.gather(day[undated]), file[undated]))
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
    return Quotes(
        tickers=tickers.fill_null("").to_list(),
        stock=stock,
        dates=_days_unless_intraday(dates, day, stock),
        day=day,
        files=names,
        file=file,
        fields=fields,
        notes=notes,
        excluded=excluded,
    )


def _values(
    cells: pl.DataFrame,
    layout: PriceLayout,
    grid: CellGrid,
    place: str,
    reading: Reading,
    strays: bool,
) -> tuple[dict[str, Floats], list[str]]:
    """Each field as stocks side by side × rows."""
    places = layout.price_columns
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


def _undated_note(files: Sequence[PriceFile], cells: pl.Series, file: Codes) -> str:
    """A few cells that are not dates are skipped. Many are an error, which names their file."""
    cells = cells.cast(pl.String).fill_null("")
    if _too_many_undated(len(cells), sum(own.cells.height for own in files)):
        for at, count in enumerate(np.bincount(file).tolist()):
            if _too_many_undated(count, rows := files[at].cells.height):
                raise InputError(
                    f"{_date_place([files[at]])}: {counted(count, 'cell')} of {rows:,} cannot be "
                    f"read as a date, such as {excerpt(cells.filter(file == at).max())}. Check "
                    f"`date_order`, or name another column with {naming('date')}."
                )
    return (
        f"{_date_place(files)}: skipped {counted(len(cells), 'row')} with no readable date, "
        f"such as {excerpt(cells.max())}."
    )


def _too_many_undated(count: int, rows: int) -> bool:
    return count == rows or count > max(2, _MOST_UNDATED * rows)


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
    is_share = pl.col("series").str.to_uppercase().is_in(SHARE_SERIES)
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


def merged(parts: Sequence[Quotes]) -> Panel:
    """The panel of all quotes. A repeat counts once, and two prices for one day are an error.

    The parts give up their fields, so that each is freed as soon as the panel has it.
    """
    files = [name for part in parts for name in part.files]
    place = named_together(files)
    tickers, stock = _tickers(parts)
    dates, day = _dates(parts)
    tickers, stock = _one_spelling(tickers, stock, day)
    _check_size(place, len(tickers), len(dates), len(day))
    cell = stock * len(dates) + day
    present = [name for name in FIELDS if any(name in part.fields for part in parts)]
    values = {name: _take_field(parts, name) for name in present}
    notes = [note for part in parts for note in part.notes]

    def quoted_at(row: int, name: str) -> str:
        starts = np.cumsum([0, *(len(part.files) for part in parts)])
        file = np.concatenate([part.file + at for part, at in zip(parts, starts, strict=False)])
        return f"{values[name][row]:.10g} in {files[file[row]]}"

    def conflict(name: str, low: int, high: int) -> InputError:
        return InputError(
            f"{tickers[stock[low]]} has two prices for {dates[day[low]]}: its {name} is "
            f"{quoted_at(low, name)} and {quoted_at(high, name)}. Remove one of them, or if they "
            f"are different stocks, name the column that says so with {naming('ticker')}."
        )

    seen = np.zeros(len(tickers) * len(dates), dtype=np.bool_)
    seen[cell] = True
    if repeats := len(cell) - int(np.count_nonzero(seen)):
        cell, values = _without_repeats(cell, values, conflict)
        notes.append(
            f"{counted(repeats, 'row')} repeated a stock's prices for a day, and counted once."
        )
    fields = {}
    for name in present:
        fields[name] = np.full((len(tickers), len(dates)), np.nan)
        fields[name].ravel()[cell] = values.pop(name)
    excluded = {name: reason for part in parts for name, reason in part.excluded.items()}
    return Panel(tickers, dates, **fields, notes=tuple(notes), excluded=excluded)


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _take_field(parts: Sequence[Quotes], name: str) -> Floats:
    return _joined(
        [p.fields.pop(name) if name in p.fields else np.full(len(p.day), np.nan) for p in parts]
    )


def _tickers(parts: Sequence[Quotes]) -> tuple[list[str], Ints]:
    tickers = sorted({ticker for part in parts for ticker in part.tickers} - {""})
    place = {ticker: at for at, ticker in enumerate(tickers)}
    places = (np.array([place.get(ticker, -1) for ticker in part.tickers]) for part in parts)
    return tickers, _joined([own[part.stock] for own, part in zip(places, parts, strict=True)])


def _dates(parts: Sequence[Quotes]) -> tuple[Dates, Ints]:
    by_unit = {part.dates.dtype.name: part.files[0] for part in parts if len(part.day)}
    if len(by_unit) > 1:
        raise InputError(
            f"{by_unit['datetime64[s]']} has several bars in a day, and {by_unit['datetime64[D]']} "
            "has one. Read them in separate runs."
        )
    used = [part.dates[np.bincount(part.day, minlength=len(part.dates)) > 0] for part in parts]
    first, last = (np.datetime64(str(year)) for year in YEARS)
    for part, own in zip(parts, used, strict=True):
        if (outside := (own < first) | (own >= last + np.timedelta64(1, "Y"))).any():
            stray = own[outside].min()
            file = part.files[part.file[np.argmax(part.dates[part.day] == stray)]]
            raise InputError(
                f"{file} has a price on {stray}, outside the years {first} to {last}. "
                "Mend that date, or remove its row."
            )
    dates = np.unique(np.concatenate(used)).astype(next(iter(by_unit), "datetime64[D]"))
    return dates, _joined([np.searchsorted(dates, part.dates)[part.day] for part in parts])


def _one_spelling(tickers: list[str], stock: Ints, day: Ints) -> tuple[list[str], Ints]:
    """aapl is AAPL, unless both trade on one day, as BCpC and BCPC do."""
    spellings = defaultdict(list)
    for place, ticker in enumerate(tickers):
        spellings[ticker.casefold()].append(place)
    if len(spellings) == len(tickers):
        return tickers, stock
    days = np.split(day[np.argsort(stock)], np.cumsum(np.bincount(stock, minlength=len(tickers))))
    home = np.arange(len(tickers))
    for places in spellings.values():
        together = np.concatenate([np.unique(days[place]) for place in places])
        if len(np.unique(together)) == len(together):
            home[places] = max(places, key=lambda place: len(days[place]))
    kept, renumbered = np.unique(home, return_inverse=True)
    return [tickers[place] for place in kept], renumbered[stock]


def _check_size(place: str, stocks: int, days: int, rows: int) -> None:
    advice = (
        f"It has {counted(stocks, 'ticker')} and {counted(days, 'date')}. Check that the right "
        "columns are read as ticker and date (finmine inspect, `columns`), or keep fewer."
    )
    refuse_over(MAX_TICKERS, stocks, place, "tickers", advice)
    refuse_over(MAX_PANEL_CELLS, stocks * days, place, "tickers × dates", advice)
    if 100 * rows < stocks * days:
        what = "tickers × dates where under 1% have a price"
        refuse_over(MAX_SPARSE_PANEL_CELLS, stocks * days, place, what, advice)


def _without_repeats(
    cell: Ints, values: dict[str, Floats], conflict: Callable[[str, int, int], InputError]
) -> tuple[Ints, dict[str, Floats]]:
    """One row for each cell. Of values that agree, or of two volumes, the larger stands."""
    order = np.argsort(cell)
    cells, starts = np.unique(cell[order], return_index=True)
    largest = {}
    for name in sorted(values, key=lambda name: name != "close"):
        ordered = values[name][order]
        low, high = np.fmin.reduceat(ordered, starts), np.fmax.reduceat(ordered, starts)
        differ = high - low > _SAME_PRICE * np.abs(high)
        if name not in _SIZES and differ.any():
            rows = np.flatnonzero(cell == cells[differ.argmax()])
            own = values[name][rows]
            raise conflict(name, rows[np.nanargmin(own)], rows[np.nanargmax(own)])
        largest[name] = high
    return cells, largest

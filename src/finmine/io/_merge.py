"""Quotes from any number of files, laid on one axis of dates."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine.io import _limits
from finmine.io._messages import named_together
from finmine.io._quotes import SIZES, Quotes
from finmine.prices import FIELDS, Panel

_SAME_PRICE = 1e-6  # some vendors round to single precision: 827.70 is written 827.700012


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
            "are different stocks, name the column that says so with --column ticker=NAME."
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
    first, last = (np.datetime64(str(year)) for year in _limits.YEARS)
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
        "columns are read as ticker and date (finmine inspect, --column), or keep fewer."
    )
    _limits.refuse_over(_limits.TICKERS, stocks, place, "tickers", advice)
    _limits.refuse_over(_limits.PANEL_CELLS, stocks * days, place, "tickers × dates", advice)
    if 100 * rows < stocks * days:
        what = "tickers × dates where under 1% have a price"
        _limits.refuse_over(_limits.SPARSE_PANEL_CELLS, stocks * days, place, what, advice)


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
        if name not in SIZES and differ.any():
            rows = np.flatnonzero(cell == cells[differ.argmax()])
            own = values[name][rows]
            raise conflict(name, rows[np.nanargmin(own)], rows[np.nanargmax(own)])
        largest[name] = high
    return cells, largest

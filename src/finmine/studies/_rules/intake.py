"""Series or prices from files, as a collection that rules can learn from or answer for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

import numpy as np

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine.distance import as_floats
from finmine.envelopes import SeriesShape
from finmine.io import NO_LABEL, Reading, SeriesSet, Source, load_series, read_prices
from finmine.prices import Cleaning, Panel
from finmine.studies._inputs.prices import Market
from finmine.studies._series import Filled

BASE = 100.0


@dataclass(frozen=True, eq=False)
class Collection:
    """Every series' name and label or None, and in `X` those at the `usable` places.

    Stocks are named by ticker and have a `market`; other series by their row, from 1.
    """

    names: list[str]
    labels: list[Any]
    usable: Ints
    X: Floats | list[Floats]
    notes: Sequence[str] = ()
    market: Market | None = None
    dates: Dates | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    def count(self, number: int) -> str:
        """So many of what the collection holds."""
        return counted(number, "stock") if self.market else counted(number, "series", "series")

    @classmethod
    def of_series(cls, series: SeriesSet) -> Self:
        filled = Filled.of(series)
        names = [str(row + 1) for row in range(len(series.X))]
        labels = [None] * len(names) if series.y is None else np.asarray(series.y).tolist()
        if len(labels) != len(names):
            raise InputError(f"There are {len(names):,} series, and {len(labels):,} labels.")
        reasons = {names[row]: "It has no values." for row in np.flatnonzero(~filled.usable)}
        usable = np.flatnonzero(filled.usable)
        return cls(names, labels, usable, filled.X, filled.notes, reasons=reasons)

    @classmethod
    def of_prices(cls, raw: Panel, cleaning: Cleaning, dates: Dates | None = None) -> Self:
        """Cleaned closes as a percentage of the first, on `dates` or else on their own days."""
        cleaned = cleaning(raw)
        panel = cleaned.panel
        dates = panel.dates if dates is None else dates
        own, wanted = (
            days.astype("datetime64[s]").astype(np.int64) for days in (panel.dates, dates)
        )
        place = {ticker: at for at, ticker in enumerate(raw.tickers)}
        usable, X, reasons = [], [], {}
        for ticker, close in zip(panel.tickers, panel.close, strict=True):
            is_priced = np.interp(wanted, own, np.isfinite(close), left=0, right=0) == 1
            if 1 - is_priced.mean() > cleaning.max_missing or not is_priced.any():
                reasons[ticker] = f"It has no price on {1 - is_priced.mean():.0%} of the days."
                continue
            line = np.interp(wanted, own[np.isfinite(close)], close[np.isfinite(close)])
            usable.append(place[ticker])
            X.append(BASE * line / line[0])
        if not usable:
            raise InputError(
                f"No stock has prices from {dates[0]} to {dates[-1]}, the days that the rules are "
                "about. Give prices for those days."
            )
        labels, market = [None] * len(raw.tickers), Market(raw, cleaned, None, cleaning)
        return cls(raw.tickers, labels, np.array(usable), np.array(X), (), market, dates, reasons)


def in_memory(data: Any) -> SeriesSet | None:
    """An array or a list of series, taken as it is."""
    if isinstance(data, np.ndarray) and data.ndim > 1:
        return SeriesSet(as_floats(data, "The series"), None)
    if isinstance(data, list) and data and np.ndim(data[0]):
        return SeriesSet([as_floats(item, "The series") for item in data], None)
    return None


def new_series(
    data: Source | SeriesSet, shape: SeriesShape, target: str | None, **reading: Unpack[Reading]
) -> Collection:
    """Series for a model to answer for, which may or may not have labels."""
    if isinstance(data, SeriesSet):
        return Collection.of_series(data)
    series = in_memory(data)
    if series is None and target is not None:
        with suppress(InputError):  # new series need not have the column of labels
            series = load_series(data, target=target, **reading)
    if series is None:
        series = load_series(data, **reading)
        # Where a file has no header, a first step of whole numbers passes for a label.
        is_short = not shape.stretches and len(series.X[0]) + 1 == shape.length
        if is_short and series.y is not None and series.y.dtype.kind == "i":
            series = load_series(data, target=NO_LABEL, **reading)
    return Collection.of_series(series)


def new_prices(
    data: Source, dates: Dates, cleaning: Cleaning, **reading: Unpack[Reading]
) -> Collection:
    """Stocks for a model to answer for, on the days that it was learnt from."""
    raw = read_prices(data, **reading)
    inside = (raw.dates >= dates[0]) & (raw.dates <= dates[-1])
    return Collection.of_prices(
        raw.select(days=inside) if inside.sum() > 1 else raw, cleaning, dates
    )

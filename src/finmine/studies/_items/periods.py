"""Stocks by calendar period: each period on its own, or all of them stacked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from finmine._core.arrays import Dates, Ints
from finmine._core.errors import InputError, require_choice
from finmine.studies._inputs.prices import Market
from finmine.studies._items.items import Items, Noun, stocks

PERIODS = {"year": (12, ""), "half": (6, "-H"), "quarter": (3, "-Q")}  # months, and the mark
_WHOLE = 0.75  # of the longest period's days
_FEWEST_DAYS = 10
_MOST_FILLED = 0.1  # a short period may hold a whole run of another exchange's holidays


def calendar_periods(dates: Dates, period: str, usual: int | None = None) -> dict[str, Ints]:
    """The positions of each period's dates. One much shorter than `usual`, or the rest, is dropped.

    >>> dates = np.arange("2023-12-20", "2024-07-01", dtype="datetime64[D]")
    >>> {name: len(days) for name, days in calendar_periods(dates, "quarter").items()}
    {'2024-Q1': 91, '2024-Q2': 91}
    """
    require_choice("period", period, PERIODS)
    months, mark = PERIODS[period]
    numbers = dates.astype("datetime64[M]").astype(np.int64) // months
    found = {}
    for number, count in zip(*np.unique(numbers, return_counts=True), strict=True):
        year, part = divmod(int(number), 12 // months)
        name = f"{1970 + year}{mark}{part + 1 if mark else ''}"
        if count >= _FEWEST_DAYS:
            found[name] = np.flatnonzero(numbers == number)
    fewest = _WHOLE * (usual or max(map(len, found.values()), default=0))
    return {name: days for name, days in found.items() if len(days) >= fewest}


def several_periods(market: Market, period: str) -> dict[str, Ints]:
    """The periods of a market, which must have two or more."""
    dates = market.cleaned.panel.dates
    periods = calendar_periods(dates, period)
    if len(periods) < 2:
        raise InputError(
            f"--period {period} needs two nearly whole periods, and the prices run from "
            f"{dates[0]} to {dates[-1]}. Choose a shorter period, or give a longer history."
        )
    return periods


def stocks_within(market: Market, days: Ints) -> Items:
    """The stocks that have at least half of some days. Those with nearly all of them are core."""
    every = stocks(market.cleaned, market.sectors)
    lacking = 1 - market.cleaned.observed[:, days].mean(axis=1)
    rows = np.flatnonzero(lacking <= 0.5)
    cells = np.ix_(rows, days)
    return replace(
        every,
        keys=every.keys[rows],
        series=every.series[cells],
        is_core=lacking[rows] <= max(market.clean.max_missing, _MOST_FILLED),
        dates=market.cleaned.panel.dates[days],
        bars={name: values[cells] for name, values in every.bars.items()},
        known=every.known_of(rows),
    )


def stacked(
    market: Market, period: str, periods: Mapping[str, Ints], steps: int | None = None
) -> Items:
    """Each stock in each period as an item, thinned evenly to `steps` or the shortest's days."""
    steps = steps or min(map(len, periods.values()))
    parts = {
        name: stocks_within(market, days[np.linspace(0, len(days) - 1, steps).round().astype(int)])
        for name, days in periods.items()
    }
    keys = pl.concat(part.keys.with_columns(period=pl.lit(name)) for name, part in parts.items())
    order = keys.select(pl.arg_sort_by("ticker", "period")).to_series().to_numpy()
    each = list(parts.values())
    known = [label for part in each for label in part.known or ()]
    return Items(
        keys=keys[order],
        series=np.concatenate([part.series for part in each])[order],
        is_core=np.concatenate([part.is_core for part in each])[order],
        noun=Noun(f"stock-{period}", f"stock-{period}s".replace("halfs", "halves"), "sector"),
        bars={
            name: np.concatenate([part.bars[name] for part in each])[order] for name in each[0].bars
        },
        known=[known[row] for row in order] if known else None,
    )

"""Parting a panel's traded prices, which are to be cleaned, from its other series."""

from dataclasses import replace

import numpy as np

from finmine._core.arrays import Flags
from finmine.forecast._backtest.series.source import SeriesSource
from finmine.forecast._kinds import are_prices, has_real_zeros
from finmine.prices import SHORT_GAP, Panel, first_and_last


def split_prices(
    panel: Panel, kind: str = "auto", season: int | None = None
) -> tuple[Panel | None, Panel | None]:
    """The prices and the others, each on its own dates, or None where there is no such series.

    A series with an open, a volume or any other field of a bar is a price, unless it ends below
    zero or is often there. If all the prices stopped long before the others, they are `excluded`.
    """
    is_price = _are_traded(panel, season) if kind == "auto" else np.array([kind == "price"])
    if is_price.all() or not is_price.any():
        return (panel, None) if is_price.all() else (None, panel)
    stocks, others = _on_own_dates(panel, is_price), _on_own_dates(panel, ~is_price)
    step = max(np.median(np.diff(each.dates)) for each in (stocks, others) if len(each.dates) > 1)
    last = stocks.dates[first_and_last(stocks.close > 0)[1].max()]
    if others.dates[-1] - last > SHORT_GAP * step:
        stopped = dict.fromkeys(stocks.tickers, "it is a price that ends before the others")
        return None, replace(others, excluded={**panel.excluded, **stopped})
    return stocks, replace(others, excluded={})


def _are_traded(panel: Panel, season: int | None) -> Flags:
    close, has_bars = panel.close, np.zeros(len(panel.tickers), bool)
    for name, values in panel.fields.items():
        if name != "close":
            has_bars |= ~np.isnan(values).all(axis=1)
    is_price = has_bars & ~has_real_zeros(np.where(close == 0, np.nan, close))
    if not has_bars.all():
        source = SeriesSource.of_dated(close[~has_bars], panel.dates)
        are_walks = are_prices(source.values, source.spacings, season)
        if panel.measure is not None:
            are_walks = _still_traded(are_walks, source)
        is_price[~has_bars] = are_walks
    is_empty = np.isnan(close).all(axis=1) & ~has_bars
    is_price[is_empty] = is_price[~is_empty].any()
    return is_price


def _still_traded(are_walks: Flags, source: SeriesSource) -> Flags:
    """Which walks are prices in a file that calls them something else, such as sales or y.

    To take one for a price is to mend its steps, and to leave it out if it has stopped. So it must
    be daily or finer, and most such walks must go on to the end, as the stocks of a market do.
    """
    assert source.dates is not None
    is_price = are_walks & [spacing.is_daily_or_finer for spacing in source.spacings]
    if not is_price.any():
        return is_price
    ends = source.dates[is_price, -1]
    goes_on = ends.max() - ends <= np.timedelta64(SHORT_GAP, "D")
    return is_price & (goes_on.mean() >= 0.5)


def _on_own_dates(panel: Panel, rows: Flags) -> Panel:
    return panel.select(rows, np.flatnonzero(~np.isnan(panel.close[rows]).all(axis=0)))

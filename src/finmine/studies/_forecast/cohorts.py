"""The forecasts themselves, for each set of stocks that share a calendar and a last day."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.forecast import Backtest, Prices, fit_members, past_of
from finmine.prices import SHORT_GAP, Cleaned, FutureDates, calendars, first_and_last, next_dates
from finmine.studies._inputs.prices import Market


@dataclass(frozen=True, eq=False)
class Cohort:
    """Stocks that are forecast from one day, and for the same dates.

    `history` is stocks × `past_dates`, `points` stocks × steps, and `low` and `high` levels ×
    stocks × steps. `forms` name each stock's smoothing and ARIMA models.
    """

    tickers: list[str]
    past_dates: Dates
    history: Floats
    schedule: FutureDates
    points: Floats
    low: Floats
    high: Floats
    forms: dict[str, list[str | None]]


def on_main_calendar(market: Market) -> Market:
    """The market on its commonest calendar, so that a step is one bar of most stocks."""
    kinds, traded = _calendars(market.cleaned)
    if not kinds.any():
        return market
    raw = market.raw.select(
        days=np.flatnonzero(traded[kinds == np.bincount(kinds).argmax()].any(0))
    )
    return replace(market, raw=raw, cleaned=market.clean(raw), sectors=None)


def cohorts(
    prices: Prices, cleaned: Cleaned, found: Backtest, exchange: str | None
) -> Iterator[Cohort]:
    """Stocks on different calendars, and those with later prices, are cleaned on their own.

    So every forecast starts from a stock's latest price, and falls on days when it trades.
    """
    source, taken = cleaned.source, set[str]()
    waiting = _set_apart(cleaned)
    while waiting:
        rows = waiting.pop(0)
        own = source.select(rows)
        try:
            alone = prices.clean(own.select(days=np.flatnonzero((own.close > 0).any(axis=0))))
        except InputError:  # they have too few prices to stand alone
            continue
        for cohort in cohorts(prices, alone, found, exchange):
            taken.update(cohort.tickers)
            yield cohort
        left = rows[[ticker not in taken for ticker in own.tickers]]
        if 0 < len(left) < len(rows):  # beside a much later stock, these seemed to have ended
            waiting.append(left)

    past = past_of(cleaned, prices.field, found.plan.length)
    tickers = [source.tickers[row] for row in past.record.rows]
    if kept := [at for at, ticker in enumerate(tickers) if ticker not in taken]:
        fitted = found.fitted if source is prices.raw else fit_members(past, found.plan)
        made = found.extend(past, fitted, found.plan.horizon)
        low, high = (ends[:, 0, kept] for ends in made.bounds())
        forms = {name: fitted[name].models_ for name in ("ets", "arima") if name in fitted}
        yield Cohort(
            tickers=[tickers[at] for at in kept],
            past_dates=source.dates[past.record.days],
            history=past.record.values[kept],
            schedule=_schedule(cleaned, found.plan.horizon, exchange),
            points=made.points[0, kept],
            low=low,
            high=high,
            forms={name: [each[at] for at in kept] for name, each in forms.items()},
        )


def _set_apart(cleaned: Cleaned) -> list[Ints]:
    """Groups of rows of the source, none of which holds all of the stocks."""
    kinds, traded = _calendars(cleaned)
    last, end = first_and_last(traded)[1], cleaned.days[-1]
    groups = [last > end]
    if kinds.any():
        groups = [(kinds == kind) & (last >= end - SHORT_GAP) for kind in np.unique(kinds)]
    return [cleaned.stocks[rows] for rows in groups if 0 < rows.sum() < len(cleaned.source.tickers)]


def _calendars(cleaned: Cleaned) -> tuple[Ints, Flags]:
    """A number for each stock's calendar, and the days of the source on which it has a price."""
    dates, traded = cleaned.source.dates, cleaned.source.close[cleaned.stocks] > 0
    return calendars(dates, traded, np.isin(dates, cleaned.panel.dates[_is_open(cleaned)])), traded


def _is_open(cleaned: Cleaned) -> Flags:
    """A date that few stocks have is another exchange's, and would hide this one's holiday."""
    return 2 * cleaned.observed.sum(axis=0) > (~np.isnan(cleaned.panel.close)).sum(axis=0)


def _schedule(cleaned: Cleaned, horizon: int, exchange: str | None) -> FutureDates:
    is_open = _is_open(cleaned)
    is_open[-2:] = True
    return next_dates(cleaned.panel.dates[is_open], horizon, exchange)

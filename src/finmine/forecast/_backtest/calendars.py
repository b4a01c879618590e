"""The forecasts of prices, for each set of stocks that share a calendar and a last day."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.forecast._backtest.config import AnyForecaster, BacktestConfig
from finmine.forecast._backtest.data import TrainingWindow, training_window
from finmine.forecast._backtest.walk import Forecast, Origin, fit_members, from_fitted
from finmine.forecast._models.base import Forecaster
from finmine.prices import SHORT_GAP, Cleaned, FutureDates, calendars, first_and_last, next_dates

_CHOOSE_A_FORM = ("ets", "arima")


@dataclass(frozen=True, eq=False, kw_only=True)
class CalendarGroup:
    """Stocks that are forecast from one day, and for the same dates.

    Attributes
    ----------
    tickers : list of str
        The stocks.
    future : FutureDates
        The `dates` that are forecast, with the `exchange` and the `rule` that gave them.
    points : ndarray, stocks × steps
        The forecasts.
    low, high : ndarray, levels × stocks × steps
        The ends of the intervals.
    past_dates : ndarray of datetime64
        The dates that the models saw.
    history : ndarray, stocks × past dates
        The values on those, restated for splits.
    forms : dict of str to list of str
        For the models ets and arima, the form that each stock got.
    """

    tickers: list[str]
    future: FutureDates
    points: Floats
    low: Floats
    high: Floats
    past_dates: Dates
    history: Floats
    forms: dict[str, list[str | None]]


@dataclass(frozen=True, eq=False)
class _Calendar:
    """Prices that were cleaned together, and the series of their `past` that belong here."""

    cleaned: Cleaned
    past: TrainingWindow
    kept: list[int]
    tickers: list[str]


def on_main_calendar(cleaned: Cleaned) -> Cleaned:
    """The prices on their commonest calendar, so that a step is one bar of most stocks."""
    kinds, traded = _calendars(cleaned)
    if not kinds.any():
        return cleaned
    is_main_day = traded[kinds == np.bincount(kinds).argmax()].any(axis=0)
    return cleaned.cleaning(cleaned.source.select(days=np.flatnonzero(is_main_day)))


def forecast_by_calendar(
    cleaned: Cleaned,
    field: str,
    exchange: str | None,
    config: BacktestConfig,
    learned: Forecast,
    fitted: Mapping[str, AnyForecaster] | None,
) -> list[CalendarGroup]:
    """Forecast each stock from its latest price, with the `learned` weights and quantiles.

    `fitted` are the members, if they are fitted to the last days of `cleaned` already.
    """
    groups = []
    for calendar in _split_by_calendar(cleaned, field, config.length):
        past, kept = calendar.past, calendar.kept
        members = fitted if fitted and calendar.cleaned is cleaned else fit_members(past, config)
        made = learned.applied_to(from_fitted(past, members, config))
        low, high = made.bounds()
        group = CalendarGroup(
            tickers=calendar.tickers,
            future=_future_dates(calendar.cleaned, config.horizon, exchange),
            points=made.points[0, kept],
            low=low[:, 0, kept],
            high=high[:, 0, kept],
            past_dates=calendar.cleaned.source.dates[past.observed.days],
            history=past.observed.values[kept],
            forms=_forms(members, made.origin, kept),
        )
        groups.append(group)
    return sorted(groups, key=lambda group: (-len(group.tickers), group.past_dates[-1]))


def _forms(
    members: Mapping[str, AnyForecaster], origin: Origin, kept: list[int]
) -> dict[str, list[str | None]]:
    has_failed, forms = dict(zip(members, origin.has_failed, strict=True)), {}
    for name in _CHOOSE_A_FORM:
        if isinstance(model := members.get(name), Forecaster):
            chosen = model.models_
            forms[name] = ["Last value" if has_failed[name][at] else chosen[at] for at in kept]
    return forms


def _split_by_calendar(cleaned: Cleaned, field: str, length: int) -> Iterator[_Calendar]:
    """Stocks on different calendars, and those with later prices, are cleaned on their own."""
    source, taken = cleaned.source, set[str]()
    waiting = _set_apart(cleaned)
    while waiting:
        rows = waiting.pop(0)
        panel = source.select(rows)
        days = np.flatnonzero((panel.close > 0).any(axis=0))
        try:
            alone = cleaned.cleaning(panel.select(days=days))
        except InputError:  # they have too few prices to stand alone
            continue
        for calendar in _split_by_calendar(alone, field, length):
            taken.update(calendar.tickers)
            yield calendar
        left = rows[[ticker not in taken for ticker in panel.tickers]]
        if 0 < len(left) < len(rows):  # beside a much later stock, these seemed to have ended
            waiting.append(left)

    past = training_window(cleaned, field, length)
    tickers = [source.tickers[row] for row in past.observed.rows]
    if kept := [at for at, ticker in enumerate(tickers) if ticker not in taken]:
        yield _Calendar(cleaned, past, kept, [tickers[at] for at in kept])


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


def _future_dates(cleaned: Cleaned, horizon: int, exchange: str | None) -> FutureDates:
    is_open = _is_open(cleaned)
    is_open[-2:] = True
    return next_dates(cleaned.panel.dates[is_open], horizon, exchange)

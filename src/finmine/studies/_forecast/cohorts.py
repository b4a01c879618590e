"""The forecasts themselves, for each set of stocks that share a calendar and a last day."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.forecast._backtest import Backtest
from finmine.forecast._forecaster import Forecaster
from finmine.forecast._origin import fit_members
from finmine.forecast._past import Past
from finmine.forecast._prices import Prices, past_of
from finmine.prices import Cleaned
from finmine.prices._calendar import Schedule, next_dates
from finmine.prices._exchanges import calendars
from finmine.prices._gaps import SHORT_GAP, first_and_last


@dataclass(frozen=True, eq=False)
class Cohort:
    """Stocks that are forecast from one day, and for the same dates.

    `history` is stocks × `past_dates`, `points` stocks × steps, and `low` and `high` levels ×
    stocks × steps. `forms` name each stock's smoothing and ARIMA models.
    """

    tickers: list[str]
    past_dates: Dates
    history: Floats
    schedule: Schedule
    points: Floats
    low: Floats
    high: Floats
    forms: dict[str, list[str | None]]


def cohorts(
    prices: Prices, cleaned: Cleaned, found: Backtest, exchange: str | None
) -> list[Cohort]:
    """Most stocks first. Those on another calendar, or with later prices, are cleaned on their own.

    So every forecast starts from a stock's latest price, and falls on days when it trades.
    """

    def split(cleaned: Cleaned, past: Past, fitted: Mapping[str, Forecaster]) -> Iterator[Cohort]:
        source, apart = cleaned.source, list[Cohort]()
        for rows in _set_apart(cleaned, by_calendar=exchange is None):
            own = source.select(rows)
            try:
                alone = prices.clean(own.select(days=np.flatnonzero((own.close > 0).any(axis=0))))
            except InputError:  # they have too few prices to stand alone
                continue
            if len((own_past := past_of(alone, prices.field, found.plan.length)).history):
                apart += split(alone, own_past, fit_members(own_past, found.plan))
        taken = {ticker for cohort in apart for ticker in cohort.tickers}
        tickers = [source.tickers[row] for row in past.record.rows]
        if kept := [at for at, ticker in enumerate(tickers) if ticker not in taken]:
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
        yield from apart

    return sorted(split(cleaned, found.past, found.fitted), key=lambda one: -len(one.tickers))


def _set_apart(cleaned: Cleaned, *, by_calendar: bool) -> list[Ints]:
    """Groups of rows of the source, none of which holds all of the stocks."""
    source, end = cleaned.source, cleaned.days[-1]
    traded = source.close[cleaned.stocks] > 0
    last = first_and_last(traded)[1]
    groups = [last > end]
    if by_calendar:
        is_open = np.isin(source.dates, cleaned.panel.dates[_is_open(cleaned)])
        if (kinds := calendars(source.dates, traded, is_open)).any():
            groups = [(kinds == kind) & (last >= end - SHORT_GAP) for kind in np.unique(kinds)]
    return [cleaned.stocks[rows] for rows in groups if 0 < rows.sum() < len(source.tickers)]


def _is_open(cleaned: Cleaned) -> Flags:
    """A date that few stocks have is another exchange's, and would hide this one's holiday."""
    return 2 * cleaned.observed.sum(axis=0) > (~np.isnan(cleaned.panel.close)).sum(axis=0)


def _schedule(cleaned: Cleaned, horizon: int, exchange: str | None) -> Schedule:
    is_open = _is_open(cleaned)
    is_open[-2:] = True
    return next_dates(cleaned.panel.dates[is_open], horizon, exchange)

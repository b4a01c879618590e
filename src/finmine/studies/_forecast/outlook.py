"""From a market to its forecasts and their backtest."""

from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine.forecast import (
    MEMBERS,
    Backtest,
    Origins,
    Prices,
    compare_inputs,
    past_of,
    record_of,
    run,
    spacing,
    unfit,
)
from finmine.prices import Cleaned
from finmine.studies._forecast.cohorts import Cohort, cohorts, on_main_calendar
from finmine.studies._forecast.options import ForecastOptions
from finmine.studies._inputs.prices import Market


class NothingToForecast(InputError):
    """No stock has a history that can be forecast."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """A backtest of one field of a market, whose rows and days are positions in `market.raw`.

    `cohorts` hold the forecasts, and `left_out` says why each other stock has none. `lag_inputs`
    are the losses of `compare_inputs`, if every model was asked for. `focus` is the series of the
    backtest's past that is shown in depth.
    """

    market: Market
    field: str
    backtest: Backtest
    cohorts: list[Cohort]
    left_out: dict[str, str]
    lag_inputs: Floats | None
    focus: int

    @property
    def focus_ticker(self) -> str:
        """The stock that is shown in depth."""
        return self.market.raw.tickers[self.backtest.past.record.rows[self.focus]]


def look_ahead(whole: Market, request: ForecastOptions) -> Outlook:
    """Backtest on prices that are cleaned anew at each origin, and forecast from the last day."""
    market = on_main_calendar(whole)
    raw, cleaned, field = market.raw, market.cleaned, request.field
    if field not in cleaned.panel.fields:
        has = listed(list(cleaned.panel.fields), most=6)
        raise InputError(f"The prices have no {field}. Choose --field from: {has}.")
    n_days = int(cleaned.days[-1]) + 1
    every = spacing(n_days) if request.every is None else request.every
    plan = replace(request.plan, every=every)

    left_out = _unfit(cleaned, field, plan.length)
    if len(left_out) == len(cleaned.panel.tickers):
        causes = listed([f"{ticker} ({why})" for ticker, why in left_out.items()], most=3)
        raise NothingToForecast(f"No stock's {field} can be forecast: {causes}.")
    past = past_of(cleaned, field, plan.length)
    focus = _focus([raw.tickers[row] for row in past.record.rows], past.history, request.stock)

    source, truth = Prices(raw, market.clean, field), record_of(cleaned, field)
    origins = Origins.choose(len(raw.tickers), n_days, plan, request.origins)
    found = run(source, truth, past, plan, origins, len(raw.tickers))
    lag_inputs = None
    if len(plan.members) == len(MEMBERS):
        every_origin = Origins.choose(1, n_days, plan).scored
        lag_inputs = compare_inputs(source, truth, every_origin, plan)

    made = list(cohorts(source, whole.cleaned, found, request.exchange))
    made.sort(key=lambda cohort: (-len(cohort.tickers), cohort.past_dates[-1]))
    forecast = {ticker for cohort in made for ticker in cohort.tickers}
    left_out |= _unfit(whole.cleaned, field, plan.length)
    left_out = {ticker: why for ticker, why in sorted(left_out.items()) if ticker not in forecast}
    return Outlook(market, field, found, made, left_out, lag_inputs, focus)


def _unfit(cleaned: Cleaned, field: str, length: int) -> dict[str, str]:
    reasons = unfit(record_of(cleaned, field, length).values)
    return {cleaned.panel.tickers[row]: why for row, why in sorted(reasons.items())}


def _focus(tickers: list[str], history: Floats, stock: str | None) -> int:
    if stock is None:
        return int(np.isnan(history).sum(axis=1).argmin())
    for names in (tickers, [ticker.upper() for ticker in tickers]):
        if (name := stock if names is tickers else stock.upper()) in names:
            return names.index(name)
    raise InputError(f"--stock {stock} is not among those that are forecast: {listed(tickers)}.")

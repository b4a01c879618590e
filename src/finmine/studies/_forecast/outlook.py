"""From a market to its forecasts and their backtest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Dates, Floats
from finmine._core.errors import InputError, require_choice
from finmine._core.words import listed
from finmine.forecast._backtest import Backtest, run
from finmine.forecast._lag_inputs import compare_inputs
from finmine.forecast._models import MEMBERS, Plan
from finmine.forecast._prices import FIELDS, Prices, past_of, record_of, unfit
from finmine.forecast._series import require_count
from finmine.forecast._walk import Origins, spacing
from finmine.prices._calendar import Schedule, exchange_code, next_dates
from finmine.studies._prices import Market

Numbers = str | float | Sequence[float]


class NothingToForecast(InputError):
    """No stock has a history that can be forecast."""


@dataclass(frozen=True)
class Request:
    """What the user asked for. It is checked when built, before any file is read."""

    plan: Plan
    field: str
    exchange: str | None
    every: int | None
    origins: int | None
    stock: str | None

    @classmethod
    def of(
        cls,
        *,
        horizon: int,
        models: str | Sequence[str] | None,
        weights: str | Mapping[str, float],
        levels: Numbers,
        field: str,
        season: int,
        exchange: str | None,
        origins: int | None,
        seed: int,
        order: Numbers | None = None,
        history: int | None = None,
        every: int | None = None,
        stock: str | None = None,
    ) -> Self:
        """From the keywords of `studies.forecast`."""
        require_choice("field", field := str(field).strip().lower(), FIELDS)
        if origins is not None:
            require_count("origins", origins, most=100_000)
        percents = {round(100 * x, 6) if 0 < x < 1 else x for x in _numbers("levels", levels)}
        orders = None if order is None else tuple(_numbers("order", order))
        plan = Plan(
            horizon, models, weights, tuple(sorted(percents)), season, orders, history, seed=seed
        )
        return cls(plan, field, exchange and exchange_code(exchange), every, origins, stock)


@dataclass(frozen=True, eq=False)
class Outlook:
    """A backtest of one field of a market, whose rows and days are positions in `market.raw`.

    `left_out` says why each other stock was not forecast. `lag_inputs` holds the losses of
    `compare_inputs`, if every model was asked for. `focus` is the series that is shown in depth.
    """

    market: Market
    field: str
    backtest: Backtest
    schedule: Schedule
    left_out: dict[str, str]
    lag_inputs: Floats | None
    focus: int

    @property
    def tickers(self) -> list[str]:
        """The stocks that were forecast."""
        return [self.market.raw.tickers[row] for row in self.backtest.past.record.rows]

    @property
    def past_dates(self) -> Dates:
        """The days that the last forecast was made from."""
        return self.market.raw.dates[self.backtest.past.record.days]


def look_ahead(market: Market, request: Request) -> Outlook:
    """Backtest on prices that are cleaned anew at each origin, and forecast from the last day."""
    raw, cleaned, field = market.raw, market.cleaned, request.field
    if field not in cleaned.panel.fields:
        has = listed(list(cleaned.panel.fields), most=6)
        raise InputError(f"The prices have no {field}. Choose --field from: {has}.")
    n_days = int(cleaned.days[-1]) + 1
    every = spacing(n_days) if request.every is None else request.every
    plan = replace(request.plan, every=every)

    reasons = unfit(record_of(cleaned, field, plan.length).values)
    left_out = {cleaned.panel.tickers[row]: why for row, why in sorted(reasons.items())}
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

    # A date that few stocks have is another exchange's, and would hide this one's holiday.
    is_open = 2 * cleaned.observed.sum(axis=0) >= (~np.isnan(cleaned.panel.close)).sum(axis=0)
    is_open[-2:] = True
    schedule = next_dates(cleaned.panel.dates[is_open], plan.horizon, request.exchange)
    return Outlook(market, field, found, schedule, left_out, lag_inputs, focus)


def _focus(tickers: list[str], history: Floats, stock: str | None) -> int:
    if stock is None:
        return int(np.isnan(history).sum(axis=1).argmin())
    for names in (tickers, [ticker.upper() for ticker in tickers]):
        if (name := stock if names is tickers else stock.upper()) in names:
            return names.index(name)
    raise InputError(f"--stock {stock} is not among those that are forecast: {listed(tickers)}.")


def _numbers(setting: str, given: Any) -> list[Any]:
    """A list of numbers from `"80,95"`, from one number or from several. Whole ones are ints."""
    items = given.strip("() ").split(",") if isinstance(given, str) else given
    try:
        numbers = [
            float(str(x).strip(" %")) for x in (items if isinstance(items, Iterable) else [items])
        ]
    except ValueError:
        raise InputError(
            f"{setting} cannot be {given!r}. Give numbers, with commas between."
        ) from None
    return [int(number) if number.is_integer() else number for number in numbers]

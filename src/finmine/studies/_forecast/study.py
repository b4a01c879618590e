"""Where prices will be in the next days, and how far to trust that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from finmine._core.errors import InputError, require_choice
from finmine._core.words import listed
from finmine._settings.forecasting import ForecastingSettings, ForecastSettings
from finmine.forecast import FIELDS, BacktestConfig, NothingToForecast, PriceBacktest, backtest
from finmine.prices import exchange_code
from finmine.studies._forecast import page
from finmine.studies._forecast.result import MarketForecast
from finmine.studies._inputs.page import cleaning_part, extent
from finmine.studies._inputs.prices import Market, load_market
from finmine.studies._result import Part, Result
from finmine.studies._study import study_of


@study_of(ForecastSettings)
def forecast(settings: ForecastSettings) -> Result:
    """Forecast every stock with intervals, and backtest that against the last value.

    Returns
    -------
    Result
        The tables `forecast` and `backtest` among others, and the verdicts under `forecast` in
        the summary.

    Examples
    --------
    >>> from finmine.datasets import make_market
    >>> forecast(make_market(n_stocks=6, n_sectors=2).prices).tables["forecast"].columns
    ['ticker', 'step', 'date', 'forecast', 'lo_80', 'hi_80', 'lo_95', 'hi_95']
    """
    options = ForecastOptions.of(settings, settings.seed)
    market = load_market(settings)
    parts = [*page.parts(_forecast_market(market, options)), cleaning_part(market)]
    return Result("Forecasts", extent(market.cleaned.panel), parts, find="Find a ticker")


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    """The settings for a forecast, parsed and checked before any file is read."""

    config: BacktestConfig
    field: str
    exchange: str | None
    every: int | None = None
    stock: str | None = None

    @classmethod
    def of(cls, settings: ForecastingSettings, seed: int) -> Self:
        """From the settings of `market`, or from those of `forecast`, which has more."""
        field = str(settings.field).strip().lower()
        require_choice("field", field, FIELDS)
        exchange = exchange_code(settings.exchange) if settings.exchange else None
        levels = _numbers("levels", settings.levels)
        config = BacktestConfig(
            horizon=settings.horizon,
            models=settings.models,
            weights=settings.weights,
            levels=tuple(sorted({round(100 * x, 6) if 0 < x < 1 else x for x in levels})),
            season=settings.season,
            origins=settings.origins,
            seed=seed,
        )
        if not isinstance(settings, ForecastSettings):
            return cls(config=config, field=field, exchange=exchange)
        order = None if settings.order is None else tuple(_numbers("order", settings.order))
        config = replace(config, order=order, history=settings.history)
        return cls(
            config=config,
            field=field,
            exchange=exchange,
            every=settings.every,
            stock=settings.stock,
        )


def forecast_parts(market: Market, options: ForecastOptions) -> list[Part]:
    """Forecast within a larger study, which goes on if no stock can be forecast."""
    try:
        result = _forecast_market(market, options)
    except NothingToForecast as reason:
        return [page.not_forecast_part(str(reason))]
    return page.parts(result)


def _forecast_market(market: Market, options: ForecastOptions) -> MarketForecast:
    if options.stock is not None:
        _place_of(options.stock, market.cleaned.panel.tickers)  # a slip shows before the long work
    config = options.config
    tested = backtest(
        market.cleaned,
        config.horizon,
        models=config.models,
        weights=config.weights,
        levels=config.levels,
        season=config.season,
        order=config.order,
        history=config.history,
        every=options.every,
        origins=config.origins,
        field=options.field,
        exchange=options.exchange,
        seed=config.seed,
    )
    assert isinstance(tested, PriceBacktest)
    if options.stock is None:
        row = int(np.isnan(tested.past.history).sum(axis=1).argmin())
    else:
        row = _place_of(options.stock, [tested.tickers[at] for at in tested.past.observed.rows])
    return MarketForecast.of(tested, row)


def _place_of(stock: str, tickers: list[str]) -> int:
    """The place of the ticker that is spelt so, or else of the first that differs in case."""
    if stock in tickers:
        return tickers.index(stock)
    capitals = [ticker.upper() for ticker in tickers]
    if stock.upper() in capitals:
        return capitals.index(stock.upper())
    raise InputError(f"`stock` {stock} is not among those that are forecast: {listed(tickers)}.")


def _numbers(setting: str, given: Any) -> list[Any]:
    """A list of numbers from `"80,95"`, from one number or from several. Whole ones are ints."""
    items = given.strip("() ").split(",") if isinstance(given, str) else given
    try:
        numbers = [
            float(str(x).strip(" %")) for x in (items if isinstance(items, Iterable) else [items])
        ]
    except ValueError:
        raise InputError(
            f"`{setting}` cannot be {given!r}. Give numbers, with commas between."
        ) from None
    return [int(number) if number.is_integer() else number for number in numbers]

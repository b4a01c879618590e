"""A backtest over rolling origins, which ends in the forecast from the last day."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from finmine._core.arrays import Dates, Floats
from finmine._core.errors import InputError, require_choice
from finmine._core.parallel import workers
from finmine._core.words import counted, listed
from finmine.forecast._backtest.calendars import (
    CalendarGroup,
    forecast_by_calendar,
    on_main_calendar,
)
from finmine.forecast._backtest.config import AnyForecaster, BacktestConfig, Models, Origins
from finmine.forecast._backtest.data import (
    FIELDS,
    ArraySource,
    Observed,
    PriceSource,
    TrainingWindow,
    WindowSource,
    observed_field,
    training_window,
    unfit_rows,
)
from finmine.forecast._backtest.scores import BacktestScores
from finmine.forecast._backtest.walk import Forecast, OnlineCombiner, fit_members, from_fitted, walk
from finmine.forecast._models.base import as_series
from finmine.prices import Cleaned, Panel, clean, exchange_code

_MOST_BYTES = 4e9


class NothingToForecast(InputError):
    """No stock has a history that can be forecast."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Backtest:
    """How some models did at earlier origins, and their forecast from the last day.

    Attributes
    ----------
    scores : BacktestScores
        The errors and the coverage, by model, step, series and origin.
    final : Forecast
        Every model's forecast from the last day, with its intervals.
    fitted : mapping of str to forecaster
        Each member, as it was fitted for that forecast.
    past : TrainingWindow
        The days that they were fitted to.
    fallbacks : mapping of str to int
        For each member that ever gave no finite forecast, how often the last value stood in.
    config : BacktestConfig
        The settings.
    """

    config: BacktestConfig
    scores: BacktestScores
    past: TrainingWindow
    fitted: Mapping[str, AnyForecaster]
    final: Forecast
    fallbacks: Mapping[str, int]

    @property
    def models(self) -> list[str]:
        """The names along the first axis of the scores. The last gives the forecast."""
        return self.config.names

    @property
    def weights(self) -> dict[str, float]:
        """Each member's weight in the forecast."""
        return dict(zip(self.config.members, self.final.weights.tolist(), strict=True))

    def __repr__(self) -> str:
        origins = counted(len(self.scores.days), "origin")
        return f"<{type(self).__name__} at {origins}: {', '.join(self.models)}>"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PriceBacktest(Backtest):
    """A `Backtest` of prices, with a forecast for each stock's own next trading days.

    Attributes
    ----------
    forecasts : list of CalendarGroup
        The forecasts and intervals, for each set of stocks that share their dates, largest first.
    left_out : mapping of str to str
        The reason for each stock that has no forecast.
    field : str
        What was forecast.
    cleaned : Cleaned
        The prices on their commonest calendar, where the backtest ran.
    scores, final, fitted, past, fallbacks, config
        As for `Backtest`.
    """

    forecasts: list[CalendarGroup]
    left_out: Mapping[str, str]
    field: str
    cleaned: Cleaned

    @property
    def tickers(self) -> list[str]:
        """The stocks along the series' axis of the scores."""
        return self.cleaned.source.tickers

    @property
    def dates(self) -> Dates:
        """The dates that `scores.days` and every other day are positions in."""
        return self.cleaned.source.dates


def backtest(
    Y: Any,
    horizon: int = 5,
    *,
    models: Models = None,
    weights: str | Mapping[str, float] = "learned",
    levels: Sequence[float] = (80, 95),
    season: int = 1,
    order: Sequence[int] | None = None,
    history: int | None = None,
    every: int | None = None,
    origins: int | None = None,
    field: str = "close",
    exchange: str | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Backtest:
    """Forecast from an origin every few days, score what followed, and forecast from the last day.

    At an origin the models see only the days up to it, and the combination's weights and the
    intervals come from earlier origins. The last value is always scored, as the baseline.

    Parameters
    ----------
    Y : array-like of series × time, Panel or Cleaned
        An array is taken as it is. Prices are cleaned again at each origin: a `Panel` with the
        defaults of `prices.clean`, and a `Cleaned` with the settings that made it.
    horizon : int, default 5
        The steps to forecast.
    models : str, forecaster, or a list or a dict of them, optional
        Names such as "ets,arima" or "all", or objects with `fit(Y)` and `predict(horizon)`. An
        object is called by its key in a dict, or else by its class. One model alone gives its own
        forecast, and several are combined. By default: drift, ets, arima and linear.
    weights : {"learned", "fixed"} or mapping of str to float, default "learned"
        The combination's weights: from earlier origins, the fixed shares of ets, arima,
        cluster_svr and cluster_linear, or a share for each model.
    levels : sequence of float, default (80, 95)
        The intervals, in percent.
    season : int, default 1
        The steps in a season, for the models that are given by name.
    order : sequence of int, optional
        (p, d, q) or (p, d, q, P, D, Q) for the model "arima". By default they are searched for.
    history : int, optional
        The steps that a model sees. By default 252, or 8 seasons if that is longer.
    every : int, optional
        The steps between origins. By default 5, or fewer in a history under 250 steps.
    origins : int, optional
        How many of the latest origins to score. By default up to 250, and fewer for many series
        or a slow model. A user's own forecaster counts as slow.
    field : {"close", "open", "high", "low", "volume", "amount"}, default "close"
        What to forecast, of prices.
    exchange : str, optional
        Whose holidays the dates of prices skip, such as "NYSE". By default, the one that matches.
    seed : int, default 0
        For the clusters that some models draw on.
    n_jobs : int, optional
        The threads that work on the origins. By default, one for each core.

    Returns
    -------
    Backtest
        For prices, a `PriceBacktest`.

    Warns
    -----
    RuntimeWarning
        If the last value had to stand in for a model that gave no finite forecast.

    References
    ----------
    Tashman (2000). Out-of-sample tests of forecasting accuracy: an analysis and review.
    International Journal of Forecasting 16(4).

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(20, 300))
    >>> tested = backtest(noise, models=["ets"])
    >>> dict(zip(tested.models, tested.scores.by_model["mae"].round(1).tolist()))
    {'last': 1.1, 'ets': 0.8}
    """
    config = BacktestConfig(
        horizon=horizon,
        models=models,
        weights=weights,
        levels=tuple(levels),
        season=season,
        order=order,
        history=history,
        origins=origins,
        seed=seed,
    )
    tested: Backtest
    with workers(n_jobs):
        if isinstance(Y, Panel | Cleaned):
            cleaned = clean(Y) if isinstance(Y, Panel) else Y
            tested = _backtest_prices(cleaned, config, every, field, exchange)
        elif field != "close" or exchange is not None:
            raise InputError("`field` and `exchange` are for prices. Give a Panel, or omit them.")
        else:
            tested = _backtest_series(as_series(Y), config, every)
    for name, times in tested.fallbacks.items():
        warnings.warn(
            f"The model {name} gave no finite forecast for a series {counted(times, 'time')}, so "
            "the last value stood in.",
            RuntimeWarning,
            stacklevel=2,
        )
    return tested


def _backtest_series(values: Floats, config: BacktestConfig, every: int | None) -> Backtest:
    n_series, n_days = values.shape
    config, source = config.spaced(n_days, every), ArraySource(values)
    if (past := source.past(n_days - 1, config.length)) is None:
        raise InputError(f"No series has a value in its last {config.length:,} steps.")
    truth = Observed(np.arange(n_series), np.arange(n_days), values)
    return _run(source, truth, past, config, n_series)


def _backtest_prices(
    whole: Cleaned, config: BacktestConfig, every: int | None, field: str, exchange: str | None
) -> PriceBacktest:
    require_choice("field", field, FIELDS)
    exchange = None if exchange is None else exchange_code(exchange)
    cleaned = on_main_calendar(whole)
    if field not in cleaned.panel.fields:
        has = listed(list(cleaned.panel.fields), most=6)
        raise InputError(f"The prices have no {field}. Choose `field` from: {has}.")
    config = config.spaced(int(cleaned.days[-1]) + 1, every)

    reasons = _unfit_stocks(cleaned, field, config.length)
    if len(reasons) == len(cleaned.panel.tickers):
        causes = listed([f"{ticker} ({why})" for ticker, why in reasons.items()], most=3)
        raise NothingToForecast(f"No stock's {field} can be forecast: {causes}.")
    source = PriceSource(cleaned.source, cleaned.cleaning, field)
    past = training_window(cleaned, field, config.length)
    tested = _run(source, observed_field(cleaned, field), past, config, len(cleaned.source.tickers))

    fitted = tested.fitted if cleaned is whole else None
    groups = forecast_by_calendar(whole, field, exchange, config, tested.final, fitted)
    forecast = {ticker for group in groups for ticker in group.tickers}
    reasons |= _unfit_stocks(whole, field, config.length)
    left_out = {ticker: why for ticker, why in sorted(reasons.items()) if ticker not in forecast}
    return PriceBacktest(
        **vars(tested), forecasts=groups, left_out=left_out, field=field, cleaned=cleaned
    )


def _unfit_stocks(cleaned: Cleaned, field: str, length: int) -> dict[str, str]:
    reasons = unfit_rows(observed_field(cleaned, field, length).values)
    return {cleaned.panel.tickers[row]: why for row, why in sorted(reasons.items())}


def _run(
    source: WindowSource,
    truth: Observed,
    past: TrainingWindow,
    config: BacktestConfig,
    n_series: int,
) -> Backtest:
    """Walk the origins and then forecast from `past`. Only the scores ever see `truth`."""
    origins = Origins.choose(n_series, int(truth.days[-1]) + 1, config)
    _require_room(config, origins, n_series)
    combiner, scores = OnlineCombiner(config), BacktestScores(config, truth, n_series)
    failures = np.zeros(len(config.members), np.int64)
    for made in walk(source, origins.days, config, combiner):
        failures += made.origin.has_failed.sum(axis=1)
        if made.origin.day in origins.scored:
            scores.add(made)
    fitted = fit_members(past, config)
    final = combiner.forecast(from_fitted(past, fitted, config))
    failures += final.origin.has_failed.sum(axis=1)
    fallbacks = {name: int(n) for name, n in zip(config.members, failures, strict=True) if n}
    return Backtest(
        config=config, scores=scores, past=past, fitted=fitted, final=final, fallbacks=fallbacks
    )


def _require_room(config: BacktestConfig, origins: Origins, n_series: int) -> None:
    """An origin's forecasts are held until their last step has passed, and scoring copies them."""
    held = min(config.overlap, len(origins.days)) + 20 * len(config.levels)
    if (needed := 8 * held * len(config.names) * n_series * config.horizon) > _MOST_BYTES:
        raise InputError(
            f"A backtest of {n_series:,} series, {config.horizon} steps ahead, needs about "
            f"{needed / 1e9:,.0f} GB. Choose a shorter horizon, or fewer models or series."
        )

"""A backtest over rolling origins, which ends in the forecast from the last day."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finmine._core.arrays import Dates, Floats
from finmine._core.errors import InputError, require_choice
from finmine._core.parallel import workers
from finmine._core.words import counted, listed
from finmine._settings.forecasting import KINDS
from finmine.forecast._backtest.config import BacktestConfig, Models
from finmine.forecast._backtest.prices.calendars import on_main_calendar
from finmine.forecast._backtest.prices.run import backtest_stocks, backtest_walks, reasons_left_out
from finmine.forecast._backtest.prices.source import FIELDS, PRICE_FIELDS, observed_field
from finmine.forecast._backtest.scores import BacktestScores
from finmine.forecast._backtest.series.run import backtest_series
from finmine.forecast._backtest.series.source import SeriesSource
from finmine.forecast._backtest.split import split_prices
from finmine.forecast._backtest.trials import CalendarGroup, NothingToForecast, Trials
from finmine.forecast._kinds import SeriesKind, are_prices
from finmine.forecast._models.base import as_series
from finmine.forecast._seasons import DateSpacing
from finmine.prices import Cleaned, Panel, clean, exchange_code


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """How some models did at earlier origins, and their forecast from the last day.

    Prices and other series are tested apart. `scores`, `models`, `weights`, `fallbacks` and
    `config` are those of the first part, and the rest are of all the series.

    Attributes
    ----------
    parts : list of Trials
        One for each of the two that the input holds, the one with more series first.
    scores : BacktestScores
        The errors and the coverage, by model, step, series and origin.
    models : list of str
        The names along the first axis of the scores. The last gives the forecast.
    weights : dict of str to float
        Each member's weight in the forecast, as a mean over the series.
    fallbacks : mapping of str to int
        For each member that ever gave no finite forecast, how often the last value stood in.
    config : BacktestConfig
        The settings.
    forecasts : list of CalendarGroup
        The forecasts and intervals, for each set of series that share their dates.
    kinds : dict of str to SeriesKind
        What each series is like. Those of an array are named by their row, from 0.
    left_out : dict of str to str
        The reason for each series that has no forecast.
    """

    parts: list[Trials]

    @property
    def scores(self) -> BacktestScores:
        return self.parts[0].scores

    @property
    def models(self) -> list[str]:
        return self.parts[0].models

    @property
    def weights(self) -> dict[str, float]:
        return self.parts[0].weights

    @property
    def fallbacks(self) -> Mapping[str, int]:
        return self.parts[0].fallbacks

    @property
    def config(self) -> BacktestConfig:
        return self.parts[0].config

    @property
    def forecasts(self) -> list[CalendarGroup]:
        return [group for part in self.parts for group in part.forecasts]

    @property
    def kinds(self) -> dict[str, SeriesKind]:
        return {name: kind for part in self.parts for name, kind in part.kinds.items()}

    @property
    def left_out(self) -> dict[str, str]:
        return {name: why for part in self.parts for name, why in part.left_out.items()}

    def __repr__(self) -> str:
        return f"<Backtest at {counted(len(self.scores.days), 'origin')}: {', '.join(self.models)}>"


def backtest(
    Y: Any,
    horizon: int = 5,
    *,
    models: Models = None,
    weights: str | Mapping[str, float] = "learned",
    levels: Sequence[float] = (80, 95),
    season: int | None = None,
    kind: str = "auto",
    order: Sequence[int] | None = None,
    history: int | None = None,
    every: int | None = None,
    origins: int | None = None,
    field: str = "close",
    exchange: str | None = None,
    events: Mapping[str, Any] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Backtest:
    """Forecast from an origin every few days, score what followed, and forecast from the last day.

    At an origin the models see only the days up to it, and the combination's weights and the
    intervals come from earlier origins. The last value is always scored, as the baseline. Series
    that behave like traded prices are tested apart from the others.

    Parameters
    ----------
    Y : array-like of series × time, Panel or Cleaned
        An array is taken as it is. The prices in a `Panel` are cleaned with the defaults of
        `prices.clean`. A `Cleaned` holds only prices, and brings its own settings.
    horizon : int, default 5
        The steps to forecast.
    models : str, forecaster, or a list or a dict of them, optional
        Names such as "ets,arima" or "all", or objects with `fit(Y)` and `predict(horizon)`. An
        object is called by its key in a dict, or else by its class. One model alone gives its own
        forecast, and several are combined. By default, those that suit each series.
    weights : {"learned", "fixed"} or mapping of str to float, default "learned"
        The combination's weights: from earlier origins, the fixed shares of ets, arima,
        cluster_svr and cluster_linear, or a share for each model.
    levels : sequence of float, default (80, 95)
        The intervals, in percent.
    season : int, optional
        The steps in a season, or 1 for none, for the models that are given by name. By default
        each series is tested for those that its dates allow, or else for the common ones.
    kind : {"auto", "price", "series"}, default "auto"
        Whether all the series are traded prices, or none is. By default each is judged.
    order : sequence of int, optional
        (p, d, q) or (p, d, q, P, D, Q) for the model "arima". By default they are searched for.
    history : int, optional
        The steps that a model sees. By default 252, or 8 seasons if that is longer.
    every : int, optional
        The steps between origins. By default 5 or half a horizon, and fewer in a short history.
    origins : int, optional
        How many of the latest origins to score. By default up to 250 for prices and 60 for others,
        and fewer for many series or a slow model. A user's own counts as slow.
    field : {"close", "open", "high", "low", "volume", "amount"}, default "close"
        What to forecast, of prices.
    exchange : str, optional
        Whose holidays the dates of prices skip, such as "NYSE". By default, the one that matches.
    events : mapping of str to array-like of dates, optional
        Each stock's earnings days, past and to come. A range that spans one is wider.
    seed : int, default 0
        For the clusters that some models draw on.
    n_jobs : int, optional
        The threads that work on the origins. By default, one for each core.

    Returns
    -------
    Backtest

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
        every=every,
        origins=origins,
        seed=seed,
    )
    require_choice("kind", kind, KINDS)
    require_choice("field", field, FIELDS)
    exchange = None if exchange is None else exchange_code(exchange)
    days = {name: np.asarray(own, "datetime64[D]") for name, own in (events or {}).items()}
    with workers(n_jobs):
        if isinstance(Y, Panel):
            parts = _of_panel(Y, config, kind, field, exchange, days)
        elif isinstance(Y, Cleaned):
            parts = [_of_stocks(Y, config, field, exchange, days)]
        elif field != "close" or exchange is not None or events is not None:
            raise InputError(
                "`field`, `exchange` and `events` are for prices. Give a Panel, or omit them."
            )
        else:
            values = as_series(Y)
            parts = backtest_undated(values, list(map(str, range(len(values)))), config, kind)
    for part in parts:
        for name, times in part.fallbacks.items():
            warnings.warn(
                f"The model {name} gave no finite forecast for a series {counted(times, 'time')}, "
                "so the last value stood in.",
                RuntimeWarning,
                stacklevel=2,
            )
    return Backtest(sorted(parts, key=lambda part: -len(part.kinds)))


def _of_panel(
    panel: Panel,
    config: BacktestConfig,
    kind: str,
    field: str,
    exchange: str | None,
    events: Mapping[str, Dates],
) -> list[Trials]:
    stocks, others = (panel, None) if field != "close" else split_prices(panel, kind, config.season)
    parts = [] if stocks is None else [_of_stocks(clean(stocks), config, field, exchange, events)]
    if others is not None:
        is_dated = np.isfinite(others.close).sum(axis=1) > 1
        if not is_dated.any():
            raise NothingToForecast("No series has two values, so its next dates are unknown.")
        values = np.where(is_dated[:, None], others.close, np.nan)
        tested = backtest_series(
            SeriesSource.of_dated(values, others.dates), others.tickers, config, exchange
        )
        left_out = dict.fromkeys(tested.left_out, "it has under two values")
        left_out |= {name: why.rstrip(".") for name, why in others.excluded.items()}
        parts.append(replace(tested, left_out=left_out))
    return parts


def _of_stocks(
    cleaned: Cleaned,
    config: BacktestConfig,
    field: str,
    exchange: str | None,
    events: Mapping[str, Dates],
) -> Trials:
    if field not in cleaned.panel.fields:
        has = listed(list(cleaned.panel.fields), most=6)
        raise InputError(f"The prices have no {field}. Choose `field` from: {has}.")
    if field in PRICE_FIELDS:
        return backtest_stocks(cleaned, config, field, exchange, events)
    cleaned = on_main_calendar(cleaned)
    reasons, panel = reasons_left_out(cleaned, field, config.length), cleaned.panel
    values = observed_field(cleaned, field).values
    values[np.isin(panel.tickers, list(reasons))] = np.nan
    source = SeriesSource.of_calendar(values, panel.dates)
    tested = backtest_series(source, panel.tickers, config, exchange)
    return replace(tested, left_out=reasons, field=field, cleaned=cleaned)


def backtest_undated(
    values: Floats, names: list[str], config: BacktestConfig, kind: str
) -> list[Trials]:
    """Test the prices among series × time that end together, and then the others."""
    is_price, parts = np.full(len(values), kind == "price"), []
    if kind == "auto":
        is_price = are_prices(values, [DateSpacing()] * len(values), config.season)
    is_empty = np.isnan(values).all(axis=1)
    is_price[is_empty] = is_price[~is_empty].any()
    if is_price.any():
        own = [names[row] for row in np.flatnonzero(is_price)]
        parts.append(backtest_walks(values[is_price], own, config))
    if not is_price.all():
        own = [names[row] for row in np.flatnonzero(~is_price)]
        source = SeriesSource(values[~is_price], [DateSpacing()] * len(own))
        parts.append(backtest_series(source, own, config))
    return parts

"""A backtest over rolling origins, which ends in the forecast from the last day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finmine._core.errors import InputError
from finmine.forecast._backtest.config import BacktestConfig
from finmine.forecast._backtest.data import Observed, Plain, Source, TrainingWindow
from finmine.forecast._backtest.scores import Scores
from finmine.forecast._backtest.walk import (
    Forecast,
    OnlineCombiner,
    Origins,
    fit_members,
    from_fitted,
    spacing,
    walk,
)
from finmine.forecast._models.base import Forecaster, as_series

_MOST_BYTES = 4e9


@dataclass(frozen=True, eq=False)
class Backtest:
    """The `scores` of the earlier origins, and the `final` forecast with its `fitted` members."""

    plan: BacktestConfig
    scores: Scores
    past: TrainingWindow
    fitted: Mapping[str, Forecaster]
    final: Forecast

    @property
    def models(self) -> list[str]:
        """The names along the first axis of the scores and forecasts."""
        return self.plan.names

    def extend(
        self, past: TrainingWindow, fitted: Mapping[str, Forecaster], horizon: int
    ) -> Forecast:
        """The last model's forecast from any past, with the weights and quantiles learned here.

        Beyond the horizon that was tested, the intervals widen as a random walk's do.
        """
        origin = from_fitted(past, fitted, replace(self.plan, horizon=horizon))
        steps, weights = np.arange(1, horizon + 1), self.final.weights
        tested = np.minimum(steps, self.plan.horizon)
        quantiles = self.final.quantiles[:, -1:, tested - 1] * np.sqrt(steps / tested)
        return Forecast(origin, origin.combined(weights)[None], weights, quantiles)


def backtest(
    Y: Any,
    horizon: int = 5,
    *,
    models: str | Sequence[str] | None = None,
    weights: str | Mapping[str, float] = "learned",
    levels: Sequence[float] = (80, 95),
    season: int = 1,
    order: Sequence[int] | None = None,
    history: int | None = None,
    every: int | None = None,
    origins: int | None = None,
    seed: int = 0,
) -> Backtest:
    """Forecast series × time from an origin on `every` few days, and score what followed.

    At each origin the `models` see the last `history` days, and the weights and quantiles come
    from earlier origins. Only the latest `origins` are scored. `order` fixes ARIMA's (p, d, q) or
    (p, d, q, P, D, Q). `weights` are `learned`, `fixed`, or a share for each model.

    >>> noise = np.random.default_rng(0).normal(size=(20, 300))
    >>> found = backtest(noise, models=["ets"])
    >>> dict(zip(found.models, found.scores.by_model["mae"].round(1).tolist()))
    {'last': 1.1, 'ets': 0.8}
    """
    values = as_series(Y)
    every = spacing(values.shape[1]) if every is None else every
    plan = BacktestConfig(
        horizon, models, weights, tuple(levels), season, order, history, every, seed
    )
    source = Plain(values)
    if (past := source.past(values.shape[1] - 1, plan.length)) is None:
        raise InputError(f"No series has a value in its last {plan.length:,} steps.")
    truth = Observed(np.arange(len(values)), np.arange(values.shape[1]), values)
    days = Origins.choose(len(values), values.shape[1], plan, origins)
    return run(source, truth, past, plan, days, len(values))


def run(
    source: Source,
    truth: Observed,
    past: TrainingWindow,
    plan: BacktestConfig,
    origins: Origins,
    n_series: int,
) -> Backtest:
    """Walk the origins and then forecast from `past`. Only the scores ever see `truth`."""
    _require_room(plan, origins, n_series)
    learner, scores = OnlineCombiner(plan), Scores(plan, truth, n_series)
    for made in walk(source, origins.days, plan, learner):
        if made.origin.day in origins.scored:
            scores.add(made)
    fitted = fit_members(past, plan)
    return Backtest(plan, scores, past, fitted, learner.forecast(from_fitted(past, fitted, plan)))


def _require_room(plan: BacktestConfig, origins: Origins, n_series: int) -> None:
    """An origin's forecasts are held until their last step has passed, and scoring copies them."""
    held = min(plan.overlap, len(origins.days)) + 20 * len(plan.levels)
    if (needed := 8 * held * len(plan.names) * n_series * plan.horizon) > _MOST_BYTES:
        raise InputError(
            f"A backtest of {n_series:,} series, {plan.horizon} steps ahead, needs about "
            f"{needed / 1e9:,.0f} GB. Choose a shorter horizon, or fewer models or series."
        )

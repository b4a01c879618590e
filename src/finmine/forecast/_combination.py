"""The default forecaster: several models, weighted by how they did, with calibrated intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_count
from finmine.forecast._backtest.run import backtest
from finmine.forecast._backtest.walk import Forecast
from finmine.forecast._models.base import Estimator, as_series


@dataclass(eq=False)
class Combination(Estimator):
    """A weighted mean of `models`, with intervals at `levels`. `backtest` explains the settings.

    Fitting runs a backtest up to `horizon` steps, which is kept as `backtest_`. It gives
    `weights_`, and the quantiles of the intervals. Past that horizon these widen as a random
    walk's do. With one model named, the forecast is that model's own.

    >>> noise = 10 + np.random.default_rng(0).normal(size=(20, 300))
    >>> model = Combination().fit(noise)
    >>> model.weights_["last"] < 0.1, model.predict(3).shape
    (True, (20, 3))
    >>> [round(end.mean()) for end in model.predict_interval(3, 95)]
    [8, 12]
    """

    models: str | Sequence[str] | None = None
    weights: str | Mapping[str, float] = "learned"
    season: int = 1
    horizon: int = 10
    levels: Sequence[float] = (80, 95)
    history: int | None = None
    seed: int = 0

    def fit(self, Y: Any, y: None = None) -> Self:
        """Backtest on series × time, and fit the members to its last days."""
        values = as_series(Y)
        self.backtest_ = found = backtest(values, **self.get_params())
        self.weights_ = dict(zip(found.plan.members, found.final.weights.tolist(), strict=True))
        self._n_series, self.n_features_in_ = values.shape
        empty = np.setdiff1d(np.arange(len(values)), found.past.record.rows)
        self.skipped_ = dict.fromkeys(empty.tolist(), "It has no recent value.")
        return self

    def _predict(self, horizon: int) -> Floats:
        return self._placed(self._forecast(horizon).points[0])

    def predict_interval(self, horizon: int, level: float = 80) -> tuple[Floats, Floats]:
        """The low and the high ends at one of the `levels`, each series × horizon."""
        low, high = self._forecast(horizon).bounds()
        if level not in (levels := self.backtest_.plan.levels):
            raise InputError(f"The level {level} was not fitted. Add it to levels, and fit again.")
        return self._placed(low[levels.index(level), 0]), self._placed(high[levels.index(level), 0])

    def _forecast(self, horizon: int) -> Forecast:
        self._require_fitted()
        require_count("horizon", horizon, most=500)
        found = self.backtest_
        return found.extend(found.past, found.fitted, horizon)

    def _placed(self, values: Floats) -> Floats:
        placed = np.full((self._n_series, values.shape[1]), np.nan)
        placed[self.backtest_.past.record.rows] = values
        return placed

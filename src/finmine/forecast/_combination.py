"""The default forecaster: several models, weighted by how they did, with calibrated intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_count
from finmine.forecast._backtest.config import Models
from finmine.forecast._backtest.run import backtest
from finmine.forecast._backtest.walk import Forecast, from_fitted
from finmine.forecast._models.base import BaseForecaster, as_series


@dataclass(eq=False)
class Combination(BaseForecaster):
    """A weighted mean of several forecasters, with calibrated intervals.

    Fitting runs a `backtest`, which gives the weights and the quantiles of the intervals.

    Parameters
    ----------
    models : str, forecaster, or a list or a dict of them, optional
        The members, as for `backtest`. With one alone, the forecast is that model's own.
        By default: drift, ets, arima and linear, beside the last value.
    weights : {"learned", "fixed"} or mapping of str to float, default "learned"
        From earlier origins, the fixed shares that `backtest` names, or a share for each model.
    season : int, default 1
        The steps in a season, for the models that are given by name.
    horizon : int, default 10
        The steps that are backtested. Beyond them, the intervals widen as a random walk's do.
    levels : sequence of float, default (80, 95)
        The intervals that `predict_interval` can give, in percent.
    history : int, optional
        The steps that a model sees. By default 252, or 8 seasons if that is longer.
    seed : int, default 0
        For the clusters that some models draw on.
    n_jobs : int, optional
        The threads that work on the origins. By default, one for each core.

    Attributes
    ----------
    weights_ : dict of str to float
        Each member's weight.
    backtest_ : Backtest
        How the members and their combination did.
    skipped_ : dict of int to str
        The rows that are forecast as NaN, each with its reason.
    n_features_in_ : int
        The steps of time that were fitted.

    References
    ----------
    Bates and Granger (1969). The combination of forecasts. Operational Research Quarterly 20(4).

    Examples
    --------
    >>> noise = 10 + np.random.default_rng(0).normal(size=(20, 300))
    >>> model = Combination().fit(noise)
    >>> model.weights_["last"] < 0.1, model.predict(3).shape
    (True, (20, 3))
    >>> [round(end.mean()) for end in model.predict_interval(3, 95)]
    [8, 12]
    """

    models: Models = None
    weights: str | Mapping[str, float] = "learned"
    season: int = 1
    horizon: int = 10
    levels: Sequence[float] = (80, 95)
    history: int | None = None
    seed: int = 0

    def fit(self, Y: Any, y: None = None) -> Self:
        """Backtest the members, and fit them to the last days.

        Parameters
        ----------
        Y : array-like, series × time
            NaN or a mask marks a gap, and rows of unequal length end together. In a frame whose
            rows are dated, the columns are the series.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        values = as_series(Y)
        self.backtest_ = backtest(values, **self.get_params())
        self.weights_ = self.backtest_.weights
        self._n_series, self.n_features_in_ = values.shape
        empty = np.setdiff1d(np.arange(len(values)), self.backtest_.past.observed.rows)
        self.skipped_ = dict.fromkeys(empty.tolist(), "It has no recent value.")
        return self

    def _predict(self, horizon: int) -> Floats:
        return self._placed(self._forecast(horizon).points[0])

    def predict_interval(self, horizon: int, level: float = 80) -> tuple[Floats, Floats]:
        """The range that each of the next values should fall in.

        Parameters
        ----------
        horizon : int
            The steps to forecast.
        level : float, default 80
            The share of the values that it should hold, in percent: one of the `levels`.

        Returns
        -------
        low, high : ndarray, series × horizon
        """
        low, high = self._forecast(horizon).bounds()
        if level not in (levels := self.backtest_.config.levels):
            raise InputError(
                f"The level {level} was not fitted. Add it to `levels`, and fit again."
            )
        return self._placed(low[levels.index(level), 0]), self._placed(high[levels.index(level), 0])

    def _forecast(self, horizon: int) -> Forecast:
        self._require_fitted()
        require_count("horizon", horizon, most=500)
        tested = self.backtest_
        config = replace(tested.config, horizon=horizon)
        return tested.final.applied_to(from_fitted(tested.past, tested.fitted, config))

    def _placed(self, values: Floats) -> Floats:
        placed = np.full((self._n_series, values.shape[1]), np.nan)
        placed[self.backtest_.past.observed.rows] = values
        return placed

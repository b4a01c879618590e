"""The default forecaster: several models, weighted by how they did, with calibrated intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine.forecast._backtest.config import Models, require_levels
from finmine.forecast._backtest.run import backtest
from finmine.forecast._models.base import BaseForecaster, as_series


@dataclass(eq=False)
class Combination(BaseForecaster):
    """A weighted mean of several forecasters, with calibrated intervals.

    Fitting runs a `backtest`, which judges each series and gives the weights and the intervals.

    Parameters
    ----------
    models : str, forecaster, or a list or a dict of them, optional
        The members, as for `backtest`. With one alone, the forecast is that model's own.
        By default, those that suit each series.
    weights : {"learned", "fixed"} or mapping of str to float, default "learned"
        From earlier origins, the fixed shares that `backtest` names, or a share for each model.
    season : int, optional
        The steps in a season, or 1 for none. By default each series is tested for the common ones.
    horizon : int, default 10
        The steps that are backtested. Beyond them, the intervals widen as the history did.
    levels : sequence of float, default (80, 95)
        The intervals that the backtest scores, in percent.
    history : int, optional
        The steps that a model sees. By default 252, or 8 seasons if that is longer.
    seed : int, default 0
        For the clusters that some models draw on.
    kind : {"auto", "price", "series"}, default "auto"
        Whether all the series are traded prices, or none is. By default each is judged.
    n_jobs : int, optional
        The threads that work on the origins. By default, one for each core.

    Attributes
    ----------
    weights_ : dict of str to float
        Each member's weight, as a mean over the series.
    kinds_ : list of SeriesKind
        What each series is like, or None for one that is skipped.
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
    season: int | None = None
    horizon: int = 10
    levels: Sequence[float] = (80, 95)
    history: int | None = None
    seed: int = 0
    kind: str = "auto"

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
        self.backtest_ = tested = backtest(values, **self.get_params())
        self.weights_: dict[str, float] = {}
        kinds = tested.kinds
        for part in tested.parts:
            for name, weight in part.weights.items():
                share = weight * (len(part.kinds) / len(kinds))
                self.weights_[name] = self.weights_.get(name, 0.0) + share
        self.kinds_ = [kinds.get(str(row)) for row in range(len(values))]
        self.skipped_ = dict.fromkeys(sorted(map(int, tested.left_out)), "It has no recent value.")
        self.n_features_in_ = values.shape[1]
        return self

    def _predict(self, horizon: int) -> Floats:
        return self._forecast(horizon, self.levels[0])[0]

    def _interval(self, horizon: int, level: float) -> tuple[Floats, Floats]:
        _, low, high = self._forecast(horizon, level)
        return low, high

    def _forecast(self, horizon: int, level: float) -> Floats:
        """The points, the low ends and the high ends: 3 × series × horizon."""
        require_count("horizon", horizon, most=500)
        require_levels([level])
        placed = np.full((3, len(self.kinds_), horizon), np.nan)
        for part in self.backtest_.parts:
            made = part.outlook.forecast(horizon, [level])
            rows = [int(part.tickers[row]) for row in made.origin.recent.rows]
            placed[:, rows] = made.points[-1], made.low[0, -1], made.high[0, -1]
        return placed

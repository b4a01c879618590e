"""Forecasts from what followed past windows of the same shape."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine.forecast._models.base import BlockFit, PeerForecaster


@dataclass(eq=False)
class NearestWindows(PeerForecaster):
    """The mean of what followed the past windows that are most like the latest one.

    Windows are compared after z-normalising, and what followed each is scaled to the latest. They
    come from the series itself, or from its whole group if `fit` is given `groups`. A horizon of
    over half the history is reached in stretches, each going on from the one before.

    Parameters
    ----------
    window : int, default 20
        The values in a window.
    k : int, default 10
        How many of the nearest windows to average.
    n_jobs : int, optional
        The threads that fit the series. By default, one for each core.

    Attributes
    ----------
    models_ : list of str
        The name of each series' model. It is "Last value" for a constant or too short one.
    skipped_ : dict of int to str
        The rows that are forecast as NaN, each with its reason.
    n_features_in_ : int
        The steps of time that were fitted.

    Examples
    --------
    >>> NearestWindows(window=4, k=2).fit([np.tile([1, 2, 6], 9)]).predict(3).round(3).tolist()
    [[1.0, 2.0, 6.0]]
    """

    window: int = 20
    k: int = 10

    def _check_settings(self) -> None:
        require_count("window", self.window, 2, 10_000)
        require_count("k", self.k, most=10_000)

    def _fewest_values(self) -> int:
        return self.window + 2

    def _fit(self, series: Floats, is_group: bool) -> BlockFit:
        return _Windows(series, self.window, self.k, is_group)


@dataclass(frozen=True, eq=False)
class _Windows:
    """The search waits for the horizon, since a neighbour must have that many values after it."""

    series: Floats
    window: int
    k: int
    is_group: bool

    def forecast(self, horizon: int) -> Floats:
        pools = self.series[None] if self.is_group else self.series[:, None]
        return np.vstack([self._from_pool(pool, horizon) for pool in pools])

    def names(self) -> list[str]:
        return ["Nearest windows"] * len(self.series)

    def _from_pool(self, pool: Floats, horizon: int) -> Floats:
        width = self.window
        stretch = min(horizon, (pool.shape[1] - width) // 2)  # more would leave too few windows
        past = sliding_window_view(pool, width + stretch, axis=1).reshape(-1, width + stretch)
        past = past[np.ptp(past[:, :width], axis=1) > 0]
        if not len(past):
            return np.full((len(pool), horizon), np.nan)
        spread = past[:, :width].std(axis=1, keepdims=True)
        shapes = (past[:, :width] - past[:, :width].mean(axis=1, keepdims=True)) / spread
        sequels = (past[:, width:] - past[:, width - 1 : width]) / spread
        k = min(self.k, len(past))
        paths = np.hstack([pool[:, -width:], np.empty((len(pool), horizon + stretch))])
        for path in paths:
            for end in range(width, width + horizon, stretch):
                latest = path[end - width : end]
                nearest = np.argpartition(shapes @ (latest.mean() - latest), k - 1)[:k]
                sequel = sequels[nearest].mean(axis=0)
                path[end : end + stretch] = latest[-1] + latest.std() * sequel
        return paths[:, width : width + horizon]

"""Forecasts from what followed past windows of the same shape."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine.forecast._models.base import Fit, PeerForecaster


@dataclass(eq=False)
class NearestWindows(PeerForecaster):
    """The mean of what followed the `k` past windows that are most like the last `window` values.

    Windows are compared after z-normalising, and what followed each is scaled to the latest one.
    They come from the series itself, or from its whole group.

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

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        return _Windows(series, self.window, self.k, is_group)


@dataclass(frozen=True, eq=False)
class _Windows:
    """The search waits for the horizon, since a neighbour must have that many values after it."""

    series: Floats
    window: int
    k: int
    is_group: bool

    def forecast(self, horizon: int) -> Floats:
        if self.series.shape[1] < self.window + horizon:
            return np.full((len(self.series), horizon), np.nan)
        pools = self.series[None] if self.is_group else self.series[:, None]
        return np.vstack([self._from_pool(pool, horizon) for pool in pools])

    def names(self) -> list[str]:
        return ["Nearest windows"] * len(self.series)

    def _from_pool(self, pool: Floats, horizon: int) -> Floats:
        width = self.window
        past = sliding_window_view(pool, width + horizon, axis=1).reshape(-1, width + horizon)
        past = past[np.ptp(past[:, :width], axis=1) > 0]
        spread = past[:, :width].std(axis=1, keepdims=True)
        shapes = (past[:, :width] - past[:, :width].mean(axis=1, keepdims=True)) / spread
        sequels = (past[:, width:] - past[:, width - 1 : width]) / spread
        forecast = np.repeat(pool[:, -1:], horizon, axis=1)
        if k := min(self.k, len(past)):
            for row, latest in enumerate(pool[:, -width:]):
                nearest = np.argpartition(shapes @ (latest.mean() - latest), k - 1)[:k]
                forecast[row] += latest.std() * sequels[nearest].mean(axis=0)
        return forecast

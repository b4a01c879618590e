"""The Theta method, which won the M3 competition."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine._core.kernel import kernel
from finmine.forecast._diagnostics import acf
from finmine.forecast._models.base import BlockFit, Forecaster
from finmine.forecast._models.seasonal import SeasonalIndices

_ALPHAS = np.linspace(0.1, 1, 19)
_Z_90 = 1.645
_NEGLIGIBLE = 1e-30  # far above the subnormal numbers, which are slow


@dataclass(eq=False)
class Theta(Forecaster):
    """The Theta method: single smoothing, with half of the slope of the least-squares line.

    A season is taken out first if the autocorrelation at its lag is significant at 90%. It is
    divided out of a positive series, and subtracted from any other.

    Parameters
    ----------
    season : int, default 1
        The steps in a season, or 1 for none. A series with under two seasons gets none.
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

    References
    ----------
    Assimakopoulos and Nikolopoulos (2000). The theta model: a decomposition approach to
    forecasting. International Journal of Forecasting 16(4).

    Hyndman and Billah (2003). Unmasking the Theta method. International Journal of Forecasting
    19(2).

    Examples
    --------
    >>> Theta().fit([[10, 20, 30, 40]]).predict(2).round(1).tolist()
    [[45.0, 50.0]]
    """

    season: int = 1

    _is_quick = True

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)

    def _fewest_values(self) -> int:
        return 3

    def _fit(self, series: Floats, is_group: bool) -> BlockFit:
        n = series.shape[1]
        size = np.abs(series).mean(axis=1, keepdims=True)
        is_seasonal = np.zeros(len(series), bool)
        if self.season > 1 and n >= 2 * self.season:
            rho = acf(series / size, self.season)
            error = np.sqrt((1 + 2 * (rho[:, :-1] ** 2).sum(axis=1)) / n)  # Bartlett's
            is_seasonal = np.abs(rho[:, -1]) > _Z_90 * error
        indices = SeasonalIndices.of(series, self.season, is_seasonal)
        adjusted = indices.removed(series) / size
        time = np.arange(n) - (n - 1) / 2
        half_slope = np.vecdot(adjusted, time) / (time @ time) / 2
        alpha, level = np.full((2, len(series)), np.nan)
        _single_smoothing(adjusted, alpha, level)
        lag = (1 - (1 - alpha) ** n) / alpha  # the steps by which smoothing trails a line
        first = level + half_slope * lag
        return _ThetaFit(first[:, None] * size, half_slope[:, None] * size, indices, n)


@dataclass(frozen=True, eq=False)
class _ThetaFit:
    first: Floats
    slope: Floats
    indices: SeasonalIndices
    length: int

    def forecast(self, horizon: int) -> Floats:
        return self.indices.restored(self.first + self.slope * np.arange(horizon), self.length)

    def names(self) -> list[str]:
        return ["Theta"] * len(self.first)


@kernel
def _single_smoothing(series: Floats, alphas: Floats, levels: Floats) -> None:
    """Write each series' constant of least squares, and its last level.

    The errors are linear in the first level, so one pass from zero also finds the best of those.
    """
    for row in range(len(series)):
        least = np.inf
        for alpha in _ALPHAS:
            level, trace = 0.0, 1.0  # the trace is the first level's share in the level
            squares = products = traces = 0.0
            for value in series[row]:
                error = value - level
                squares += error * error
                products += error * trace
                traces += trace * trace
                level += alpha * error
                trace = trace * (1 - alpha) if trace > _NEGLIGIBLE else 0.0
            first = products / traces
            if squares - first * products < least:
                least = squares - first * products
                alphas[row], levels[row] = alpha, level + first * trace

"""Diagnostics of a series: autocorrelation, stationarity, trend and season."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine._series import as_floats

KPSS_LIMIT = 0.463  # the 5% point, from Kwiatkowski, Phillips, Schmidt and Shin (1992)


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Three parts that add up to a series.

    Attributes
    ----------
    trend, season, residual : ndarray
        Each has the shape of the series. Trend and residual are NaN near either end.
    """

    trend: Floats
    season: Floats
    residual: Floats

    @property
    def seasonal_strength(self) -> Floats:
        """The season's share of the variance about the trend, from 0 to 1."""
        inside = ~np.isnan(np.atleast_2d(self.trend)[0])
        residual, season = self.residual[..., inside], self.season[..., inside]
        return np.fmax(1 - residual.var(axis=-1) / (residual + season).var(axis=-1), 0)


def acf(series: ArrayLike, lags: int) -> Floats:
    """The autocorrelations at lags 1 to `lags`.

    Parameters
    ----------
    series : array-like
        One series, or series × time.
    lags : int
        The longest lag.

    Returns
    -------
    ndarray
        A value for each lag, along the last axis. NaN for a series with a gap.

    Examples
    --------
    >>> acf(np.array([1.0, -1, 1, -1]), 2).tolist()
    [-0.75, 0.5]
    """
    series = as_floats(series, "`series`")
    require_count("lags", lags, 0, series.shape[-1])
    sums = _lagged_products(series - series.mean(axis=-1, keepdims=True), lags)
    return sums[..., 1:] / sums[..., :1]


def pacf(series: ArrayLike, lags: int) -> Floats:
    """The partial autocorrelations of one series at lags 1 to `lags`, by Durbin and Levinson.

    Parameters
    ----------
    series : array-like
        One series.
    lags : int
        The longest lag.

    Returns
    -------
    ndarray
        A value for each lag. NaN for a series with a gap.

    References
    ----------
    Durbin (1960). The fitting of time-series models. Review of the International Statistical
    Institute 28(3), 233-244.

    Examples
    --------
    >>> pacf(np.array([1.0, -1, 1, -1]), 2).round(2).tolist()
    [-0.75, -0.14]
    """
    rho, ar, partial = acf(series, lags), np.empty(0), np.empty(lags)
    for lag in range(lags):
        partial[lag] = (rho[lag] - ar @ rho[:lag][::-1]) / (1 - ar @ rho[:lag])
        ar = np.append(ar - partial[lag] * ar[::-1], partial[lag])
    return partial


def kpss(series: ArrayLike) -> Floats:
    """The KPSS statistic. Above 0.463, a series is not stationary about a level, at 5%.

    Parameters
    ----------
    series : array-like
        One series, or series × time.

    Returns
    -------
    float or ndarray
        The statistic of each series. NaN for one with a gap.

    References
    ----------
    Kwiatkowski, Phillips, Schmidt and Shin (1992). Testing the null hypothesis of stationarity
    against the alternative of a unit root. Journal of Econometrics 54.

    Examples
    --------
    >>> bool(kpss(np.arange(50.0)) > 0.463)
    True
    """
    series = as_floats(series, "`series`")
    n = series.shape[-1]
    lags = int(3 * np.sqrt(n) / 13)
    centred = series - series.mean(axis=-1, keepdims=True)
    bartlett = np.append(1, 2 - 2 * np.arange(1, lags + 1) / (lags + 1))
    walk = centred.cumsum(axis=-1)
    return np.vecdot(walk, walk) / (n * np.vecdot(_lagged_products(centred, lags), bartlett))


def decompose(series: ArrayLike, period: int, cycles: int | None = None) -> Decomposition:
    """Split into a moving average over one `period`, a season and a residual.

    Parameters
    ----------
    series : array-like
        One series, or series × time.
    period : int
        The steps in a season.
    cycles : int, optional
        Let the season follow this many periods on either side of each time. By default it is the
        same throughout.

    Returns
    -------
    Decomposition

    References
    ----------
    Hyndman and Athanasopoulos (2021). Forecasting: Principles and Practice, 3rd edition. OTexts.

    Examples
    --------
    >>> decompose(np.arange(6.0) + [1, -1, 1, -1, 1, -1], 2).season.tolist()
    [1.0, -1.0, 1.0, -1.0, 1.0, -1.0]
    """
    series = as_floats(series, "`series`")
    require_count("period", period)
    n, lead = series.shape[-1], series.shape[:-1]
    trend = _moving_average(series, period)
    by_cycle = np.full((*lead, -(-n // period) * period), np.nan)
    by_cycle[..., :n] = series - trend
    by_cycle = by_cycle.reshape(*lead, -1, period)
    reach = by_cycle.shape[-2] if cycles is None else cycles
    season = _nearby_sums(np.nan_to_num(by_cycle), reach) / _nearby_sums(~np.isnan(by_cycle), reach)
    season = (season - season.mean(axis=-1, keepdims=True)).reshape(*lead, -1)[..., :n]
    return Decomposition(trend, season, series - trend - season)


def _moving_average(series: Floats, width: int) -> Floats:
    """The centred mean of `width` values. An even width takes half of the value at either end."""
    sums = np.concatenate([np.zeros_like(series[..., :1]), series.cumsum(axis=-1)], axis=-1)
    means = (sums[..., width:] - sums[..., :-width]) / width
    if width % 2 == 0:
        means = (means[..., 1:] + means[..., :-1]) / 2
    centred = np.full_like(series, np.nan)
    centred[..., width // 2 : width // 2 + means.shape[-1]] = means
    return centred


def _lagged_products(series: Floats, lags: int) -> Floats:
    n = series.shape[-1]
    sums = [np.vecdot(series[..., lag:], series[..., : n - lag]) for lag in range(lags + 1)]
    return np.stack(sums, axis=-1)


def _nearby_sums(by_cycle: np.ndarray, reach: int) -> Floats:
    cycle = np.arange(by_cycle.shape[-2])
    sums = np.concatenate([np.zeros_like(by_cycle[..., :1, :]), by_cycle], axis=-2).cumsum(axis=-2)
    stop, start = np.minimum(cycle + reach + 1, len(cycle)), np.maximum(cycle - reach, 0)
    return sums[..., stop, :] - sums[..., start, :]

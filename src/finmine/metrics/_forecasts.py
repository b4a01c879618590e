"""Scores of forecasts and of their intervals, and a test between two forecasters."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats


@dataclass(frozen=True)
class LossComparison:
    """The mean loss of a model less that of its baseline, with a two-sided p-value."""

    difference: float
    standard_error: float
    p_value: float


def percentage_error(actual: Floats, forecast: Floats) -> Floats:
    """The absolute error in percent of the actual value; NaN where that is zero.

    >>> percentage_error(np.array([50.0, 0]), np.array([49.0, 1])).tolist()
    [2.0, nan]
    """
    return 100 * np.abs(actual - forecast) / np.where(actual == 0, np.nan, np.abs(actual))


def interval_score(actual: Floats, low: Floats, high: Floats, level: float) -> Floats:
    """Winkler's score of intervals at a `level` in percent: their width, and a price for a miss.

    >>> interval_score(np.array([5.0, 8]), np.array([4.0, 4]), np.array([6.0, 6]), 80).tolist()
    [2.0, 22.0]
    """
    miss = np.maximum(np.maximum(low - actual, actual - high), 0)
    return high - low + 200 / (100 - level) * miss


def standard_error(values: Floats, overlap: int = 0) -> Floats:
    """Of the mean along the first axis, when each value shares days with `overlap` earlier ones.

    It is Newey and West's, over twice that many lags, and never less than if they were unrelated.
    """
    n, centred = len(values), values - values.mean(axis=0)
    variance = related = (centred**2).sum(axis=0)
    for lag in range(1, min(2 * overlap + 1, n)):
        weight = 1 - lag / (2 * overlap + 1)
        related = related + 2 * weight * (centred[lag:] * centred[:-lag]).sum(axis=0)
    return np.sqrt(np.maximum(variance, related) / (n * (n - 1)))


def compare_losses(model: Floats, baseline: Floats, overlap: int = 0) -> LossComparison:
    """Diebold and Mariano's test, on one loss for each origin.

    Each loss is a mean over all series, so stocks that move together are not counted as
    separate evidence. Under three origins give no p-value.

    >>> round(compare_losses(np.array([1.0, 2, 3, 4]), np.array([2.0, 4, 4, 6])).p_value, 3)
    0.014
    """
    from scipy.special import stdtr

    gaps = (model - baseline)[~np.isnan(model - baseline)]
    if len(gaps) < 3:
        return LossComparison(float(gaps.mean()) if len(gaps) else np.nan, np.nan, np.nan)
    mean, error = float(gaps.mean()), float(standard_error(gaps, overlap))
    freedom = max(len(gaps) / (overlap + 1) - 1, 1)
    p_value = 2 * stdtr(freedom, -abs(mean) / error) if error else float(mean == 0)
    return LossComparison(mean, error, float(p_value))

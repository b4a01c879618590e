"""How well probabilities rank and match a yes-or-no outcome, with weights and error bars."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError, require_count
from finmine.metrics._checks import (
    checked_labels,
    checked_probabilities,
    checked_scores,
    checked_weights,
)
from finmine.metrics._decisions import Z_95, two_sided, wilson


@dataclass(frozen=True, eq=False)
class Auc:
    """The area under the ROC curve, with its standard `error`, 95% `interval` and `gini`.

    Attributes
    ----------
    value : float
        The area: 0.5 for chance, and 1 for a perfect ranking.
    influence : ndarray of shape (n_rows,)
        Each row's share in the sampling error, which `delong` pairs with another model's.
    by_fold : tuple of float
        The area in each fold, if there were folds.
    """

    value: float
    influence: Floats
    by_fold: tuple[float, ...] = ()

    @property
    def error(self) -> float:
        """The standard error of DeLong, DeLong and Clarke-Pearson (1988)."""
        return math.sqrt(np.square(self.influence).sum())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        margin = Z_95 * self.error
        return max(self.value - margin, 0.0), min(self.value + margin, 1.0)

    @property
    def gini(self) -> float:
        """The same area, on a scale from 0 for chance to 1."""
        return 2 * self.value - 1


@dataclass(frozen=True, eq=False)
class Roc:
    """The shares of all goods and of all bads that score at least each threshold, highest first.

    The first threshold is infinite, so that the curve starts at zero.
    """

    thresholds: Floats
    goods: Floats
    bads: Floats

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two shares."""
        return float(np.abs(self.bads - self.goods).max())


@dataclass(frozen=True, eq=False, kw_only=True)
class CalibrationBands:
    """Promised against observed bad rates, in bands from the safest.

    Attributes
    ----------
    band : ndarray of shape (n_rows,)
        Each row's band, numbered from 0.
    predicted, observed : ndarray of shape (n_bands,)
        The mean probability of each band, and its bad rate.
    low, high : ndarray of shape (n_bands,)
        Wilson's 95% interval for the bad rate.
    """

    band: Ints
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def auc(
    is_bad: ArrayLike,
    scores: ArrayLike,
    weights: ArrayLike | None = None,
    folds: ArrayLike | None = None,
) -> Auc:
    """The chance that a bad row scores above a good one, with a tie counted as half.

    Parameters
    ----------
    is_bad : array-like of shape (n_rows,)
        1 or True for a bad row, and 0 or False for a good one. Anything else is an error.
    scores : array-like of shape (n_rows,)
        Higher is riskier, so negate the points of a scorecard. None may be missing.
    weights : array-like of shape (n_rows,), optional
        How much each row counts.
    folds : array-like of shape (n_rows,), optional
        The number of each row's fold. The area is then the mean over the folds, since scores from
        different fits need not line up.

    Returns
    -------
    Auc
        The area as `value`, with its standard error and interval.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves", Biometrics 44.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value
    0.75
    """
    bad = checked_labels(is_bad, name="is_bad")
    score, weight = checked_scores(scores, len(bad)), checked_weights(weights, len(bad))
    if folds is None:
        return _auc(bad, score, weight)
    fold = checked_scores(folds, len(bad), "folds")
    parts = [np.flatnonzero(fold == number) for number in np.unique(fold)]
    areas = [_auc(bad[rows], score[rows], weight[rows]) for rows in parts]
    values, influence = [area.value for area in areas], np.empty(len(bad))
    mean, count = float(np.mean(values)), len(parts)
    for rows, area in zip(parts, areas, strict=True):
        # A row that is alone of its class in a fold can differ only from the other folds.
        is_alone = np.bincount(bad[rows])[bad[rows].astype(int)] == 1
        apart = (area.value - mean) * math.sqrt(count / max(count - 1, 1))
        influence[rows] = np.where(is_alone, apart, area.influence)
    return Auc(mean, influence / count, tuple(values))


def auc_error_by_chance(goods: float, bads: float) -> float:
    """The standard error of the area for a score that says nothing (Mann and Whitney 1947)."""
    return math.sqrt((goods + bads + 1) / (12 * goods * bads))


def delong(first: Auc, second: Auc) -> float:
    """The two-sided p-value that two areas, measured on the same rows, are equal.

    Parameters
    ----------
    first, second : Auc
        What `auc` gave for each model, with the rows in the same order.

    Returns
    -------
    float
        The p-value.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves", Biometrics 44.

    Examples
    --------
    >>> area = auc([0, 0, 1, 1], [1, 3, 2, 4])
    >>> delong(area, area)
    1.0
    """
    if len(first.influence) != len(second.influence):
        raise InputError("DeLong's test is paired. Measure both areas on the same rows.")
    difference = Auc(first.value - second.value, first.influence - second.influence)
    return two_sided(difference.value, difference.error)


def roc_curve(is_bad: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Roc:
    """The ROC curve, with a point for each distinct score.

    >>> roc_curve([0, 0, 1, 1], [1, 3, 2, 4]).ks
    0.5
    """
    bad = checked_labels(is_bad, name="is_bad")
    levels, level = np.unique(checked_scores(scores, len(bad)), return_inverse=True)
    shares = _class_shares(bad, level, checked_weights(weights, len(bad)))
    goods, bads = (np.append(0.0, share[::-1].cumsum()) for share in shares)
    return Roc(np.append(np.inf, levels[::-1]), goods, bads)


def brier(is_bad: ArrayLike, probability: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean squared error of the probabilities.

    >>> brier([0, 1], [0.5, 1.0])
    0.125
    """
    bad = checked_labels(is_bad, name="is_bad")
    misses = checked_probabilities(probability, len(bad)) - bad
    return float(np.average(misses**2, weights=checked_weights(weights, len(misses))))


def calibration(
    is_bad: ArrayLike,
    probability: ArrayLike,
    weights: ArrayLike | None = None,
    bands: int = 10,
    *,
    squared_weights: ArrayLike | None = None,
) -> CalibrationBands:
    """Promised against observed bad rates, in bands of about equal weight.

    Parameters
    ----------
    is_bad : array-like of shape (n_rows,)
        1 or True for a bad row, and 0 or False for a good one. Anything else is an error.
    probability : array-like of shape (n_rows,)
        The predicted probability of bad.
    weights : array-like of shape (n_rows,), optional
        How much each row counts.
    bands : int, default=10
        The most bands. Equal probabilities share one, so there may be fewer.
    squared_weights : array-like of shape (n_rows,), optional
        Where a row sums up several loans, the sum of their squared weights, for the intervals.

    Returns
    -------
    CalibrationBands
        Each band's mean probability and bad rate, from the safest.

    Examples
    --------
    >>> calibration([0, 0, 0, 1], [0.1, 0.1, 0.6, 0.6], bands=2).observed.tolist()
    [0.0, 0.5]
    """
    require_count("bands", bands)
    bad = checked_labels(is_bad, name="is_bad")
    chance = checked_probabilities(probability, len(bad))
    weight = checked_weights(weights, len(bad))
    squares = weight**2
    if squared_weights is not None:
        squares = checked_weights(squared_weights, len(bad), "squared_weights")
    band = _bands_of_equal_weight(chance, weight, bands)
    totals = np.bincount(band, weight)
    observed = np.bincount(band, weight * bad) / totals
    effective_sizes = totals**2 / np.bincount(band, squares)
    low, high = np.reshape(list(map(wilson, observed, effective_sizes)), (-1, 2)).T
    predicted = np.bincount(band, weight * chance) / totals
    return CalibrationBands(band=band, predicted=predicted, observed=observed, low=low, high=high)


def _bands_of_equal_weight(probability: Floats, weights: Floats, bands: int) -> Ints:
    """Each row's band. They are filled from the riskiest down, and numbered from the safest."""
    level = np.unique(-probability, return_inverse=True)[1]
    level_weights = np.bincount(level, weights)
    share_above = (level_weights.cumsum() - level_weights) / level_weights.sum()
    # Rows of weight 0 must not make a band of their own.
    from_the_top = np.floor(share_above * bands)
    from_the_top = from_the_top.clip(max=from_the_top[level_weights > 0].max(initial=0))
    filled = np.unique(from_the_top[level_weights > 0])
    return (len(filled) - 1 - filled.searchsorted(from_the_top))[level]


def _auc(is_bad: Flags, scores: Floats, weights: Floats) -> Auc:
    level = np.unique(scores, return_inverse=True)[1]
    goods, bads = _class_shares(is_bad, level, weights)
    goods_below, bads_above = goods.cumsum() - goods / 2, 1 - bads.cumsum() + bads / 2
    value = float(np.clip(bads @ goods_below, 0, 1))
    influence = (np.where(is_bad, goods_below[level], bads_above[level]) - value) * weights
    for members in (is_bad, ~is_bad):
        count = int(np.count_nonzero(members))
        influence[members] *= math.sqrt(count / max(count - 1, 1)) / weights[members].sum()
    return Auc(value, influence)


def _class_shares(is_bad: Flags, level: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """The share of all goods, and of all bads, at each level of the score."""
    goods, bads = (np.bincount(level, weights * members) for members in (~is_bad, is_bad))
    if not (goods.any() and bads.any()):
        raise InputError("An ROC curve needs both good and bad rows.")
    return goods / goods.sum(), bads / bads.sum()

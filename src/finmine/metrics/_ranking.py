"""How well probabilities rank and match a yes-or-no outcome, with weights and error bars."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.metrics._decisions import Z_95, effective_size, two_sided, weights_or_ones, wilson


@dataclass(frozen=True, eq=False)
class Auc:
    """The area under the ROC curve, and each row's share in its sampling error."""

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


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each band of rows, the mean probability, and the bad rate with its 95% interval."""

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

    With `folds` it is the mean over them, since scores from different fits need not line up.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value
    0.75
    """
    bad, score = np.asarray(is_bad, dtype=bool), np.asarray(scores, dtype=float)
    weight = weights_or_ones(weights, len(bad))
    if folds is None:
        return _auc(bad, score, weight)
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    areas = [_auc(bad[rows], score[rows], weight[rows]) for rows in parts]
    values, influence = [area.value for area in areas], np.empty(len(bad))
    mean, count = float(np.mean(values)), len(parts)
    for rows, area in zip(parts, areas, strict=True):
        # A row that is alone of its class in a fold can differ only from the other folds.
        is_alone = np.bincount(bad[rows])[bad[rows].astype(int)] == 1
        apart = (area.value - mean) * math.sqrt(count / max(count - 1, 1))
        influence[rows] = np.where(is_alone, apart, area.influence)
    return Auc(mean, influence / count, tuple(values))


def delong(first: Auc, second: Auc) -> float:
    """The two-sided p-value that two areas, measured on the same rows, are equal.

    >>> area = auc([0, 0, 1, 1], [1, 3, 2, 4])
    >>> delong(area, area)
    1.0
    """
    difference = Auc(first.value - second.value, first.influence - second.influence)
    return two_sided(difference.value, difference.error)


def roc_curve(is_bad: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Roc:
    """The ROC curve, with a point for each distinct score.

    >>> roc_curve([0, 0, 1, 1], [1, 3, 2, 4]).ks
    0.5
    """
    bad = np.asarray(is_bad, dtype=bool)
    levels, level = np.unique(scores, return_inverse=True)
    shares = _class_shares(bad, level, weights_or_ones(weights, len(bad)))
    goods, bads = (np.append(0.0, share[::-1].cumsum()) for share in shares)
    return Roc(np.append(np.inf, levels[::-1]), goods, bads)


def brier(is_bad: ArrayLike, probability: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean squared error of the probabilities.

    >>> brier([0, 1], [0.5, 1.0])
    0.125
    """
    misses = np.asarray(probability, dtype=float) - np.asarray(is_bad, dtype=float)
    return float(np.average(misses**2, weights=weights_or_ones(weights, len(misses))))


def calibration(
    is_bad: ArrayLike, probability: ArrayLike, weights: ArrayLike | None = None, bands: int = 10
) -> Calibration:
    """Promised against observed bad rates, in at most `bands` bands of about equal size.

    >>> calibration([0, 0, 0, 1], [0.1, 0.1, 0.6, 0.6], bands=2).observed.tolist()
    [0.0, 0.5]
    """
    chance = np.asarray(probability, dtype=float)
    weight = weights_or_ones(weights, len(chance))
    band = np.searchsorted(np.quantile(chance, np.arange(1, bands) / bands), chance)
    rows = []
    for members in (band == number for number in np.unique(band)):
        shares = weight[members] / weight[members].sum()
        observed = float(shares @ np.asarray(is_bad)[members])
        rows.append((shares @ chance[members], observed, *wilson(observed, effective_size(shares))))
    return Calibration(*np.transpose(rows))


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

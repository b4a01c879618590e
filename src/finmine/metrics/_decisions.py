"""How often yes-or-no decisions are right, and tests of whether two models differ."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Decisions:
    """A confusion matrix, in which bad is the class to find. A ratio of nothing is 0.

    >>> found = Decisions(tp=1141, fn=716, fp=134, tn=8650)
    >>> [round(share, 4) for share in (found.recall, found.precision, found.f1)]
    [0.6144, 0.8949, 0.7286]
    """

    tp: float
    fn: float
    fp: float
    tn: float

    @property
    def total(self) -> float:
        """All the rows."""
        return self.tp + self.fn + self.fp + self.tn

    @property
    def accuracy(self) -> float:
        """The share of rows that were decided rightly."""
        return _ratio(self.tp + self.tn, self.total)

    @property
    def precision(self) -> float:
        """The share of refused rows that were bad."""
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        """The share of bad rows that were refused."""
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _ratio(2 * self.tp, 2 * self.tp + self.fn + self.fp)

    def cost(self, missed_bad: float) -> float:
        """The mean cost of a row, if refusing a good one costs 1."""
        return _ratio(missed_bad * self.fn + self.fp, self.total)


def decisions(is_bad: ArrayLike, refused: ArrayLike, weights: ArrayLike | None = None) -> Decisions:
    """Count the four kinds of decision.

    >>> decisions([1, 1, 0], [1, 0, 0])
    Decisions(tp=1.0, fn=1.0, fp=0.0, tn=1.0)
    """
    cell = 2 * np.asarray(is_bad, dtype=bool) + np.asarray(refused, dtype=bool)
    return Decisions(*np.bincount(cell, weights_or_ones(weights, len(cell)), 4)[::-1].tolist())


def wilson(share: float, n: float, z: float = Z_95) -> tuple[float, float]:
    """Wilson's (1927) interval for a share that was seen in `n` trials, by default at 95%.

    >>> round(wilson(1 / 3, 9)[1], 3)
    0.646
    """
    if n <= 0:
        return 0.0, 1.0
    centre, scale = share + z * z / (2 * n), 1 + z * z / n
    margin = z * math.sqrt(max(share * (1 - share), 0) / n + z * z / (4 * n * n))
    return max((centre - margin) / scale, 0.0), min((centre + margin) / scale, 1.0)


def mcnemar(
    first_right: ArrayLike, second_right: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """The two-sided p-value that two models, tried on the same rows, are right equally often.

    The test is exact, or with unequal weights its normal approximation.

    >>> round(mcnemar([1] * 6 + [0], [0] * 7), 5)
    0.03125
    """
    from scipy.special import bdtr

    lead = np.asarray(first_right, dtype=float) - np.asarray(second_right, dtype=float)
    weight = weights_or_ones(weights, len(lead))
    if weight.min() < weight.max():
        return two_sided((weight * lead).sum(), math.sqrt(np.square(weight * lead).sum()))
    wins, losses = np.count_nonzero(lead > 0), np.count_nonzero(lead < 0)
    return min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)


def accuracy_z_test(first: float, n_first: float, second: float, n_second: float) -> float:
    """The two-sided p-value that two accuracies, from separate sets of rows, are equal.

    >>> round(accuracy_z_test(0.85, 30, 0.75, 5000), 2)
    0.13
    """
    variance = first * (1 - first) / n_first + second * (1 - second) / n_second
    return two_sided(first - second, math.sqrt(variance))


def holm(p_values: ArrayLike) -> Floats:
    """P-values corrected for their number by Holm's (1979) method.

    >>> holm([0.01, 0.04, 0.03]).tolist()
    [0.03, 0.06, 0.06]
    """
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return corrected.clip(max=1)


def two_sided(difference: float, error: float) -> float:
    """The p-value of a normally distributed difference, from its standard error."""
    if abs(difference) < 1e-12:
        return 1.0
    return math.erfc(abs(difference) / error / math.sqrt(2)) if error > 0 else 0.0


def effective_size(weights: Floats) -> float:
    """How many unweighted rows would give a mean as precise as these do (Kish 1965)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def weights_or_ones(weights: ArrayLike | None, count: int) -> Floats:
    """The weights as floats, or 1 for every row."""
    return np.ones(count) if weights is None else np.asarray(weights, dtype=float)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0

"""The distribution of errors whose usual size is 1, learned a batch at a time."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from finmine._core.arrays import Floats

# Errors are counted in bins, narrow near zero, so memory does not grow with their number.
_REACH, _BINS, _NARROWEST = 7.0, 700, 0.25
_EDGES = _NARROWEST * np.sinh(np.linspace(-_REACH, _REACH, _BINS + 1))


class ErrorQuantiles:
    """Quantiles of signed errors, each divided by the absolute size that was expected of it.

    It starts from `prior` errors of Student's t with so many degrees of `freedom`. The share
    `mirrored` of each error is counted with the other sign, as a skew is slow to show.
    """

    def __init__(self, prior: float, mirrored: float, freedom: float = 4) -> None:
        self._counts, self._mirrored = prior * _student(freedom), mirrored

    def add(self, errors: Floats, weight: float = 1.0, kept: float = 1.0) -> None:
        """Count the known `errors` at a `weight` each, and keep a share of the earlier ones."""
        places = (np.arcsinh(errors[~np.isnan(errors)] / _NARROWEST) / _REACH + 1) * (_BINS / 2)
        counts = np.bincount(places.clip(0, _BINS - 1).astype(np.int64), minlength=_BINS)
        self._counts = kept * self._counts + weight * counts

    def at(self, levels: Sequence[float]) -> Floats:
        """Ends × levels: the low and the high end of the central interval at each percentage."""
        counts = self._counts + self._mirrored * (self._counts[::-1] - self._counts)
        running = np.append(0, counts.cumsum())
        shares = 0.5 + np.outer([-1, 1], levels) / 200
        return np.interp(shares * running[-1], running, _EDGES)


@cache
def _student(freedom: float) -> Floats:
    """The share in each bin of Student's t, scaled to a mean absolute value of 1."""
    from scipy.special import stdtr

    ratio = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    mean = 2 * math.sqrt(freedom / math.pi) * ratio / (freedom - 1)
    return np.diff(stdtr(freedom, _EDGES * mean))

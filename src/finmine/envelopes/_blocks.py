"""Envelopes: the highest and the lowest value of each block of m steps."""

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_count

SIDES = ("upper", "lower")


def upper_envelope(X: ArrayLike, m: int) -> Floats:
    """Series × time with each value raised to the highest of its block. The last may be short.

    >>> upper_envelope([[1, 3, 2, 0, 5]], 2).tolist()
    [[3.0, 3.0, 2.0, 2.0, 5.0]]
    """
    return envelope(X, m, "upper")


def lower_envelope(X: ArrayLike, m: int) -> Floats:
    """Series × time with each value lowered to the lowest of its block.

    >>> lower_envelope([[1, 3, 2, 0, 5]], 2).tolist()
    [[1.0, 1.0, 0.0, 0.0, 5.0]]
    """
    return envelope(X, m, "lower")


def aggregate(envelopes: ArrayLike, m: int, *, keep_partial: bool = True) -> Floats:
    """One value for each block of an envelope: series × blocks.

    >>> aggregate([[3, 3, 2, 2, 5]], 2).tolist(), aggregate([[3, 3, 5]], 2, keep_partial=False)
    ([[3.0, 2.0, 5.0]], array([[3.]]))
    """
    values = _series(envelopes, m)
    length = values.shape[1]
    return values[:, : length if keep_partial else length // m * m : m].copy()


def envelope(X: ArrayLike, m: int, side: str) -> Floats:
    """The envelope on one of `SIDES`."""
    values = _series(X, m)
    return extremes(values, m, side)[:, np.arange(values.shape[1]) // m]


def extremes(X: Floats, m: int, side: str) -> Floats:
    """The aggregated envelope, without the step function between."""
    extreme = np.maximum if side == "upper" else np.minimum
    return extreme.reduceat(X, np.arange(0, X.shape[1], m), axis=1)


def _series(X: ArrayLike, m: int) -> Floats:
    require_count("m", m)
    values = np.asarray(X, dtype=np.float64)
    if values.ndim < 2:
        raise InputError("Envelopes take series × time. Put a single series in a list.")
    return values

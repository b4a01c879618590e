"""Distances between two blocks of rows, a × columns and b × columns, on BLAS and SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from finmine._core.arrays import Floats

NEAR = 1e-3
"""Below this share of the rows' own size, a distance from products has lost digits."""

_FEW_COLUMNS = 16  # up to here, summing directly is as quick as BLAS


def by_scipy(a: Floats, b: Floats, metric: str, **settings: Any) -> Floats:
    """One of SciPy's distances."""
    from scipy.spatial.distance import cdist

    return cdist(a, b, metric, **settings)


def squares(a: Floats, b: Floats) -> Floats:
    """Squared Euclidean distances, as |a|² + |b|² - 2ab, with near pairs summed directly."""
    if a.shape[1] <= _FEW_COLUMNS:
        return by_scipy(a, b, "sqeuclidean")
    sizes = _sizes(a, b)
    sums = a @ b.T
    sums *= -2
    sums += sizes
    sizes *= NEAR
    near = np.flatnonzero(sums < sizes)
    if len(near) > sums.size // 16:
        return by_scipy(a, b, "sqeuclidean")
    i, j = np.divmod(near, len(b))
    sums[i, j] = np.square(a[i] - b[j]).sum(axis=1)
    return sums


def from_squares(a: Floats, b: Floats, finish: Callable[[Floats], Floats]) -> Floats:
    """A function of the squared Euclidean distance."""
    return finish(squares(a, b))


def dice(a: Floats, b: Floats) -> Floats:
    """1 - 2ab / (|a|² + |b|²), which on zeros and ones is Dice's distance between sets."""
    sums = squares(a, b)
    return np.divide(sums, _sizes(a, b), out=sums, where=sums > 0)


def jaccard(a: Floats, b: Floats) -> Floats:
    """1 - ab / (|a|² + |b|² - ab), which on zeros and ones is Jaccard's distance between sets."""
    sums = squares(a, b)
    return np.divide(2 * sums, _sizes(a, b) + sums, out=sums, where=sums > 0)


def negative_products(a: Floats, b: Floats) -> Floats:
    """Minus the inner product, so that the nearest has the greatest."""
    return -(a @ b.T)


def best_lag(a: Floats, b: Floats, radius: int) -> Floats:
    """One minus the greatest product of unit rows, over shifts of up to `radius` steps.

    The last column marks the constant rows, and takes no part in a shift.
    """
    best, steps = 1 - squares(a, b) / 2, a.shape[1] - 1
    for lag in range(1, min(radius, steps - 1) + 1):
        np.maximum(best, a[:, lag:steps] @ b[:, : steps - lag].T, out=best)
        np.maximum(best, a[:, : steps - lag] @ b[:, lag:steps].T, out=best)
    return np.maximum(1 - best, 0)


def _sizes(a: Floats, b: Floats) -> Floats:
    return np.vecdot(a, a)[:, None] + np.vecdot(b, b)

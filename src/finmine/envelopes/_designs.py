"""Evenly spread choices in place of random ones: which shapes to try, and how to disturb series.

Random draws leave gaps and clumps, and the rules would follow them from seed to seed.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.parallel import parallel_map, spans
from finmine._tabular.folds import classes_by_first_row

_PRIMES = (2, 3, 5, 7, 11, 13)
_BLOCK = 256
_KNOTS = 4
_MOST_WARP = 0.02  # as a share of the length
_JITTER = 0.5  # the share of the difference between two classmates that a copy gains
_SMALL_CLASS, _JITTER_DECAY = 15, 0.3  # a larger class leaves smaller gaps for copies to fill
_NORMAL_SCORES = np.array([NormalDist().inv_cdf((at + 0.5) / 64) for at in range(64)])


def even_shares(count: int, dimensions: int, start: int = 0) -> Floats:
    """Dimensions × `count` numbers from 0 to 1 that fill the cube evenly: a Kronecker sequence.

    >>> even_shares(4, 1).round(2).tolist()
    [[0.41, 0.83, 0.24, 0.66]]
    """
    strides: Floats = np.sqrt(_PRIMES[:dimensions])
    return strides[:, None] * (start + np.arange(1, count + 1)) % 1


def members(y: Ints, labels: Ints, shares: Floats) -> Ints:
    """For each of the labels, the row that lies that share of the way through its class."""
    sizes = np.bincount(y)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(y, kind="stable")[starts[labels] + (shares * sizes[labels]).astype(np.int64)]


def from_each_class(y: Ints, shares: Floats) -> Ints:
    """A row for each of the shares, from the classes in turn."""
    return members(y, np.resize(classes_by_first_row(y), len(shares)), shares)


def even_sample(y: Ints, size: int) -> Ints:
    """About `size` rows in their order, evenly through each class and with a few of the rarest."""
    if len(y) <= size:
        return np.arange(len(y))
    counts = np.maximum(np.bincount(y) * size // len(y), 10)
    shares = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.unique(members(y, np.arange(len(counts)).repeat(counts), shares))


def with_copies(X: Floats, y: Ints, table: Callable[[Floats], Floats], count: int) -> Floats:
    """`table(X)`, and beside it `count` disturbed copies, on which a fragile rule shows itself.

    Each copy of a series runs a little early or late, and varies as the members of its class do.
    """
    values, length = table(X), X.shape[1]
    rows = np.tile(np.arange(len(X)), count)
    if not count:
        return values
    *warps, one, other = even_shares(len(rows), _KNOTS + 2)
    shifts = _warp(X, y) * _NORMAL_SCORES[(np.array(warps) * len(_NORMAL_SCORES)).astype(int)]
    steps, knots = np.arange(length), np.linspace(0, length, _KNOTS)
    ramps = np.array([np.interp(steps, knots, knot) for knot in np.eye(_KNOTS)])

    def warped(block: slice) -> Floats:
        places = (steps + shifts.T[block] @ ramps).round().clip(0, length - 1).astype(np.int64)
        return table(X[rows[block, None], places])

    copies = np.hstack(list(parallel_map(warped, spans(len(rows), _BLOCK))))
    jitter = values[:, members(y, y[rows], one)] - values[:, members(y, y[rows], other)]
    jitter *= _JITTER * min(_SMALL_CLASS * (y.max() + 1) / len(y), 1) ** _JITTER_DECAY
    return np.hstack([values, copies + jitter])


def _warp(X: Floats, y: Ints) -> float:
    """The deviation of a copy's shift in time, in steps.

    It causes at most half the variance within the classes. Where they are closely aligned, as
    spectra are, a greater shift would drown what sets them apart.
    """
    means = np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])
    variances = np.square(X - means[y]).sum(axis=(0, 1))
    slopes = np.square(np.diff(X, axis=1)).sum(axis=(0, 1))
    if not slopes.any():
        return 0.0
    steps = np.sqrt(np.median(variances[slopes > 0] / slopes[slopes > 0]) / 2)
    return min(float(steps), _MOST_WARP * X.shape[1])

"""Slightly disturbed copies of a few series, on which a fragile rule shows itself."""

from collections.abc import Callable

import numpy as np

from finmine._core.arrays import Floats, Ints

_ENOUGH_ROWS, _MOST_COPIES = 400, 12
_KNOTS = 4
_WARP = 0.02  # the deviation of a knot's shift in time, as a share of the length
_JITTER = 0.25  # the share of the difference between two classmates that a copy gains


def disturbed_copies(
    X: Floats, y: Ints, values: Floats, measure: Callable[[Floats], Floats], seed: int
) -> Floats | None:
    """Copies of `values`, which is `measure(X)`, side by side. A large collection needs none.

    Each copy runs a little early or late, and varies as the members of its class do.
    """
    count = min(round(_ENOUGH_ROWS / len(X)), _MOST_COPIES)
    if not count:
        return None
    rng = np.random.default_rng(seed)
    rows, length = np.tile(np.arange(len(X)), count), X.shape[1]
    steps, knots = np.arange(length), np.linspace(0, length, _KNOTS)
    shifts = rng.normal(0, _WARP * length, (len(rows), _KNOTS))
    places = steps + np.array([np.interp(steps, knots, shift) for shift in shifts])
    warped = X[rows[:, None], places.round().clip(0, length - 1).astype(np.int64)]
    one, other = (_classmates(y, rows, rng) for _ in range(2))
    return measure(warped) + _JITTER * (values[:, one] - values[:, other])


def _classmates(y: Ints, rows: Ints, rng: np.random.Generator) -> Ints:
    """A random member of each row's class."""
    sizes = np.bincount(y)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(y, kind="stable")[starts[y[rows]] + rng.integers(sizes[y[rows]])]

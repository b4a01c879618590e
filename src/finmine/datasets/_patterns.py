"""Price charts that trace well-known patterns, each at its own uneven pace."""

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import InputError

# The level at each turning point.
_PATTERNS = {
    "head and shoulders": (0, 2, 1, 3, 1, 2, 0),
    "double top": (0, 3, 1.5, 3, 0),
    "double bottom": (3, 0, 1.5, 0, 3),
    "breakout": (0, 1, 0, 1, 0, 3),
    "spike and fade": (0, 0.3, 3, 1.2, 0.5),
}
_PACE = 4.0  # the lower, the more the legs of a pattern differ in length
_DRIFT, _JITTER = 0.07, 0.12


def make_patterns(
    n_series: int = 300, length: int = 100, *, seed: int = 0
) -> tuple[Floats, NDArray[np.str_]]:
    """Generate price charts that each trace a well-known pattern.

    The turning points fall on different days in each chart, which is the case that DTW is for.

    Parameters
    ----------
    n_series : int, default=300
        How many charts.
    length : int, default=100
        The steps in each.
    seed : int, default=0
        Fixes every random choice.

    Returns
    -------
    X : ndarray of shape (n_series, length)
        The charts, z-normalised, in random order.
    y : ndarray of shape (n_series,)
        Each one's pattern: head and shoulders, double top, double bottom, breakout, or spike and
        fade.

    Examples
    --------
    >>> X, y = make_patterns(10, 50)
    >>> X.shape, len(set(y))
    ((10, 50), 5)
    """
    if n_series < 1 or length < 2:
        raise InputError("Patterns need at least 1 series of at least 2 steps.")
    rng = np.random.default_rng(seed)
    names = rng.permutation(np.resize(list(_PATTERNS), n_series))
    charts = _DRIFT * rng.normal(size=(n_series, length)).cumsum(axis=1)
    charts += _JITTER * rng.normal(size=charts.shape)
    for chart, name in zip(charts, names, strict=True):
        levels = _PATTERNS[name]
        turns = np.append(0, rng.dirichlet(np.full(len(levels) - 1, _PACE)).cumsum())
        chart += np.interp(np.linspace(0, 1, length), turns, levels)
    charts -= charts.mean(axis=1, keepdims=True)
    return charts / charts.std(axis=1, keepdims=True), names

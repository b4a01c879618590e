"""Control charts of six kinds, by the formulas of Alcock and Manolopoulos."""

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import InputError

_MEAN, _NOISE = 30.0, 6.0


def make_control_charts(
    n_series: int = 600, length: int = 60, *, seed: int = 0
) -> tuple[Floats, NDArray[np.str_]]:
    """Generate control charts around a level of 30, of six kinds in equal shares.

    Parameters
    ----------
    n_series : int, default=600
        How many charts.
    length : int, default=60
        The steps in each.
    seed : int, default=0
        Fixes every random choice.

    Returns
    -------
    X : ndarray of shape (n_series, length)
        The charts, in random order.
    y : ndarray of shape (n_series,)
        Each one's kind: normal, cyclic, rising, falling, upward shift or downward shift.

    References
    ----------
    Alcock and Manolopoulos (1999), "Time-series similarity queries employing a feature-based
    approach", 7th Hellenic Conference on Informatics.

    Examples
    --------
    >>> X, y = make_control_charts(12)
    >>> X.shape, len(set(y))
    ((12, 60), 6)
    """
    if n_series < 1 or length < 2:
        raise InputError("Control charts need at least 1 series of at least 2 steps.")
    rng, t = np.random.default_rng(seed), np.arange(length)

    def drawn(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (n_series, 1))

    cycle = drawn(10, 15) * np.sin(2 * np.pi * t / drawn(10, 15))
    trend = drawn(0.2, 0.5) * t
    shift = drawn(7.5, 20) * (t >= drawn(length / 3, 2 * length / 3))
    effects = {
        "normal": np.zeros_like(trend),
        "cyclic": cycle,
        "rising": trend,
        "falling": -trend,
        "upward shift": shift,
        "downward shift": -shift,
    }
    kinds = rng.permutation(np.resize(list(effects), n_series))
    charts = _MEAN + rng.uniform(-_NOISE, _NOISE, (n_series, length))
    for kind, effect in effects.items():
        charts[kinds == kind] += effect[kinds == kind]
    return charts, kinds

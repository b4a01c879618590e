"""Control charts of six kinds, by the formulas of Alcock and Manolopoulos."""

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import InputError

_MEAN, _NOISE = 30.0, 6.0


def make_control_charts(
    n_series: int = 600, length: int = 60, *, seed: int = 0
) -> tuple[Floats, NDArray[np.str_]]:
    """Generate series × time around a level of 30, and the kind of each, in random order.

    The kinds are normal, cyclic, rising, falling, upward shift and downward shift.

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

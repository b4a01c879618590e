"""The series on which forecasters are compared."""

import numpy as np
from scipy.signal import lfilter

from benchmarks import public_data
from finmine import read_prices
from finmine._core.arrays import Floats

LENGTH, HORIZON = 252, 10


def cases(count: int, seed: int = 0) -> dict[str, tuple[Floats, int]]:
    """By name, `count` series of `LENGTH + HORIZON` points, and their season."""
    rng, time = np.random.default_rng(seed), np.arange(LENGTH + HORIZON)

    def arma(ar: list[float], ma: list[float]) -> Floats:
        noise = rng.normal(size=(count, len(time) + 100))
        return lfilter([1, *ma], [1, *(-phi for phi in ar)], noise)[:, 100:]

    week, year = 3 * rng.normal(size=(count, 5))[:, time % 5], np.sin(2 * np.pi * time / 12)
    found = {
        "random walk": (100 + arma([], []).cumsum(axis=1), 1),
        "AR(1)": (50 + arma([0.7], []), 1),
        "MA(2)": (50 + arma([], [0.6, 0.3]), 1),
        "trend": (50 + 0.2 * time + arma([], []), 1),
        "walk with drift": (100 + (0.3 + arma([], [])).cumsum(axis=1), 1),
        "season of 5": (50 + week + 0.05 * time + arma([0.4], []), 5),
        "season of 12": ((50 + 0.2 * time) * (1 + 0.2 * year) * (1 + 0.02 * arma([], [])), 12),
    }
    if path := public_data("markets/sp500_2013_2018_ohlcv.csv.gz"):
        volume = read_prices(path).volume
        volume = rng.permutation(volume[(volume > 0).all(axis=1)])[:count]
        starts = rng.integers(0, volume.shape[1] - len(time), (len(volume), 1))
        found["real volumes"] = np.take_along_axis(volume, starts + time, axis=1), 1
    return found

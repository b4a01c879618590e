"""Series whose structure is known."""

import numpy as np
from scipy.signal import lfilter


def arma(ar=(), ma=(), count=20, length=262, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, length + 100))
    return lfilter([1, *ma], [1, *(-np.array(ar))], noise)[:, 100:]


def walks(count=20, length=300, seed=0):
    return 50 * np.exp(0.015 * arma(count=count, length=length, seed=seed).cumsum(axis=1))


def structured(count=20, length=262):
    """By name, positive series and their season."""
    time, noise = np.arange(length), arma(count=count, length=length)
    return {
        "ar": (50 + arma([0.6], count=count, length=length), 1),
        "ma": (50 + arma(ma=[0.7], count=count, length=length), 1),
        "trend": (50 + 0.3 * time + noise, 1),
        "season": (50 + 4 * np.sin(2 * np.pi * time / 12) + noise, 12),
    }

"""Slow and obvious twins of the distance kernels."""

import math
from fractions import Fraction

import numpy as np


def in_band(i, j, n, m, window):
    if window is None:
        return True
    radius = window if isinstance(window, int) else int(Fraction(str(window)) * max(n, m))
    return -radius - max(0, n - m) <= j - i <= radius + max(0, m - n)


def dtw(x, y, window=None):
    x, y = (np.reshape(series, (len(series), -1)).tolist() for series in (x, y))
    table = {(-1, -1): 0.0}
    for i, a in enumerate(x):
        for j, b in enumerate(y):
            if in_band(i, j, len(x), len(y), window):
                before = [(i - 1, j - 1), (i - 1, j), (i, j - 1)]
                cost = sum((p - q) ** 2 for p, q in zip(a, b, strict=True))
                table[i, j] = cost + min(table.get(cell, math.inf) for cell in before)
    return math.sqrt(table[len(x) - 1, len(y) - 1])


def pairwise(X, Y, window=None):
    return np.array([[dtw(x, y, window) for y in Y] for x in X])


def dtw_per_step(x, y, window=None):
    x, y = (np.reshape(series, (len(series), -1)) for series in (x, y))
    table = {(-1, -1): (0.0, 0)}
    for i, j in np.ndindex(len(x), len(y)):
        if in_band(i, j, len(x), len(y), window):
            before = [(i - 1, j - 1), (i - 1, j), (i, j - 1)]
            cost, steps = min(table[cell] for cell in before if cell in table)
            table[i, j] = cost + sum((x[i] - y[j]) ** 2), steps + 1
    cost, steps = table[len(x) - 1, len(y) - 1]
    return math.sqrt(cost / steps)


def eros(items, weighting):
    axes, eigenvalues, _ = zip(*(np.linalg.svd(np.cov(item.T)) for item in items), strict=True)
    if weighting.startswith("normalized"):
        eigenvalues = [values / sum(values) for values in eigenvalues]
    pool = {"mean": np.mean, "min": min, "max": max}[weighting.split("_")[-1]]
    weights = np.array([pool(column) for column in zip(*eigenvalues, strict=True)])

    def similarity(a, b):
        return sum(w * abs(a[:, i] @ b[:, i]) for i, w in enumerate(weights / sum(weights)))

    return np.array([[math.sqrt(max(2 - 2 * similarity(a, b), 0)) for b in axes] for a in axes])


def cross_correlation(x, y, radius):
    x, y = x - x.mean(), y - y.mean()
    lags = np.correlate(x, y, "full")[len(x) - 1 - radius : len(x) + radius]
    return 1 - lags.max() / np.linalg.norm(x) / np.linalg.norm(y)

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

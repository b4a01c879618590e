"""The best way to merge neighbouring bins, under a shape, by dynamic programming."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel

SHAPES: dict[str, tuple[tuple[int, bool], ...]] = {
    # How risk may run as the value grows: each (first direction, whether it may then turn).
    "auto": ((1, True), (-1, True)),
    "monotone": ((1, False), (-1, False)),
    "increasing": ((1, False),),
    "decreasing": ((-1, False),),
    "peak": ((1, True),),
    "valley": ((-1, True),),
}


def spanned(counts: Floats) -> Floats:
    """Sums over every run of bins: entry [i, j] adds bins i to j - 1, for i < j."""
    below = np.zeros((len(counts) + 1, *counts.shape[1:]))
    np.cumsum(counts, axis=0, out=below[1:])
    return below[None] - below[:, None]


def best_partition(gain: Floats, risk: Floats, shape: str, most: int | None) -> Ints:
    """The edges of at most `most` runs of bins that gain most, and whose risks have the shape.

    Entry [i, j] of `gain` and `risk` describes bins i to j - 1 merged, and a gain of -inf forbids
    that run. If nothing is allowed, all bins merge.

    >>> risk = np.array([[0, 1, 2, 2], [0, 0, 3, 2.5], [0, 0, 0, 2], [0, 0, 0, 0]])
    >>> gain = np.ones((4, 4))
    >>> [best_partition(gain, risk, shape, 8).tolist() for shape in ("peak", "increasing")]
    [[0, 1, 2, 3], [0, 1, 3]]
    """
    bins = len(gain) - 1
    limit = most if most is not None and most < bins else 0
    best, edges = -np.inf, np.array([0, bins])
    for direction, may_turn in SHAPES[shape]:
        total, found = _rise_then_fall(gain, direction * risk, may_turn, limit)
        if total > best:
            best, edges = total, found[::-1]
    return edges


@kernel
def _rise_then_fall(gain: Floats, level: Floats, may_turn: bool, limit: int) -> tuple[float, Ints]:
    """The best total and its edges, last first. A limit of 0 allows any number of runs.

    A state is a last run [start, end), whether the levels have turned, and the runs before it.
    Those are counted only under a limit, so that the free problem costs one layer.
    """
    size, layers = len(gain), max(limit, 1)
    step = 1 if limit else 0
    totals = np.full((size, size, 2, layers), -np.inf)
    came_from = np.zeros((size, size, 2, layers), np.int64)
    for end in range(1, size):
        totals[0, end, 0, 0] = gain[0, end]
        for start in range(1, end):
            if gain[start, end] == -np.inf:
                continue
            for first in range(start):
                rise = level[start, end] - level[first, start]
                if gain[first, start] == -np.inf or rise == 0 or (rise < 0 and not may_turn):
                    continue
                turned = 1 if rise < 0 else 0
                for before in range(turned + 1):
                    for layer in range(step, layers):
                        total = totals[first, start, before, layer - step] + gain[start, end]
                        if total > totals[start, end, turned, layer]:
                            totals[start, end, turned, layer] = total
                            came_from[start, end, turned, layer] = 2 * first + before
    best, start, end, turned, layer = -np.inf, 0, size - 1, 0, 0
    for last_layer in range(layers):
        for last_turned in range(2):
            for last_start in range(end):
                if totals[last_start, end, last_turned, last_layer] > best:
                    start, turned, layer = last_start, last_turned, last_layer
                    best = totals[start, end, turned, layer]
    edges, count = np.zeros(size + 1, np.int64), 1
    edges[0] = end
    while start > 0:
        edges[count], count = start, count + 1
        back = came_from[start, end, turned, layer]
        start, end, turned, layer = back // 2, start, back % 2, layer - step
    return best, edges[: count + 1]

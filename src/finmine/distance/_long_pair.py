"""DTW for a few long pairs, which would leave most lanes of a vector empty.

The cells of an anti-diagonal do not wait for each other, so they fill the lanes instead. The table
is swept in strips of rows, short enough that three anti-diagonals stay in the nearest cache.
"""

from itertools import product

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.simd import (
    LANES,
    cheapest,
    empty_vectors,
    load,
    load_from,
    store,
)
from finmine.distance._lanes import Banded, band_limits

_STRIP_ROWS = 512
_MARGIN = LANES  # a vector may begin before the first cell, or end after the last


def long_pair_distances(x: Banded, queries: Ints, y: Banded, candidates: Ints) -> Floats:
    """DTW between series of one variable, a pair at a time: queries × candidates."""
    costs = np.empty((len(queries), len(candidates)))
    for (q, query), (c, candidate) in product(enumerate(queries), enumerate(candidates)):
        a, b = _series(x, query), _series(y, candidate)
        radius = max(x.radii[query], y.radii[candidate])
        edge = np.full(len(b) + 1, np.inf)
        diagonals = empty_vectors(3 * (_STRIP_ROWS + 2 * _MARGIN) // LANES).reshape(3, -1)
        padded = np.pad(a, (0, _MARGIN)), np.pad(b[::-1], _MARGIN)
        _sweep_strips(*padded, *band_limits(len(a), len(b), radius), edge, diagonals)
        costs[q, c] = edge[-1]
    return np.sqrt(costs)


def _series(side: Banded, index: int) -> Floats:
    return side.values[side.starts[index] : side.starts[index + 1]]


@kernel(_nrt=False)
def _sweep_strips(
    x: Floats, backward_y: Floats, low: int, high: int, edge: Floats, diagonals: Floats
) -> None:
    """Leave the table's last row in `edge`, where item j + 1 is column j above the strip.

    On anti-diagonal d of a strip, row r meets column d - r and is kept at _MARGIN + r. Whole
    vectors are computed, and then the cell on each side of the true ones is set right.
    """
    n, m = len(x) - _MARGIN, len(backward_y) - 2 * _MARGIN
    older, old, new = diagonals[0], diagonals[1], diagonals[2]
    for top in range(0, n, _STRIP_ROWS):
        rows = min(_STRIP_ROWS, n - top)
        begin, end = max(top + low, 0), min(top + rows - 1 + high, m - 1) + rows
        for k in range(len(new)):
            older[k] = old[k] = np.inf
        older[_MARGIN - 1] = 0.0 if top == 0 else edge[begin]
        for d in range(begin, end):
            old[_MARGIN - 1] = edge[d + 1] if d < m else np.inf
            first = max(0, d - m + 1, (d - top - high + 1) // 2)
            last = min(rows - 1, d, (d - top - low) // 2)
            for vector in range(first // LANES, last // LANES + 1):
                r = vector * LANES
                gap = load_from(x, top + r) - load_from(backward_y, _MARGIN + m - 1 - d + r)
                corner, above = load_from(older, _MARGIN + r - 1), load_from(old, _MARGIN + r - 1)
                store(new, vector + 1, gap * gap + cheapest(corner, load(old, vector + 1), above))
            new[_MARGIN + first - 1] = new[_MARGIN + last + 1] = np.inf
            if first <= last == rows - 1:
                edge[d - last + 1] = new[_MARGIN + last]
            older, old, new = old, new, older

"""The DTW kernel: one query against a tile of candidates, each in its own vector lane.

Cell (i, j) of a pair's table is the cost of the cheapest path that ends by matching step i of the
query with step j of the candidate. Each cell waits for its neighbours, so one table vectorises
badly, but the tables of different pairs advance in lockstep.

The table is swept in strips of ROWS rows. A strip's last column lives in registers, and only its
bottom row goes to memory. Lanes may differ in length and band: a short candidate is padded, and its
answer read from its own last column, and each lane's band is fenced in by infinite costs.
Every sum rounds as a scalar one would, so results are the same on every CPU.
"""

from typing import Any, NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.simd import (
    LANES,
    ROWS,
    broadcast,
    cheapest,
    difference,
    empty_vectors,
    load,
    registers,
    splat,
    square_plus,
    store,
    total,
)
from finmine.distance._band import Window, band_radii
from finmine.distance._series import Packed

# Parts of a larger kernel. They allocate nothing, so they need no reference counts.
part = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


class Banded(NamedTuple):
    """Series as the kernel reads them: `values` is flat, and `starts` counts steps."""

    values: Floats
    starts: Ints
    lengths: Ints
    radii: Ints
    variables: int


class Scratch(NamedTuple):
    """The kernel's working memory."""

    query: Floats  # floats: ROWS steps of infinity, then the query
    tile: Floats  # a vector for each step and variable of the candidates
    row: Floats  # vector j is column j of the row above the strip
    fence: Floats  # vector `diagonal + j - i` is 0 inside a lane's band, and infinity outside
    diagonal: int
    one: float


class _Band(NamedTuple):
    """Limits of j - i: what any lane allows, and what every lane does."""

    low: int
    high: int
    shared_low: int
    shared_high: int


def banded(series: Packed, window: Window) -> Banded:
    """Series with the radius of each one's band."""
    lengths = series.lengths
    radii = band_radii(window, lengths)
    return Banded(series.values.ravel(), series.starts, lengths, radii, series.variables)


def scratch_for(x: Banded, queries: Ints, y: Banded, candidates: Ints) -> Scratch:
    """Enough working memory for any of these queries against any of these candidates."""
    n, m = int(x.lengths[queries].max()), int(y.lengths[candidates].max())
    return Scratch(
        query=np.full((ROWS + n) * x.variables, np.inf),
        tile=empty_vectors(m * x.variables),
        row=empty_vectors(m),
        fence=empty_vectors(n + m + 2 * ROWS),
        diagonal=n + ROWS,
        one=1.0,
    )


def several(x: Banded) -> int | None:
    """The count of variables, or None for one, which then gets code with no loop over them."""
    return x.variables if x.variables > 1 else None


def warp_distances(x: Banded, queries: Ints, y: Banded, candidates: Ints) -> Floats:
    """DTW from the series `queries` of x to the series `candidates` of y: queries × candidates.

    It is fastest when both are in order of length, and the candidates fill whole vectors.
    """
    costs = np.empty((len(queries), len(candidates)))
    warp_all(x, queries, y, candidates, several(x), scratch_for(x, queries, y, candidates), costs)
    return np.sqrt(costs, out=costs)


@kernel(_nrt=False)
def warp_all(
    x: Banded,
    queries: Ints,
    y: Banded,
    candidates: Ints,
    variables: int | None,
    scratch: Scratch,
    costs: Floats,
) -> None:
    """Fill `costs`, queries × candidates, with squared distances."""
    for first in range(0, len(candidates), LANES):
        lanes = candidates[first : first + LANES]
        m = gather(y, lanes, scratch.tile)
        fenced_length, band = 0, _Band(0, 0, 0, 0)
        for q in range(len(queries)):
            query = queries[q]
            n, start = x.lengths[query], x.starts[query] * x.variables
            for k in range(np.uint64(n * x.variables)):  # unsigned, so that it vectorises
                scratch.query[np.uint64(ROWS * x.variables) + k] = x.values[np.uint64(start) + k]
            if n != fenced_length:
                fenced_length, band = n, build_fence(n, x.radii[query], y, lanes, scratch)
            _sweep_table(n, m, band, variables, scratch)
            for lane in range(len(lanes)):
                costs[q, first + lane] = scratch.row[y.lengths[lanes[lane]] - 1, lane]


@part
def gather(y: Banded, lanes: Ints, tile: Floats) -> int:
    """Copy series into the lanes of a tile, padded with zeros. Returns the greatest length."""
    longest = 0
    for lane in range(len(lanes)):
        longest = max(longest, y.lengths[lanes[lane]])
    for k in range(longest * y.variables):
        store(tile, k, splat(0.0))
    for lane in range(len(lanes)):
        start = y.starts[lanes[lane]] * y.variables
        for k in range(y.lengths[lanes[lane]] * y.variables):
            tile[k, lane] = y.values[start + k]
    return longest


@part
def build_fence(n: int, radius: int, y: Banded, lanes: Ints, scratch: Scratch) -> _Band:
    """Fence each lane's band against a query of n steps."""
    diagonal, size = scratch.diagonal, len(scratch.fence)
    lowest, shared_low, shared_high, highest = 0, -size, size, 0
    for k in range(size):
        store(scratch.fence, k, splat(np.inf))
    for lane in range(len(lanes)):
        m = y.lengths[lanes[lane]]
        low, high = band_limits(n, m, max(radius, y.radii[lanes[lane]]))
        for k in range(diagonal + low, diagonal + high + 1):
            scratch.fence[k, lane] = 0.0
        lowest, highest = min(lowest, low), max(highest, high)
        # A band that reaches the table's corner shuts nothing out on that side.
        if low > 1 - n:
            shared_low = max(shared_low, low)
        if high < m - 1:
            shared_high = min(shared_high, high)
    return _Band(lowest, highest, shared_low, shared_high)


@kernel
def band_limits(n: int, m: int, radius: int) -> tuple[int, int]:
    """The least and greatest j - i in an n × m table. The band widens to reach the last cell."""
    return max(min(m - n, 0) - radius, 1 - n), min(max(m - n, 0) + radius, m - 1)


@part
def _sweep_table(n: int, m: int, band: _Band, variables: int | None, scratch: Scratch) -> None:
    """Leave the last row of the n × m table in `scratch.row`."""
    width = 1 if variables is None else variables
    for j in range(m):
        store(scratch.row, j, splat(np.inf))
    steps = registers()  # the query's first variable, from row i down
    left = registers()  # the column to the left, from row i - 1 down
    # The first strip starts above the table, in rows of infinite cost, so that the last is full.
    for i in range(-(-n % ROWS), n, ROWS):
        start, stop = max(i + band.low, 0), min(i + ROWS + band.high, m)
        clear_start = min(max(i + ROWS - 1 + band.shared_low, start), stop)
        clear_stop = max(min(i + 1 + band.shared_high, stop), clear_start)
        for r in range(ROWS):
            steps[r] = broadcast(scratch.query, (ROWS + i + r) * width)
        for r in range(ROWS + 1):
            left[r] = splat(0.0 if i + r == 0 else np.inf)  # paths begin at cell (-1, -1)
        if start > 0:
            left[0] = load(scratch.row, start - 1)
        strip = (i, steps, left)
        _sweep_columns(strip, start, clear_start, band, variables, scratch)
        _sweep_columns(strip, clear_start, clear_stop, None, variables, scratch)
        _sweep_columns(strip, clear_stop, stop, band, variables, scratch)


@part
def _sweep_columns(
    strip: tuple[int, Any, Any],
    start: int,
    stop: int,
    band: _Band | None,
    variables: int | None,
    scratch: Scratch,
) -> None:
    """Advance a strip from column `start` to `stop`. `band` is None where no fence crosses it."""
    i, steps, left = strip
    query, tile, row, fence, diagonal, _ = scratch
    one = splat(scratch.one)
    width = 1 if variables is None else variables
    for j in range(start, stop):
        candidates, above = load(tile, j * width), load(row, j)
        for r in range(ROWS):
            gap = difference(steps[r], candidates, one)
            if band is None:
                cost = gap * gap
            elif band.low <= j - i - r <= band.high:
                cost = square_plus(gap, load(fence, diagonal + j - i - r))
            else:
                left[r], above = above, splat(np.inf)
                continue
            for v in range(1, width):
                step = broadcast(query, (ROWS + i + r) * width + v)
                gap = difference(step, load(tile, j * width + v), one)
                cost = cost + gap * gap
            before = cheapest(left[r], left[r + 1], above)
            left[r] = above
            # No row of the strip waits for the bottom one, so it can take the slower pipe.
            above = total(before, cost, one) if r == ROWS - 1 else before + cost
        left[ROWS] = above
        store(row, j, above)

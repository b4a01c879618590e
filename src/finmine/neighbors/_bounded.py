"""DTW search among series of one length, which skips the members that a lower bound rules out.

A step can match only the steps within the band, so it costs at least its distance from their range
(LB_Keogh). The bound is taken both ways. Members are warped in order of it, a vector at a time,
until the next bound exceeds the distance of the last neighbour.
"""

from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.parallel import spans
from finmine.distance._band import Window
from finmine.distance._lanes import Banded, Scratch, banded, part, scratch_for, several, warp_all
from finmine.distance._series import Packed
from finmine.distance._vector import (
    LANES,
    Vector,
    broadcast,
    greater,
    lesser,
    load,
    splat,
    square_plus,
    store,
)
from finmine.neighbors._best import Neighbors, none_yet, offer
from finmine.neighbors._tiles import tiled

_BLOCK = 32
_SLACK = 1 - 1e-9  # a bound and a distance sum in different orders, and so round differently


class _Outline(NamedTuple):
    """Series a lane each, and the range of values within the band around each of their steps."""

    tiles: Floats
    lows: Floats
    highs: Floats


class BoundedSearch:
    """The members, with their envelopes."""

    def __init__(self, members: Packed, window: Window) -> None:
        self._window = window
        self._members = banded(members, window)
        self._outline = _outline(self._members, slice(None))

    def divide(self, queries: Packed) -> tuple[Banded, list[Ints]]:
        rows = np.arange(len(queries))
        return banded(queries, self._window), [rows[span] for span in spans(len(rows), _BLOCK)]

    def find(self, block: Ints, queries: Banded, k: int) -> Neighbors:
        members, outline = self._members, _outline(queries, block)
        one_way, other_way = _outside(self._outline, outline), _outside(outline, self._outline)
        bounds = np.maximum(one_way, other_way.T, order="C")
        best, costs = none_yet(len(block), k), np.empty((1, LANES))
        scratch = scratch_for(queries, block, members, np.arange(1))
        order = np.argsort(bounds, axis=1)
        _warp_in_order(
            queries, block, members, several(members), bounds, order, scratch, costs, best
        )
        return best


def _outline(series: Banded, chosen: Ints | slice) -> _Outline:
    rows = series.values.reshape(len(series.lengths), -1)[chosen]
    lows, highs = rows.copy(), rows.copy()
    _widen(rows, int(series.radii[0]), series.variables, lows, highs)
    return _Outline(tiled(rows), lows, highs)


@kernel(_nrt=False)
def _widen(rows: Floats, radius: int, variables: int, lows: Floats, highs: Floats) -> None:
    """Stretch each step's range over the steps within `radius` of it."""
    for s in range(len(rows)):
        row, low, high = rows[s], lows[s], highs[s]
        for shift in range(variables, radius * variables + 1, variables):
            for target, source in ((0, shift), (shift, 0)):
                values, below, above = row[source:], low[target:], high[target:]
                for i in range(len(row) - shift):
                    below[i], above[i] = min(below[i], values[i]), max(above[i], values[i])


def _outside(series: _Outline, envelopes: _Outline) -> Floats:
    """How far each series lies outside each envelope, as a sum of squares: envelopes × series."""
    sums = np.empty((len(envelopes.lows), len(series.tiles) // series.lows.shape[1] * LANES))
    _sum_outside(series.tiles, envelopes.lows, envelopes.highs, sums)
    return sums[:, : len(series.lows)]


@kernel(_nrt=False)
def _sum_outside(tiles: Floats, lows: Floats, highs: Floats, sums: Floats) -> None:
    """Two envelopes at a time share each load, and hide each other's waits."""
    (count, steps), tile_count = lows.shape, sums.shape[1] // LANES
    for tile in range(tile_count):
        for a in range(0, count, 2):
            b = min(a + 1, count - 1)
            to_a = to_b = splat(0.0)
            for i in range(steps):
                values = load(tiles, tile * steps + i)
                to_a = square_plus(_excess(values, lows, highs, a * steps + i), to_a)
                to_b = square_plus(_excess(values, lows, highs, b * steps + i), to_b)
            store(sums, a * tile_count + tile, to_a)
            store(sums, b * tile_count + tile, to_b)


@part
def _excess(values: Vector, lows: Floats, highs: Floats, at: int) -> Vector:
    return values - lesser(greater(values, broadcast(lows, at)), broadcast(highs, at))


@kernel(_nrt=False)
def _warp_in_order(
    queries: Banded,
    block: Ints,
    members: Banded,
    variables: int | None,
    bounds: Floats,
    order: Ints,
    scratch: Scratch,
    costs: Floats,
    best: Neighbors,
) -> None:
    """Fill `best`. `order` ranks the members by their `bounds`, for each query of the block."""
    for q in range(len(block)):
        for first in range(0, order.shape[1], LANES):
            if _SLACK * np.sqrt(bounds[q, order[q, first]]) > best.distances[q, -1]:
                break
            lanes = order[q][first : first + LANES]
            warp_all(queries, block[q : q + 1], members, lanes, variables, scratch, costs)
            for lane in range(len(lanes)):
                offer(best, q, lanes[lane], np.sqrt(costs[0, lane]))

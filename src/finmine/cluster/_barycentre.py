"""DTW barycentre averaging (Petitjean, Ketterlin and Gançarski, 2011).

Each step of a centre becomes the mean of the members' steps that DTW matches with it. That needs
every member's warping path, so unlike `pairwise` this keeps the whole table. Each vector lane
holds one member and its own centre, which fills the lanes however small the groups are.
"""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map, spans
from finmine._core.simd import LANES, cheapest, difference, empty_vectors, load, splat, store
from finmine.distance import Window, band_radii

_BLOCK = 256
_MOST_CELLS = 2**22  # in one pair's band: half a gigabyte with 16 lanes
_MOST_PASSES, _TOLERANCE = 30, 1e-3


def barycentres(series: Floats, labels: Ints, centres: Floats, window: Window) -> Floats:
    """Improve each group's centre until its cost stops falling. Both are n × time (× variables)."""
    length, shape = series.shape[1], centres.shape
    radius = int(band_radii(window, np.array([length]))[0])
    if length * min(2 * radius + 1, length) > _MOST_CELLS:
        raise InputError(
            f"Averaging series of {length:,} steps needs a window of at most "
            f"{_MOST_CELLS // (2 * length) - 1:,} steps. Narrow it, or use the method kmedoids."
        )
    series, centres = np.ascontiguousarray(np.atleast_3d(series)), np.atleast_3d(centres).copy()
    before, moving = np.full(len(centres), np.inf), np.ones(len(centres), dtype=np.bool_)
    for _ in range(_MOST_PASSES):
        rows = np.flatnonzero(moving[labels])
        blocks = [rows[span] for span in spans(len(rows), _BLOCK)]
        aligned = parallel_map(_align_block, blocks, series, labels, centres, radius)
        sums, counts, costs = (np.sum(parts, axis=0) for parts in zip(*aligned, strict=True))
        centres[moving] = sums[moving] / counts[moving][..., None]
        moving, before = moving & (costs < (1 - _TOLERANCE) * before), costs
        if not moving.any():
            break
    return centres.reshape(shape)


def _align_block(
    rows: Ints, series: Floats, labels: Ints, centres: Floats, radius: int
) -> tuple[Floats, Floats, Floats]:
    """For each centre: the sum and the count of the steps matched with its own, and their cost."""
    length = series.shape[1]
    width = min(2 * radius + 1, length) + 2
    table = empty_vectors((length + 1) * width).reshape(length + 1, width, LANES)
    sums, counts = np.zeros(centres.shape), np.zeros(centres.shape[:2])
    costs = np.zeros(len(centres))
    for span in spans(len(rows), LANES):
        lanes = rows[np.minimum(span.start + np.arange(LANES), len(rows) - 1)]
        members, own = (
            np.ascontiguousarray(side.transpose(1, 2, 0))
            for side in (series[lanes], centres[labels[lanes]])
        )
        _fill_table(own, members, radius, table, 1.0)
        _add_along_paths(members, labels[rows[span]], radius, table, sums, counts, costs)
    return sums, counts, costs


@kernel
def _fill_table(centres: Floats, members: Floats, radius: int, table: Floats, one: float) -> None:
    """Fill in the cheapest cost of reaching each cell. The series are time × variables × lanes.

    Cell (i, j) is `table[i + 1, j + 1 - start]`, where `start` is the first column of row i's
    band. An infinite cell borders each row on both sides, and row 0 holds where paths begin.
    """
    length, variables, _ = members.shape
    width, ones = table.shape[1], splat(one)
    for slot in range(width):
        store(table, slot, splat(np.inf if slot else 0.0))
    for i in range(length):
        start, stop = max(i - radius, 0), min(i + radius + 1, length)
        row, above = (i + 1) * width + 1 - start, i * width + 1 - max(i - 1 - radius, 0)
        diagonal, left = load(table, above + start - 1), splat(np.inf)
        store(table, row + start - 1, left)
        store(table, row + stop, left)
        for j in range(start, stop):
            gap = difference(load(centres, i * variables), load(members, j * variables), ones)
            cost = gap * gap
            for v in range(1, variables):
                step = load(centres, i * variables + v)
                gap = difference(step, load(members, j * variables + v), ones)
                cost = cost + gap * gap
            up = load(table, above + j)
            diagonal, left = up, cost + cheapest(diagonal, up, left)
            store(table, row + j, left)


@kernel
def _add_along_paths(
    members: Floats,
    groups: Ints,
    radius: int,
    table: Floats,
    sums: Floats,
    counts: Floats,
    costs: Floats,
) -> None:
    """Walk each lane's path back from the last cell, adding its steps to its group's.

    The lanes take turns, so that one's wait for memory overlaps with the others'.
    """
    length, variables, _ = members.shape
    places, walking = np.full((len(groups), 2), length - 1), len(groups)
    for lane in range(len(groups)):
        costs[groups[lane]] += table[length, length - max(length - 1 - radius, 0), lane]
    while walking:
        for lane in range(len(groups)):
            i, j, group = places[lane, 0], places[lane, 1], groups[lane]
            if i < 0:
                continue
            counts[group, i] += 1
            for v in range(variables):
                sums[group, i, v] += members[j, v, lane]
            here, above = j - max(i - radius, 0), j - max(i - 1 - radius, 0)
            diagonal, up = table[i, above, lane], table[i, above + 1, lane]
            left = table[i + 1, here, lane]
            only_left, only_up = left < min(diagonal, up), (up < diagonal) & (up <= left)
            places[lane, 0], places[lane, 1] = i - (not only_left), j - (not only_up)
            walking -= i + j == 0

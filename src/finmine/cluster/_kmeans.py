"""k-means, under DTW too, and k-medians."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map, spans
from finmine._core.simd import LANES, cheapest, difference, empty_vectors, load, splat, store
from finmine._series import pack
from finmine.cluster._labels import data_order, numbered, require_k
from finmine.distance import Window, band_radii, pairwise

_BLOCK = 256
_MOST_CELLS = 2**22  # in one pair's band: half a gigabyte with 16 lanes
_MOST_PASSES, _TOLERANCE = 30, 1e-3


@dataclass(frozen=True, eq=False)
class Centres:
    """Each item's group, each group's centre, and the total cost of items to their centres."""

    labels: Ints
    centres: Floats
    inertia: float
    iterations: int


@dataclass(frozen=True)
class Geometry:
    """`costs(items, centres)` is items × centres. `recentre(items, labels, centres)` lowers it."""

    costs: Callable[[Floats, Floats], Floats]
    recentre: Callable[[Floats, Ints, Floats], Floats]


def kmeans(
    series: Any,
    k: int,
    *,
    metric: str = "euclidean",
    window: Window = None,
    restarts: int = 10,
    max_iter: int = 100,
    seed: int = 0,
) -> Centres:
    """Split series × time (× variables) into k groups, for the least squared distance to centres.

    Under the metric "dtw", a centre is a barycentre: each of its steps is the mean of the steps
    that are warped onto it, so a peak that comes early in some members stays one peak.

    >>> peaks = [[0, 4, 0, 0, 0], [0, 0, 0, 4, 0], [9, 9, 9, 9, 9]]
    >>> found = kmeans(peaks, 2, metric="dtw")
    >>> found.labels.tolist(), float(found.centres[0].max()), found.inertia
    ([0, 0, 1], 4.0, 0.0)
    """
    require_choice("The metric of k-means", metric, ("euclidean", "dtw"))
    geometry = MEANS
    if metric == "dtw":
        geometry = Geometry(partial(_squared_dtw, window), partial(barycentres, window=window))
    return _in_data_order(series, k, geometry, restarts, max_iter, seed)


def kmedians(
    series: Any, k: int, *, restarts: int = 10, max_iter: int = 100, seed: int = 0
) -> Centres:
    """Split into k groups for the least Manhattan distance to medians, which outliers hardly move.

    >>> kmedians([[0], [1], [8], [50], [51]], 2).centres.tolist()
    [[1.0], [50.5]]
    """
    return _in_data_order(series, k, Geometry(_manhattan, _medians), restarts, max_iter, seed)


def _in_data_order(
    series: Any, k: int, geometry: Geometry, restarts: int, max_iter: int, seed: int
) -> Centres:
    rows = pack(series, "series").to_array()
    if rows.ndim == 1:
        raise InputError("Centres need series of one length. Use the method kmedoids instead.")
    order = data_order(rows)
    found = best_centres(rows[order], k, geometry, restarts=restarts, max_iter=max_iter, seed=seed)
    return replace(found, labels=found.labels[order.argsort()])


def _squared_dtw(window: Window, series: Floats, centres: Floats) -> Floats:
    return np.square(pairwise(series, centres, metric="dtw", window=window))


def _manhattan(series: Floats, centres: Floats) -> Floats:
    return pairwise(series, centres, metric="manhattan")


def _medians(series: Floats, labels: Ints, centres: Floats) -> Floats:
    return np.array([np.median(series[labels == group], axis=0) for group in range(len(centres))])


def _squared_distances(items: Floats, centres: Floats) -> Floats:
    costs = np.empty((len(items), len(centres)))
    _sum_squares(_flat(items), _flat(centres), costs)
    return costs


def _means(items: Floats, labels: Ints, centres: Floats) -> Floats:
    sums = np.zeros((len(centres), centres[0].size))
    _add_members(_flat(items), labels, sums)
    return (sums / np.bincount(labels)[:, None]).reshape(centres.shape)


def _flat(items: Floats) -> Floats:
    return np.ascontiguousarray(items).reshape(len(items), -1)


@kernel(fastmath={"reassoc", "contract"})
def _sum_squares(items: Floats, centres: Floats, costs: Floats) -> None:
    for item in range(len(items)):
        for centre in range(len(centres)):
            total = 0.0
            for step in range(items.shape[1]):
                gap = items[item, step] - centres[centre, step]
                total += gap * gap
            costs[item, centre] = total


@kernel
def _add_members(items: Floats, labels: Ints, sums: Floats) -> None:
    for item in range(len(items)):
        values, own = items[item], sums[labels[item]]
        for step in range(len(values)):
            own[step] += values[step]


MEANS = Geometry(_squared_distances, _means)


def best_centres(
    items: Floats, k: int, geometry: Geometry, *, restarts: int, max_iter: int = 100, seed: int
) -> Centres:
    """The cheapest of several runs, each from its own spread-out start."""
    require_k(k, len(items))
    if min(restarts, max_iter) < 1:
        raise InputError("Give at least one restart and one iteration.")
    start = partial(_spread_out, items, k, geometry, np.random.default_rng(seed))
    runs = (settle(items, start(), geometry, max_iter) for _ in range(restarts))
    return min(runs, key=lambda run: run.inertia)


def settle(items: Floats, centres: Floats, geometry: Geometry, max_iter: int) -> Centres:
    """Recentre and reassign until no item moves. No group is left empty."""
    costs = geometry.costs(items, centres)
    labels, iterations, before = _assign(costs), 0, np.full(len(items), -1)
    while iterations < max_iter and not np.array_equal(labels, before):
        centres, before = geometry.recentre(items, labels, centres), labels
        costs = geometry.costs(items, centres)
        labels, iterations = _assign(costs), iterations + 1
    inertia = float(costs[np.arange(len(items)), labels].sum())
    by_size = numbered(labels)
    first_members = np.unique(by_size, return_index=True)[1]
    return Centres(by_size, centres[labels[first_members]], inertia, iterations)


def _assign(costs: Floats) -> Ints:
    """Give each item its cheapest centre, and an empty group the dearest item that is spare."""
    labels = costs.argmin(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=costs.shape[1]) == 0):
        is_spare = np.bincount(labels)[labels] > 1
        labels[np.where(is_spare, costs.min(axis=1), -np.inf).argmax()] = empty
    return labels


def _spread_out(items: Floats, k: int, geometry: Geometry, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: draw a few items in proportion to their cost, and keep the best."""
    chosen = [rng.integers(len(items))]
    nearest = geometry.costs(items, items[chosen])[:, 0]
    for _ in range(k - 1):
        draws = rng.random(2 + int(np.log(k))) * nearest.sum()
        drawn = np.minimum(np.searchsorted(nearest.cumsum(), draws), len(items) - 1)
        after = np.minimum(nearest[:, None], geometry.costs(items, items[drawn]))
        best = after.sum(axis=0).argmin()
        chosen.append(drawn[best])
        nearest = after[:, best]
    return items[chosen]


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

"""k-means, under DTW too, and k-medians: one loop that assigns and recentres in turn.

Under DTW a centre is a barycentre (Petitjean, Ketterlin and Gançarski, 2011). Each of its steps
becomes the mean of the members' steps that DTW matches with it. That needs every member's warping
path, so unlike `pairwise` the kernel keeps the whole table. Each vector lane holds one member and
its own centre, which fills the lanes however small the groups are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map, spans, workers
from finmine._core.simd import LANES, cheapest, difference, empty_vectors, load, splat, store
from finmine._series import SeriesArray, canonical_order, pack
from finmine.cluster._labels import numbered, require_k
from finmine.distance import Window, band_radii, pairwise, warping_path

_BLOCK = 256
_MOST_CELLS = 2**22  # in one pair's band: half a gigabyte with 16 lanes
_MOST_PASSES, _TOLERANCE = 30, 1e-3


@dataclass(frozen=True, eq=False)
class Centres:
    """Groups around centres.

    Attributes
    ----------
    labels : ndarray of int
        Each item's group, from 0.
    centres : ndarray
        Each group's centre, in the form of the series.
    inertia : float
        The total cost of the items to their centres.
    iterations : int
        The rounds that the best start took.
    """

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
    n_jobs: int | None = None,
) -> Centres:
    """Split series into k groups, for the least squared distance to their centres.

    Under DTW a centre is a barycentre: each of its steps is the mean of the steps that are warped
    onto it, so a peak that comes early in some members stays one peak.

    Parameters
    ----------
    series : array-like or list of array-like
        Series × time (× variables). Under DTW they may differ in length, which is slower.
    k : int
        The number of groups.
    metric : {"euclidean", "dtw"}, default "euclidean"
        The distance.
    window : int, float or None, default None
        How far DTW may warp: in steps, as a share of the length, or None for no limit.
    restarts : int, default 10
        How many k-means++ starts to try. The cheapest result is kept.
    max_iter : int, default 100
        The most rounds of assigning and recentring in each.
    seed : int, default 0
        Seeds the starts.
    n_jobs : int, optional
        The number of threads. The default is every core. It changes no result.

    Returns
    -------
    Centres

    References
    ----------
    Petitjean, F., Ketterlin, A. and Gançarski, P. (2011). A global averaging method for dynamic
    time warping, with applications to clustering. Pattern Recognition 44(3), 678-693.

    Examples
    --------
    >>> peaks = [[0, 4, 0, 0, 0], [0, 0, 0, 4, 0], [9, 9, 9, 9, 9]]
    >>> found = kmeans(peaks, 2, metric="dtw")
    >>> found.labels.tolist(), float(found.centres[0].max()), found.inertia
    ([0, 0, 1], 4.0, 0.0)
    """
    require_choice("The metric of k-means", metric, ("euclidean", "dtw"))
    rows = _checked(series)
    if metric == "dtw":
        recentre = _unequal_barycentres if rows.ndim == 1 else _barycentres
        geometry = Geometry(partial(_squared_dtw, window), partial(recentre, window=window))
    else:
        _require_one_length(rows)
        geometry = MEANS
    with workers(n_jobs):
        return _in_canonical_order(rows, k, geometry, restarts, max_iter, seed)


def kmedians(
    series: Any,
    k: int,
    *,
    restarts: int = 10,
    max_iter: int = 100,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Centres:
    """Split into k groups for the least Manhattan distance to medians, which outliers hardly move.

    Parameters
    ----------
    series : array-like
        Series × time (× variables).
    k : int
        The number of groups.
    restarts : int, default 10
        How many k-means++ starts to try. The cheapest result is kept.
    max_iter : int, default 100
        The most rounds of assigning and recentring in each.
    seed : int, default 0
        Seeds the starts.
    n_jobs : int, optional
        The number of threads. The default is every core. It changes no result.

    Returns
    -------
    Centres

    Examples
    --------
    >>> kmedians([[0], [1], [8], [50], [51]], 2).centres.tolist()
    [[1.0], [50.5]]
    """
    rows = _checked(series)
    _require_one_length(rows)
    with workers(n_jobs):
        return _in_canonical_order(
            rows, k, Geometry(_manhattan, _medians), restarts, max_iter, seed
        )


def _checked(series: Any) -> SeriesArray:
    """An axis of one variable stays, so that the centres have the form of the series."""
    rows = pack(series, "series").to_array()
    return np.atleast_3d(rows) if getattr(series, "ndim", None) == 3 else rows


def _require_one_length(rows: SeriesArray) -> None:
    if rows.ndim == 1:
        raise InputError(
            'These series differ in length. Use k-means or k-medoids with `metric="dtw"`.'
        )


def _in_canonical_order(
    rows: SeriesArray, k: int, geometry: Geometry, restarts: int, max_iter: int, seed: int
) -> Centres:
    order = canonical_order(rows)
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
    runs = (_settle(items, start(), geometry, max_iter) for _ in range(restarts))
    return min(runs, key=lambda run: run.inertia)


def _settle(items: Floats, centres: Floats, geometry: Geometry, max_iter: int) -> Centres:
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


def _unequal_barycentres(
    series: SeriesArray, labels: Ints, centres: SeriesArray, window: Window
) -> SeriesArray:
    """Lanes need one length, so these are warped one by one. Each centre keeps its own length."""
    improved = centres.copy()
    for group, centre in enumerate(centres):
        improved[group] = _barycentre(series[labels == group], centre, window)
    return improved


def _barycentre(members: SeriesArray, centre: Floats, window: Window) -> Floats:
    before = np.inf
    for _ in range(_MOST_PASSES):
        sums, counts, cost = np.zeros_like(centre), np.zeros_like(centre), 0.0
        for member in members:
            path = warping_path(centre, member, window)
            np.add.at(sums, path.x_steps, member[path.y_steps])
            np.add.at(counts, path.x_steps, 1)
            cost += path.distance**2
        centre = sums / counts
        if cost >= (1 - _TOLERANCE) * before:
            break
        before = cost
    return centre


def _barycentres(series: Floats, labels: Ints, centres: Floats, window: Window) -> Floats:
    """Improve each group's centre until its cost stops falling. Both are n × time (× variables)."""
    length, shape = series.shape[1], centres.shape
    radius = int(band_radii(window, np.array([length]))[0])
    if length * min(2 * radius + 1, length) > _MOST_CELLS:
        raise InputError(
            f"Averaging series of {length:,} steps needs a window of at most "
            f"{_MOST_CELLS // (2 * length) - 1:,} steps. Narrow `window`, or use k-medoids."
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

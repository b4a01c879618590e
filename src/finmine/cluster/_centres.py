"""Groups around centres: one loop that assigns and recentres in turn, from several starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.kernel import kernel
from finmine.cluster._labels import numbered, require_k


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

"""Groups around centres: one loop that assigns and recentres in turn, from several starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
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
    # Measured from a centre, so that a large common level does not round the gaps away.
    x, c = ((side - centres[0]).reshape(len(side), -1) for side in (items, centres))
    lengths = np.add.outer(np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", c, c))
    return np.maximum(lengths - 2 * (x @ c.T), 0)


def _means(items: Floats, labels: Ints, centres: Floats) -> Floats:
    members = labels == np.arange(len(centres))[:, None]
    return np.tensordot(members / members.sum(axis=1, keepdims=True), items, 1)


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
    labels, inertia = _assign(geometry.costs(items, centres))
    iterations, before = 0, np.full(len(items), -1)
    while iterations < max_iter and not np.array_equal(labels, before):
        centres, before = geometry.recentre(items, labels, centres), labels
        labels, inertia = _assign(geometry.costs(items, centres))
        iterations += 1
    by_size = numbered(labels)
    first_members = np.unique(by_size, return_index=True)[1]
    return Centres(by_size, centres[labels[first_members]], inertia, iterations)


def _assign(costs: Floats) -> tuple[Ints, float]:
    """Give each item its cheapest centre, and an empty group the dearest item that is spare."""
    labels, own = costs.argmin(axis=1), costs.min(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=costs.shape[1]) == 0):
        moved = np.where(np.bincount(labels)[labels] > 1, own, -np.inf).argmax()
        labels[moved], own[moved] = empty, costs[moved, empty]
    return labels, float(own.sum())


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

"""k-medoids: groups around actual members, found from the distances alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine.cluster._labels import as_square, require_k


@dataclass(frozen=True, eq=False)
class Medoids:
    """Groups around some of the items.

    Attributes
    ----------
    labels : ndarray of int
        Each item's group, from 0.
    medoids : ndarray of int
        The row that each group gathers around, in rising order.
    inertia : float
        The total distance of the items to their medoids.
    """

    labels: Ints
    medoids: Ints
    inertia: float


def kmedoids(distances: ArrayLike, k: int) -> Medoids:
    """Choose k items so that the rest are close to them, by partitioning around medoids (PAM).

    It picks medoids greedily, and then swaps one for another item for as long as that helps.

    Parameters
    ----------
    distances : array-like of shape (items, items)
        The distance of every pair.
    k : int
        The number of groups.

    Returns
    -------
    Medoids

    References
    ----------
    Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data, chapter 2. Wiley.

    Examples
    --------
    >>> points = np.array([0.0, 1.0, 2.0, 10.0, 11.0, 19.0])
    >>> found = kmedoids(abs(points[:, None] - points), 2)
    >>> found.labels.tolist(), found.medoids.tolist(), found.inertia
    ([0, 0, 0, 1, 1, 1], [1, 4], 11.0)
    """
    costs = as_square(distances)
    require_k(k, len(costs))
    medoids = add_medoids(costs, k)[0]
    while k > 1 and (swap := _best_swap(costs, medoids)):
        medoids[swap[0]] = swap[1]
    medoids.sort()
    labels = closest_medoid(costs, medoids)
    return Medoids(labels, medoids, float(costs[np.arange(len(costs)), medoids[labels]].sum()))


def add_medoids(costs: Floats, k: int, start: Ints | None = None) -> tuple[Ints, Floats]:
    """Add the item that saves most, until there are k. Gives them, and what each added one saved.

    Without a `start`, the first is the most central item.
    """
    medoids = [costs.sum(axis=0).argmin()] if start is None else list(start)
    nearest, saved = costs[:, medoids].min(axis=1), []
    savings = _savings(costs, nearest)
    while len(medoids) < k:
        savings[medoids] = -np.inf
        medoids.append(savings.argmax())
        saved.append(savings[medoids[-1]])
        won = costs[:, medoids[-1]] < nearest
        savings -= _savings(costs[won], nearest[won])
        nearest[won] = costs[won, medoids[-1]]
        savings += _savings(costs[won], nearest[won])
    return np.array(medoids, dtype=np.int64), np.array(saved)


def closest_medoid(costs: Floats, medoids: Ints) -> Ints:
    """Each item's cheapest medoid. A medoid keeps itself, so that no group is empty."""
    labels = costs[:, medoids].argmin(axis=1)
    labels[medoids] = np.arange(len(medoids))
    return labels


def central_members(costs: Floats, labels: Ints) -> Ints:
    """For each group, the first member that costs the others least."""
    groups = [np.flatnonzero(labels == group) for group in range(labels.max() + 1)]
    central = [rows[costs[np.ix_(rows, rows)].sum(axis=0).argmin()] for rows in groups]
    return np.array(central, dtype=np.int64)


def _savings(costs: Floats, nearest: Floats) -> Floats:
    """What each column would save the rows, were it a medoid."""
    return nearest.sum() - np.minimum(costs, nearest[:, None]).sum(axis=0)


def _best_swap(costs: Floats, medoids: Ints) -> tuple[int, int] | None:
    """The medoid's place and the item to put there, of all k × n swaps, if any helps."""
    labels = closest_medoid(costs, medoids)
    nearest, second = np.partition(costs[:, medoids], 1, axis=1)[:, :2].T
    kept, lost = np.empty((2, len(medoids), len(costs)))
    for group in range(len(medoids)):
        rows = labels == group
        kept[group] = np.minimum(costs[rows], nearest[rows, None]).sum(axis=0)
        lost[group] = np.minimum(costs[rows], second[rows, None]).sum(axis=0)
    totals = kept.sum(axis=0) - kept + lost
    place, item = np.unravel_index(totals.argmin(), totals.shape)
    helps = totals[place, item] < nearest.sum() - 1e-12 * np.abs(nearest).sum()
    return (int(place), int(item)) if helps else None

"""The cheapest choice of sets that covers some items: exact while that is quick, else greedy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError

# The bounds count work and not seconds, so that every machine gives the same answer.
_MOST_ENTRIES = 4_000
_MOST_NODES = 200


@dataclass(frozen=True, eq=False)
class Cover:
    """The answer of `cheapest_cover`.

    Attributes
    ----------
    chosen : ndarray of int
        The positions of the chosen sets, none of which can be dropped.
    exact : bool
        Whether it is proven that no choice is cheaper.

    Examples
    --------
    >>> cheapest_cover([[True, False], [True, True]], [1, 1])
    Cover(chosen=array([1]), exact=True)
    """

    chosen: Ints
    exact: bool


def cheapest_cover(
    sets: ArrayLike, costs: ArrayLike, miss: float = math.inf, *, greedy: bool = False
) -> Cover:
    """Choose at least one set, so as to cover the items at the least cost.

    A small problem is solved as an integer program, and a large one greedily.

    Parameters
    ----------
    sets : array-like of bool, sets × items
        The items that each set covers. An item that is in no set is ignored.
    costs : array-like of float
        The cost of each set, above 0.
    miss : float, default=inf
        The cost of each item that is left uncovered.
    greedy : bool, default=False
        Whether a greedy answer will do, however small the problem.

    Returns
    -------
    Cover
        The chosen sets, and whether they are proven to be the cheapest.

    Examples
    --------
    >>> sets = np.array([[1, 1, 0, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], dtype=bool)
    >>> cheapest_cover(sets, np.ones(3)).chosen.tolist()
    [1, 2]
    >>> cheapest_cover(sets, np.ones(3), miss=0.2).chosen.tolist()
    [0]
    """
    sets, costs = np.asarray(sets, dtype=bool), np.asarray(costs, dtype=np.float64)
    if sets.ndim != 2 or not sets.size or costs.shape != (len(sets),):
        raise InputError("Give `sets` as sets × items, and one of the `costs` for each set.")
    if not np.all(np.isfinite(costs) & (costs > 0)):
        raise InputError("Each of the `costs` must be a finite number above 0.")
    miss = min(miss, float(costs.sum()) + 1)
    merged, counts = _merged_items(sets)
    kept = _undominated(merged, costs)
    misses = miss * counts.astype(np.float64)
    savings = merged[kept] @ misses - costs[kept]
    kept = kept[(savings > 0) | (savings == savings.max())]
    problem = _Problem(merged[kept], costs[kept], misses)
    chosen = problem.greedy()
    # The greedy choice is no worse than the best single set, so only two or more could beat it.
    exact = len(kept) == 1 or problem.cost(chosen) <= np.sort(problem.costs)[:2].sum()
    if not (exact or greedy) and np.count_nonzero(problem.sets) <= _MOST_ENTRIES:
        solved, exact = problem.solved()
        chosen = min(chosen, problem.pruned(solved) or chosen, key=problem.cost)
    return Cover(np.sort(kept[chosen]), bool(exact))


@dataclass(frozen=True, eq=False)
class _Problem:
    sets: Flags
    costs: Floats
    misses: Floats

    def cost(self, chosen: list[int]) -> float:
        return float(self.costs[chosen].sum() + self.misses[~self.sets[chosen].any(axis=0)].sum())

    def greedy(self) -> list[int]:
        """Add the set that saves most until none saves anything."""
        sets, unpaid = self.sets.astype(np.float64), self.misses.copy()
        chosen: list[int] = []
        while True:
            savings = sets @ unpaid - self.costs
            best = int(savings.argmax())
            if chosen and savings[best] <= 0:
                return self.pruned(chosen)
            chosen.append(best)
            unpaid[self.sets[best]] = 0

    def pruned(self, chosen: list[int]) -> list[int]:
        """Drop the sets that later ones have made not worth their cost."""
        while len(chosen) > 1:
            alone = self.sets[chosen] & (self.sets[chosen].sum(axis=0) == 1)
            savings = alone @ self.misses - self.costs[chosen]
            if savings.min() > 0:
                break
            chosen = [one for one in chosen if one != chosen[savings.argmin()]]
        return chosen

    def solved(self) -> tuple[list[int], bool]:
        """The integer program: a variable for each set that is taken, and each item missed."""
        from scipy import optimize, sparse

        n_sets, n_items = self.sets.shape
        taken = sparse.csr_array(self.sets.T.astype(np.float64))
        blocks = [[taken, sparse.eye_array(n_items)], [np.ones((1, n_sets)), None]]
        found = optimize.milp(
            np.append(self.costs, self.misses),
            constraints=optimize.LinearConstraint(sparse.block_array(blocks), lb=1),
            integrality=np.arange(n_sets + n_items) < n_sets,
            bounds=optimize.Bounds(0, 1),
            options={"node_limit": _MOST_NODES, "mip_rel_gap": 0},
        )
        chosen = [] if found.x is None else np.flatnonzero(found.x[:n_sets] > 0.5).tolist()
        return chosen, found.status == 0


def _merged_items(sets: Flags) -> tuple[Flags, Ints]:
    """One item for all that are in the same sets, and how many it stands for."""
    sets = sets[:, sets.any(axis=0)]
    packed = np.ascontiguousarray(np.packbits(sets, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return sets[:, first], counts


def _undominated(sets: Flags, costs: Floats) -> Ints:
    """The sets that do not lie within one that is as cheap, cheapest first."""
    order = np.lexsort((-sets.sum(axis=1), costs))
    members = sets[order].astype(np.float32)
    within = members @ members.T == members.sum(axis=1, keepdims=True)
    return order[~np.tril(within, -1).any(axis=1)]

"""The pools of candidate rules, one for each class, from which minimal rules are chosen.

Interval rules grow one cut at a time by FOIL's gain, on sorted values and not on bins, so that a
threshold may fall in any gap between two rows. Equality rules are listed, or grown greedily.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map
from finmine._tabular.conditions import Condition, Interval, OneOf, plain_cut

Premise: TypeAlias = tuple[Condition, ...]
"""The tests of a rule. Until they are joined, an interval has one end."""
Pools: TypeAlias = list[list[Premise]]

_FEWEST_RUNS, _MOST_RUNS, _RUNS_OF_ALL_CLASSES = 8, 24, 240
_COLUMN_SHARE, _FEWEST_COLUMNS, _MOST_COLUMNS = 0.25, 3, 600
_ROWS, _ROWS_OF_A_CLASS = 2_000, 20
_MOST_LISTED = 8_000  # pairs of a row and a set of columns
_MOST_COMPLETE, _MOST_EQUALITIES = 200, 3_000  # for one class

Cuts: TypeAlias = tuple[Interval, ...]
"""Intervals that have one end each."""
Roles: TypeAlias = NDArray[np.int8]
_OUT, _FOR, _AGAINST = 0, 1, 2
_MOST_RULES, _MOST_CUTS = 3, 4
_GAP_BONUS = 0.05  # the share of its gain that a cut adds for a gap as wide as the spread


def interval_pools(values: Floats, y: Ints, spreads: Floats, seed: int) -> Pools:
    """Short rules from runs on random columns and rows, so that the runs find different ones."""
    n_classes = int(y.max()) + 1
    runs = min(max(_RUNS_OF_ALL_CLASSES // n_classes, _FEWEST_RUNS), _MOST_RUNS)
    pools: Pools = [[] for _ in range(n_classes)]
    for grown in parallel_map(
        _run, range(runs), values, y, spreads, seed, description="Growing rules"
    ):
        for pool, rules in zip(pools, grown, strict=True):
            pool += rules
    return pools


def complete_pools(values: Floats, y: Ints, spreads: Floats) -> Pools:
    """Interval rules that are enough for a consistent cover."""
    grower = _IntervalGrower.of(values, spreads)
    return [_all_of(grower.complete_rules(y == at), _MOST_COMPLETE) for at in range(y.max() + 1)]


def equality_pools(values: Floats, y: Ints, *, complete: bool) -> Pools:
    """In a small table, every rule of `column = value` tests that covers a row of its class.

    A larger one gets the stages of one greedy rule for each row that is still uncovered, and
    of only so many rows unless the pools must be `complete`.
    """
    classes = [y == label for label in range(y.max() + 1)]
    if 2 ** len(values) * len(y) <= _MOST_LISTED:
        return [list(_every_equality(values, positive)) for positive in classes]
    found = [_greedy_equalities(values, positive) for positive in classes]
    if complete:
        return [_all_of(premises, _MOST_EQUALITIES) for premises in found]
    return [list(islice(premises, _MOST_EQUALITIES)) for premises in found]


def _all_of(premises: Iterator[Premise], most: int) -> list[Premise]:
    found = list(islice(premises, most + 1))
    if len(found) > most:
        raise InputError(
            "The classes overlap so much that one would need hundreds of consistent rules. "
            "Ask for rules that tolerate noise, with `consistent=False`."
        )
    return found


def _run(run: int, values: Floats, y: Ints, spreads: Floats, seed: int) -> list[list[Cuts]]:
    rng = np.random.default_rng([seed, run])
    count = min(max(math.ceil(_COLUMN_SHARE * len(values)), _FEWEST_COLUMNS), _MOST_COLUMNS)
    columns = np.sort(rng.permutation(len(values))[:count])
    shuffled, labels = rng.permutation(len(y)), range(y.max() + 1)
    firsts = [shuffled[y[shuffled] == label][:_ROWS_OF_A_CLASS] for label in labels]
    rows = np.unique(np.concatenate([shuffled[:_ROWS], *firsts]))
    grower = _IntervalGrower.of(values[np.ix_(columns, rows)], spreads[columns])
    return [
        [
            tuple(replace(cut, column=int(columns[cut.column])) for cut in cuts)
            for cuts in grower.short_rules(y[rows] == label)
        ]
        for label in labels
    ]


def _every_equality(values: Floats, positive: Flags) -> Iterator[Premise]:
    for size in range(1, len(values) + 1):
        for columns in combinations(range(len(values)), size):
            for row in sorted(set(map(tuple, values[list(columns)][:, positive].T.tolist()))):
                yield tuple(OneOf(at, (value,)) for at, value in zip(columns, row, strict=True))


def _greedy_equalities(values: Floats, positive: Flags) -> Iterator[Premise]:
    uncovered = positive.copy()
    while uncovered.any():
        row = values[:, uncovered.argmax()]
        left = np.flatnonzero(uncovered | ~positive)
        premise: Premise = ()
        while not positive[left].all():
            matches = values[:, left] == row[:, None]
            right, kept = matches[:, positive[left]].sum(axis=1), matches.sum(axis=1)
            helps = kept - right < np.count_nonzero(~positive[left])
            if not helps.any():
                break
            gains = right * np.log(right / kept / positive[left].mean())
            column = int(np.where(helps, gains, -np.inf).argmax())
            premise, left = (*premise, OneOf(column, (float(row[column]),))), left[matches[column]]
            yield premise
        uncovered[left] = False


@dataclass(frozen=True, eq=False)
class _IntervalGrower:
    """A table of columns × rows, with each column's rows in rising `order`.

    >>> grower = _IntervalGrower.of(np.array([[1.0, 2.0, 8.0, 9.0]]), np.ones(1))
    >>> [(cut.low, cut.high) for (cut,) in grower.short_rules(np.arange(4) > 1)]
    [(5.0, inf)]
    """

    values: Floats
    order: Ints
    rising: Floats
    spreads: Floats

    @classmethod
    def of(cls, values: Floats, spreads: Floats) -> Self:
        values = np.ascontiguousarray(values)
        order = np.argsort(values, axis=1)
        return cls(values, order, np.take_along_axis(values, order, axis=1), spreads)

    def short_rules(self, positive: Flags) -> Iterator[Cuts]:
        """Every stage of a few rules, each grown on the positives that the earlier ones left."""
        roles = _roles(positive)
        for _ in range(_MOST_RULES):
            cuts: Cuts = ()
            left, best, done = roles, -math.inf, np.zeros_like(positive)
            while len(cuts) < _MOST_CUTS and (cut := self._best_cut(left)):
                cuts = self._settled((*cuts, cut), roles)
                yield cuts
                left = self._admitted(cuts, roles)
                _, right, wrong = np.bincount(left, minlength=3)
                if (worth := right - wrong - len(cuts)) > best:
                    best, done = worth, left == _FOR
            roles = roles * ~done
            if not cuts or np.count_nonzero(roles == _FOR) <= 1:
                return

    def complete_rules(self, positive: Flags) -> Iterator[Cuts]:
        """Rules that cover every positive, and only those negatives that equal a positive."""
        roles = _roles(positive)
        while (roles == _FOR).any():
            cuts: Cuts = ()
            left = roles
            while cut := self._best_cut(left):
                cuts, left = (*cuts, cut), self._admitted((cut,), left)
            yield cuts
            roles = roles * (left != _FOR)

    def _settled(self, cuts: Cuts, roles: Roles) -> Cuts:
        """Move each earlier cut to its best place, now that the last one shares its work."""
        for place in range(len(cuts) - 1):
            before, after = cuts[:place], cuts[place + 1 :]
            moved = self._best_cut(self._admitted(before + after, roles), cuts[place].column)
            cuts = (*before, moved or cuts[place], *after)
        return cuts

    def _admitted(self, cuts: Cuts, roles: Roles) -> Roles:
        for cut in cuts:
            roles = roles * cut.holds(self.values[cut.column])
        return roles

    def _best_cut(self, roles: Roles, only: int | None = None) -> Interval | None:
        start, stop = (0, len(self.values)) if only is None else (only, only + 1)
        column, is_floor, below, above = _best_gap(
            self.order, self.rising, self.spreads, roles, start, stop
        )
        if column < 0:
            return None
        at = plain_cut(below, above)
        return Interval(column, low=at) if is_floor else Interval(column, high=at)


def _roles(positive: Flags) -> Roles:
    return np.where(positive, _FOR, _AGAINST).astype(np.int8)


@kernel
def _best_gap(
    order: Ints, rising: Floats, spreads: Floats, roles: Roles, start: int, stop: int
) -> tuple[int, bool, float, float]:
    """The column, whether to keep the upper side, and the values on both sides of the best cut.

    Small samples have many cuts of equal gain, and the one with the widest gap lasts best.
    """
    total = n_for = 0
    for role in roles:
        total += role != _OUT
        n_for += role == _FOR
    best, found = -1.0, (-1, False, 0.0, 0.0)
    if n_for in (0, total):
        return found
    logs = np.zeros(total + 1)
    for count in range(1, total + 1):
        logs[count] = math.log(count)
    before = logs[n_for] - logs[total]
    places = np.empty(len(roles) + 1, np.int64)
    for column in range(start, stop):
        rows, values, kept = order[column], rising[column], 0
        for place in range(len(rows)):  # with no branch, which would be a coin toss here
            places[kept] = place
            kept += roles[rows[place]] != _OUT
        hits, bonus = 0, _GAP_BONUS / spreads[column]
        for seen in range(1, total):
            hits += roles[rows[places[seen - 1]]] == _FOR
            below, above, rest = values[places[seen - 1]], values[places[seen]], n_for - hits
            under = hits * (logs[hits] - logs[seen] - before)
            over = rest * (logs[rest] - logs[total - seen] - before)
            gain = max(under, over, 0.0) * (1 + bonus * (above - below))
            if gain > best and above > below:
                best, found = gain, (column, over > under, below, above)
    return found

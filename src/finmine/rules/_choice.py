"""Trim one class's candidate rules until they are minimal, and choose the cheapest cover."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.conditions import Condition, Interval
from finmine.rules._candidates import Premise
from finmine.rules._cover import cheapest_cover
from finmine.rules._rule import Rule

# Prices are in training errors. They rise with the root of a class's size, as chance gains do.
_RULE_PRICE, _CONDITION_PRICE, _SMALL_CLASS = 1.0, 0.5, 25


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The minimal rules of one class, and the class's rows that each `covers`.

    `sizes` counts each rule's tests. `slips` counts the copies that it gets wrong, for each copy of
    the table: those of other classes, and those that it loses of rows that it covers.
    """

    rules: list[Rule]
    covers: Flags
    sizes: Ints
    slips: Floats
    trust: Floats

    @classmethod
    def of(
        cls, pool: Iterable[Premise], label: int, values: Floats, y: Ints, consistent: bool
    ) -> Self | None:
        """`values` is columns × rows, and may go on with whole copies of the `len(y)` rows."""
        positive, n_classes = y == label, int(y.max()) + 1
        real = values[:, : len(y)]
        trimmed = (_trimmed(each, real, positive, consistent) for each in dict.fromkeys(pool))
        found = []
        for premise in dict.fromkeys(filter(None, trimmed)):
            covered = Rule(premise, label, ()).covers(values).reshape(-1, len(y))
            counts = np.bincount(y[covered[0]], minlength=n_classes)
            if not 0 < counts[label] >= (counts.sum() if consistent else counts.max()):
                continue
            slipped = np.count_nonzero(np.where(positive, covered[0] & ~covered[1:], covered[1:]))
            trust = (np.count_nonzero(covered & positive) + 1) / (np.count_nonzero(covered) + 2)
            rule = Rule(_joined(premise), label, tuple(map(float, counts)))
            slips = slipped / max(len(covered) - 1, 1)
            found.append((rule, covered[0, positive], len(premise), slips, trust))
        if not found:
            return None
        rules, *figures = zip(*found, strict=True)
        return cls(list(rules), *map(np.array, figures))

    def fewest(self) -> Ints:
        """The fewest rules that cover all rows; among those, the shortest and then the widest."""
        ties = self.sizes + 1 - self.covers.mean(axis=1)
        return cheapest_cover(self.covers, 1 + ties / (ties.max() * self.covers.shape[1])).chosen

    def cheapest(self, markup: float) -> Ints:
        """The rules with the least sum of errors and prices."""
        unit = markup * math.sqrt(max(self.covers.shape[1] / _SMALL_CLASS, 1))
        wrong = np.array([rule.covered - rule.correct for rule in self.rules])
        prices = unit * (_RULE_PRICE + _CONDITION_PRICE * self.sizes)
        return cheapest_cover(self.covers, prices + wrong + self.slips, miss=1).chosen


def _trimmed(premise: Premise, values: Floats, positive: Flags, consistent: bool) -> Premise:
    """Drop tests, the latest first, while that adds no error to the rule."""
    tests = list(premise)
    worth = np.where(positive, 0 if consistent else -1, 1)
    fails = np.array([~test.holds(values[test.column]) for test in tests])
    while len(tests) > 1:
        stopped_once = np.flatnonzero(fails.sum(axis=0, dtype=np.int32) == 1)
        savings = fails[:, stopped_once] @ worth[stopped_once]
        if savings.min() > 0:
            break
        weakest = len(tests) - 1 - int(savings[::-1].argmin())
        del tests[weakest]
        fails = np.delete(fails, weakest, axis=0)
    return tuple(tests)


def _joined(premise: Premise) -> Premise:
    """A floor and a ceiling on one column become one interval."""
    joined: dict[int, Condition] = {}
    for test in premise:
        other = joined.get(test.column)
        joined[test.column] = (
            Interval(test.column, max(test.low, other.low), min(test.high, other.high))
            if isinstance(test, Interval) and isinstance(other, Interval)
            else test
        )
    return tuple(joined.values())

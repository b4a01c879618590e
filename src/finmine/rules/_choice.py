"""One class's candidate rules, with their prices, and the cheapest cover of that class."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.rules._cover import cheapest_cover
from finmine.rules._rule import Rule
from finmine.rules._tidy import Premise, joined, tidied

# Prices are in training errors. They rise with the root of a class's size, as chance gains do.
_RULE_PRICE, _CONDITION_PRICE, _SMALL_CLASS = 1.0, 0.5, 25
_SLIP_PRICE = 0.3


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

    @classmethod
    def of(
        cls, pool: Iterable[Premise], label: int, values: Floats, y: Ints, consistent: bool
    ) -> Self | None:
        """`values` is columns × rows, and may go on with whole copies of the `len(y)` rows."""
        positive, n_classes = y == label, int(y.max()) + 1
        real = values[:, : len(y)]
        trimmed = (tidied(each, real, positive, consistent) for each in dict.fromkeys(pool) if each)
        found = []
        for premise in dict.fromkeys(trimmed):
            covered = Rule(premise, label, ()).covers(values).reshape(-1, len(y))
            counts = np.bincount(y[covered[0]], minlength=n_classes)
            if not 0 < counts[label] >= (counts.sum() if consistent else counts.max()):
                continue
            slipped = np.count_nonzero(np.where(positive, covered[0] & ~covered[1:], covered[1:]))
            rule = Rule(joined(premise), label, tuple(map(float, counts)))
            slips = slipped / max(len(covered) - 1, 1)
            found.append((rule, covered[0, positive], len(premise), slips))
        if not found:
            return None
        rules, *figures = zip(*found, strict=True)
        return cls(list(rules), *map(np.array, figures))

    def fewest(self) -> Ints:
        """The fewest rules that cover all rows; among those, short, steady and wide ones."""
        ties = self.sizes + _SLIP_PRICE * self.slips + 1 - self.covers.mean(axis=1)
        return cheapest_cover(self.covers, 1 + ties / (ties.max() * self.covers.shape[1])).chosen

    def cheapest(self, markup: float, *, greedy: bool) -> Ints:
        """The rules with the least sum of errors and prices."""
        unit = markup * math.sqrt(max(self.covers.shape[1] / _SMALL_CLASS, 1))
        wrong = np.array([rule.covered - rule.correct for rule in self.rules])
        prices = unit * (_RULE_PRICE + _CONDITION_PRICE * self.sizes)
        costs = prices + wrong + _SLIP_PRICE * self.slips
        return cheapest_cover(self.covers, costs, miss=1, greedy=greedy).chosen

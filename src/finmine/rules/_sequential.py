"""Sequential covering: RIPPER's for one class, and a variant that takes the classes in any turn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags
from finmine.rules._length import exception_bits, rule_bits
from finmine.rules._search import Search, Tests, bits, worth

_SURPLUS_BITS = 64
"""Rules are added until the description is this much longer than its shortest so far."""


class Covering:
    """At `most` so many rules for one class among some rows (Cohen 1995)."""

    def __init__(self, search: Search, rows: Flags, most: int) -> None:
        self._search, self._rows, self._most = search, rows, most
        self._own, self._others = search.tally(rows)
        self._n_tests = search.n_tests

    def rules(self, optimizations: int) -> list[Tests]:
        """Cover the class, then in each pass rethink every rule and cover what is left."""
        rules = self._shortened(self._extended([]))
        for _ in range(optimizations):
            self._search.reshuffle()
            earlier, later = np.zeros_like(self._rows), self._times_covered(rules)
            for place, rule in enumerate(rules):
                later -= self._search.covered(rule, self._rows)
                rules[place] = self._rethought(rule, earlier, later > 0)
                earlier |= self._search.covered(rules[place], self._rows)
            rules = self._shortened(self._extended(rules))
        return rules

    def _extended(self, rules: list[Tests]) -> list[Tests]:
        search, left = self._search, self._rows & (self._times_covered(rules) == 0)
        shortest = self._length(rules, self._rows & ~left)
        while len(rules) < self._most:
            growing, pruning = search.thirds(left)
            rule = search.pruned(search.grown((), growing), pruning)
            covered = search.covered(rule, left)
            if not rule or worth(*search.tally(covered)) <= 0:
                return rules
            left &= ~covered
            length = self._length([*rules, rule], self._rows & ~left)
            if length > shortest + _SURPLUS_BITS:
                return rules
            rules, shortest = [*rules, rule], min(shortest, length)
        return rules

    def _rethought(self, rule: Tests, earlier: Flags, later: Flags) -> Tests:
        """The rule, its revision or its replacement: whichever describes the rows most briefly."""
        search = self._search
        growing, pruning = search.thirds(self._rows & ~earlier)
        rivals = [rule]
        for start in (rule, ()):
            if grown := search.grown(start, growing):
                # The whole set errs least where the rule alone covers most own rows net of others.
                net = [own - others for own, others in search.tallies(grown, pruning & ~later)]
                rivals.append(grown[: net.index(max(net)) + 1])
        rest = earlier | later
        return min(
            rivals,
            key=lambda rival: self._length([rival], rest | search.covered(rival, self._rows)),
        )

    def _shortened(self, rules: list[Tests]) -> list[Tests]:
        """Drop, from the last, each rule without which the description is no longer."""
        times = self._times_covered(rules)
        shortest = self._length(rules, times > 0)
        for place in reversed(range(len(rules))):
            others = rules[:place] + rules[place + 1 :]
            fewer = times - self._search.covered(rules[place], self._rows)
            if (length := self._length(others, fewer > 0)) <= shortest:
                rules, times, shortest = others, fewer, length
        return rules

    def _times_covered(self, rules: Sequence[Tests]) -> NDArray[np.int32]:
        times = np.zeros(len(self._rows), np.int32)
        for rule in rules:
            times += self._search.covered(rule, self._rows)
        return times

    def _length(self, rules: Sequence[Tests], covered: Flags) -> float:
        own, others = self._search.tally(covered)
        size = self._own + self._others
        return sum(rule_bits(len(rule), self._n_tests) for rule in rules) + exception_bits(
            own + others, size - own - others, others, self._own - own
        )


def interleaved(
    searches: Sequence[Search], rows: Flags, purity: float, min_benefit: float, most: int
) -> list[tuple[Search, Tests]]:
    """Grow a rule for each class by information gain, keep the best, and go on without its rows.

    A rule needs a `worth` of `min_benefit` on held-out rows, and must save more bits than it takes.
    """
    rules: list[tuple[Search, Tests]] = []
    while len(rules) < most:
        offers = []
        for search in searches:
            growing, pruning = search.thirds(rows)
            rule = search.pruned(search.grown((), growing, purity, foil=False), pruning)
            benefit = worth(*search.tally(search.covered(rule, pruning)))
            if rule and benefit >= min_benefit and _pays(search, rule, rows):
                offers.append((benefit, search, rule))
        if not offers:
            return rules
        _, search, rule = max(offers, key=lambda offer: offer[0])
        rules.append((search, rule))
        rows = rows & ~search.covered(rule, rows)
    return rules


def _pays(search: Search, rule: Tests, rows: Flags) -> bool:
    (all_p, all_n), (p, n) = search.tally(rows), search.tally(search.covered(rule, rows))
    saved = bits(all_p, all_n) - bits(p, n) - bits(all_p - p, all_n - n)
    return p * all_n > n * all_p and saved > rule_bits(len(rule), search.n_tests)

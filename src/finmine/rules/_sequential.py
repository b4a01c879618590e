"""Sequential covering: RIPPER's for one class, and a variant that takes the classes in any turn."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Flags
from finmine.rules._length import exception_bits, rule_bits
from finmine.rules._search import Search, Tests, bits, worth

_SURPLUS_BITS = 64
"""Rules are added until the description is this much longer than its shortest so far."""


class Covering:
    """The rules for one class among some rows, by Cohen's "Fast effective rule induction"."""

    def __init__(self, search: Search, rows: Flags) -> None:
        self._search, self._rows = search, rows
        self._own, self._others = search.tally(rows)
        self._n_tests = search.n_tests

    def rules(self, optimizations: int) -> list[Tests]:
        """Cover the class, then in each pass rethink every rule and cover what is left."""
        rules = self._shortened(self._extended([]))
        for _ in range(optimizations):
            self._search.reshuffle()
            for place in range(len(rules)):
                rules[place] = self._rethought(rules[:place], rules[place], rules[place + 1 :])
            rules = self._shortened(self._extended(rules))
        return rules

    def _extended(self, rules: list[Tests]) -> list[Tests]:
        search, shortest = self._search, self._length(rules)
        left = self._rows & ~self._covered(rules)
        while True:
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

    def _rethought(self, before: list[Tests], rule: Tests, after: list[Tests]) -> Tests:
        """The rule, its revision or its replacement: whichever describes the rows most briefly."""
        search, earlier, later = self._search, self._covered(before), self._covered(after)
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
        times = np.zeros(len(self._rows), np.int32)
        for rule in rules:
            times += self._search.covered(rule, self._rows)
        shortest = self._length(rules, times > 0)
        for place in reversed(range(len(rules))):
            others = rules[:place] + rules[place + 1 :]
            fewer = times - self._search.covered(rules[place], self._rows)
            if (length := self._length(others, fewer > 0)) <= shortest:
                rules, times, shortest = others, fewer, length
        return rules

    def _covered(self, rules: Sequence[Tests]) -> Flags:
        covered = np.zeros_like(self._rows)
        for rule in rules:
            covered |= self._search.covered(rule, self._rows)
        return covered

    def _length(self, rules: Sequence[Tests], covered: Flags | None = None) -> float:
        own, others = self._search.tally(self._covered(rules) if covered is None else covered)
        size = self._own + self._others
        return sum(rule_bits(len(rule), self._n_tests) for rule in rules) + exception_bits(
            own + others, size - own - others, others, self._own - own
        )


def interleaved(
    searches: Sequence[Search], rows: Flags, purity: float, min_benefit: float
) -> list[tuple[Search, Tests]]:
    """Grow a rule for each class by information gain, keep the best, and go on without its rows.

    A rule needs a `worth` of `min_benefit` on held-out rows, and must save more bits than it takes.
    """
    rules: list[tuple[Search, Tests]] = []
    while True:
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


def _pays(search: Search, rule: Tests, rows: Flags) -> bool:
    (all_p, all_n), (p, n) = search.tally(rows), search.tally(search.covered(rule, rows))
    saved = bits(all_p, all_n) - bits(p, n) - bits(all_p - p, all_n - n)
    return p * all_n > n * all_p and saved > rule_bits(len(rule), search.n_tests)

"""Rules that answer for every row: the first that covers it, or else the nearest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Columns
from finmine._tabular.conditions import Condition, Interval
from finmine.rules._rule import Rule, RuleSet


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each row: the place of its `rule`, whether that `covered` it, and the class `labels`.

    `probabilities` is rows × classes. Where there is no rule at all, `rule` is -1.
    """

    rule: Ints
    covered: Flags
    labels: Ints
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class NearestRules:
    """A row's distance from a rule adds up its misses, each divided by its column's spread."""

    rule_set: RuleSet
    spreads: Floats

    @property
    def tested(self) -> list[int]:
        """The columns that the rules test, in the order in which they first appear."""
        tests = (test for rule in self.rule_set.rules for test in rule.conditions)
        return list(dict.fromkeys(test.column for test in tests))

    def on_tested(self) -> Self:
        """The same rules, for a table of the `tested` columns alone."""
        tested, old = self.tested, self.rule_set
        place = {column: at for at, column in enumerate(tested)}
        rules = tuple(
            replace(
                rule, conditions=tuple(replace(c, column=place[c.column]) for c in rule.conditions)
            )
            for rule in old.rules
        )
        columns = Columns(tuple(old.columns[column] for column in tested))
        return type(self)(replace(old, rules=rules, columns=columns), self.spreads[tested])

    def with_classes(self, order: Ints) -> Self:
        """The same rules, with the class that was number `order[i]` as number i."""
        old, place = self.rule_set, np.argsort(order)
        *rules, default = (
            Rule(rule.conditions, int(place[rule.label]), tuple(rule.counts[at] for at in order))
            for rule in (*old.rules, old.default)
        )
        classes = tuple(old.classes[at] for at in order)
        return replace(self, rule_set=RuleSet(tuple(rules), default, old.columns, classes))

    def decide(self, values: Floats) -> Verdicts:
        """Classify `values`, columns × rows. An uncovered row's odds move halfway to even."""
        rules = self.rule_set.rules
        place = self.rule_set.first_match(values)
        covered = place >= 0
        if rules:
            outside = values[:, ~covered]
            distances = [
                sum(_miss(c, outside[c.column]) / self.spreads[c.column] for c in rule.conditions)
                for rule in rules
            ]
            place[~covered] = np.argmin(distances, axis=0)
        answers = (*rules, self.rule_set.default)
        shares = np.array([rule.probabilities for rule in answers])[place]
        if rules:
            shares[~covered] = (shares[~covered] + 1 / shares.shape[1]) / 2
        return Verdicts(place, covered, np.array([rule.label for rule in answers])[place], shares)

    def to_state(self) -> State:
        return {**self.rule_set.to_state(), "spreads": self.spreads}

    @classmethod
    def from_state(cls, state: State, columns: Columns, classes: Sequence[object]) -> Self:
        rule_set = RuleSet.from_state(state, columns, classes)
        spreads = stored_array(state, "spreads", np.float64, len(columns))
        if not (spreads > 0).all() or not all(rule.conditions for rule in rule_set.rules):
            raise ValueError("a spread is not above 0, or a rule has no condition")
        return cls(rule_set, spreads)


def _miss(condition: Condition, values: Floats) -> Floats:
    if isinstance(condition, Interval):
        return np.abs(values - values.clip(condition.low, condition.high))
    return np.abs(values[:, None] - condition.values).min(axis=1, initial=np.inf)

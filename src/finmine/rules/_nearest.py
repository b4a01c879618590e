"""Rules that answer for every row: the first that covers it, or else the nearest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Columns, EncodedTable
from finmine._tabular.conditions import Condition, Interval
from finmine.rules._rule import Rule, RuleSet


@dataclass(frozen=True, eq=False)
class RulePredictions:
    """For each row: the place of its `rule`, whether that `covered` it, and the class `labels`.

    `probabilities` is rows × classes. Where there is no rule at all, `rule` is -1.
    """

    rule: Ints
    covered: Flags
    labels: Ints
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class NearestRules:
    """Rules that answer for every row: the first that covers it, or else the nearest.

    A row's distance from a rule is the sum of the amounts by which it misses the conditions, each
    divided by its column's spread. `print` shows the rules.

    Attributes
    ----------
    rule_set : RuleSet
        The rules, in the order in which they are tried.
    spreads : ndarray of float
        The standard deviation of each training column.
    classes : ndarray
        The class labels.

    Examples
    --------
    >>> from finmine.rules import minimal_rules
    >>> rules = minimal_rules({"x": [1, 2, 3, 7, 8, 9]}, list("aaabbb"))
    >>> rules.explain({"x": [4, 6]}).rows()
    [('a', 1, True), ('b', 2, True)]
    """

    rule_set: RuleSet
    spreads: Floats
    classes: NDArray[Any]

    def __str__(self) -> str:
        return self.as_text(lambda rule: rule.premise(self.rule_set.columns))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of a table that has the training table's columns."""
        return self.classes[self.decide(finite_values(self.rule_set.columns.encode(X))).labels]

    def explain(self, X: Any) -> pl.DataFrame:
        """Each row's `prediction`, its `rule_number`, and whether that rule `covered` it."""
        return self.explained(self.decide(finite_values(self.rule_set.columns.encode(X))))

    def explained(self, predictions: RulePredictions) -> pl.DataFrame:
        """The predictions as a table, with the rules numbered from 1."""
        return pl.DataFrame(
            {
                "prediction": pl.Series(self.classes.tolist()).gather(predictions.labels),
                "rule_number": pl.Series(predictions.rule + 1).replace(0, None),
                "covered": predictions.covered,
            }
        )

    def as_text(self, premise: Callable[[Rule], str]) -> str:
        """The numbered rules, with the conditions of each in the words that `premise` gives."""
        if not self.rule_set.rules:
            return f"ALWAYS {self.classes[self.rule_set.default.label]}"
        lines = [
            f"{number}. IF {premise(rule)} THEN {self.classes[rule.label]}  "
            f"({rule.correct:,.0f} of {rule.covered:,.0f})"
            for number, rule in enumerate(self.rule_set.rules, 1)
        ]
        return "\n".join([*lines, "The first rule that holds decides. If none does, the nearest."])

    @property
    def tested(self) -> list[int]:
        """The columns that the rules test."""
        tests = (test for rule in self.rule_set.rules for test in rule.conditions)
        return sorted({test.column for test in tests})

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
        rule_set = replace(old, rules=rules, columns=columns)
        return replace(self, rule_set=rule_set, spreads=self.spreads[tested])

    def decide(self, values: Floats) -> RulePredictions:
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
        return RulePredictions(
            place, covered, np.array([rule.label for rule in answers])[place], shares
        )

    def to_state(self) -> State:
        return {**self.rule_set.to_state(), "spreads": self.spreads}

    @classmethod
    def from_state(cls, state: State, columns: Columns, classes: NDArray[Any]) -> Self:
        rule_set = RuleSet.from_state(state, columns, classes.tolist())
        spreads = stored_array(state, "spreads", np.float64, len(columns))
        if not (spreads > 0).all() or not all(rule.conditions for rule in rule_set.rules):
            raise ValueError("a spread is not above 0, or a rule has no condition")
        return cls(rule_set, spreads, classes)


def finite_values(table: EncodedTable) -> Floats:
    """The table as columns × rows. A distance from a rule needs a number in every cell."""
    for column, values in zip(table.columns, table.values, strict=True):
        if column.is_categorical or not np.isfinite(values).all():
            raise InputError(
                f'Minimal rules need a number in every cell, and "{column.name}" has text or '
                "gaps. RIPPER takes such a table."
            )
    return table.values


def _miss(condition: Condition, values: Floats) -> Floats:
    if isinstance(condition, Interval):
        return np.abs(values - values.clip(condition.low, condition.high))
    return np.abs(values[:, None] - condition.values).min(axis=1, initial=np.inf)

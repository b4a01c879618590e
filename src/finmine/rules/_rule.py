"""IF-THEN rules, and the sets of them that classify."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.stored import State
from finmine._core.words import class_counts
from finmine._tabular.columns import Columns
from finmine._tabular.conditions import Condition, stored_condition


@dataclass(frozen=True)
class Rule:
    """IF every condition holds THEN a class.

    Attributes
    ----------
    conditions : tuple
        The tests. Each has its `column`, and either the ends `low` and `high` or a set of `values`.
    label : int
        The rule's class, as a position among the classes.
    counts : tuple of float
        The weight of each class among the training rows that the rule answers for.

    Examples
    --------
    >>> from finmine.rules import RIPPER
    >>> rule = RIPPER().fit({"late": [0, 0, 10] * 20}, [0, 0, 1] * 20).rules_.rules[0]
    >>> rule.conditions[0].low, rule.label, rule.covered
    (5.0, 1, 20.0)
    """

    conditions: tuple[Condition, ...]
    label: int
    counts: tuple[float, ...]

    @property
    def covered(self) -> float:
        """The weight of the training rows that the rule answers for."""
        return sum(self.counts)

    @property
    def correct(self) -> float:
        """The weight of those that are of its class."""
        return self.counts[self.label]

    @property
    def probabilities(self) -> Floats:
        """Laplace's estimate, but for half a row more of `label`, which settles a tie."""
        counts = np.add(self.counts, 1.0)
        counts[self.label] += 0.5
        return counts / counts.sum()

    def covers(self, values: Floats) -> Flags:
        """Which rows meet every condition. `values` is columns × rows."""
        covered = np.ones(values.shape[1], dtype=bool)
        for condition in self.conditions:
            covered &= condition.holds(values[condition.column])
        return covered

    def premise(self, columns: Columns) -> str:
        """The conditions in the user's names and units."""
        return " AND ".join(each.words(columns[each.column]) for each in self.conditions)

    def to_state(self) -> State:
        return {
            "conditions": [condition.to_state() for condition in self.conditions],
            "label": int(self.label),
            "counts": [float(count) for count in self.counts],
        }

    @classmethod
    def from_state(cls, state: State, columns: Columns, n_classes: int) -> Self:
        label, counts = int(state["label"]), tuple(map(float, state["counts"]))
        if label not in range(n_classes) or len(counts) != n_classes:
            raise ValueError("a rule names a class outside the model")
        conditions = tuple(stored_condition(each, columns) for each in state["conditions"])
        return cls(conditions, label, counts)


@dataclass(frozen=True)
class RuleSet:
    """Rules in order, of which the first that covers a row decides.

    Attributes
    ----------
    rules : tuple of Rule
        The rules, in the order in which they are tried.
    default : Rule
        It has no condition, and takes the rows that no rule covers.
    columns : Columns
        The columns that the conditions refer to.
    classes : tuple of str
        The names of the classes.
    voting : bool
        Whether all the rules that cover a row decide, each voting with its `probabilities`.

    Examples
    --------
    >>> from finmine.rules import RIPPER
    >>> rules = RIPPER().fit({"late": [0, 0, 10] * 20}, ["good", "good", "bad"] * 20).rules_
    >>> print(rules)
    IF late > 5 THEN bad  (bad: 20, good: 0; 100% right)
    ELSE good  (bad: 0, good: 40; 100% right)
    >>> rules.first_match(np.array([[45.0, 5.0]])).tolist()
    [0, -1]
    """

    rules: tuple[Rule, ...]
    default: Rule
    columns: Columns
    classes: tuple[str, ...]
    voting: bool = False

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        lines = []
        for place, rule in enumerate(self.rules):
            start = "ELSE IF" if place and not self.voting else "IF"
            lines.append(f"{start} {rule.premise(self.columns)} THEN {self._conclusion(rule)}")
        last = "IF no rule holds THEN" if self.voting else "ELSE"
        if not lines:
            last = "ALWAYS"
        return "\n".join([*lines, f"{last} {self._conclusion(self.default)}"])

    def first_match(self, values: Floats) -> Ints:
        """The place of the first rule that covers each row, or -1. `values` is columns × rows."""
        first = np.full(values.shape[1], -1)
        for place in reversed(range(len(self))):
            first[self.rules[place].covers(values)] = place
        return first

    def probabilities(self, values: Floats) -> Floats:
        """The probability of each class, as rows × classes."""
        shares = np.array([rule.probabilities for rule in (*self.rules, self.default)])
        if not self.voting:
            return shares[self.first_match(values)]
        votes = np.zeros((values.shape[1], len(self.classes)))
        for rule, vote in zip(self.rules, shares, strict=False):
            votes[rule.covers(values)] += vote
        votes[~votes.any(axis=1)] = shares[-1]
        return votes / votes.sum(axis=1, keepdims=True)

    def to_state(self) -> State:
        rules = [rule.to_state() for rule in self.rules]
        return {"rules": rules, "default": self.default.to_state(), "voting": self.voting}

    @classmethod
    def from_state(cls, state: State, columns: Columns, classes: Sequence[object]) -> Self:
        *rules, default = (
            Rule.from_state(rule, columns, len(classes))
            for rule in (*state["rules"], state["default"])
        )
        return cls(tuple(rules), default, columns, tuple(map(str, classes)), bool(state["voting"]))

    def _conclusion(self, rule: Rule) -> str:
        if not rule.covered:
            return f"{self.classes[rule.label]}  (no training row)"
        counts = class_counts(rule.counts, self.classes)
        return f"{self.classes[rule.label]}  ({counts}; {rule.correct / rule.covered:.0%} right)"

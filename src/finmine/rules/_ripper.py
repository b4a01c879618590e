"""RIPPER, the classifier."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import require_choice
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable
from finmine._tabular.conditions import Condition
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine.rules._rule import Rule, RuleSet
from finmine.rules._search import Search, Tests
from finmine.rules._sequential import Covering, interleaved


class RIPPER(TableClassifier):
    """A short list of IF-THEN rules (Cohen 1995). Once fitted, `print` shows its `rules_`.

    With `growth="foil"` the classes are covered in turn from the rarest, and the rules of each are
    rethought `optimizations` times. With "information", a rule grows by information gain up to
    `purity`, needs a (right - wrong) / covered of `min_benefit` on held-out rows, and may be for
    any class. Either way, a rule grows on at least `min_cover` rows of its class. There are at
    most `max_rules` for each class: where rows repeat, every accident would earn one.

    The rules apply in the `order` "learnt". For "quality" (the most accurate first) and "vote"
    (all that hold have a say), each class has rules of its own against all other rows.

    >>> loans = {"days late": [0, 10, 45, 60] * 30, "home": ["own"] * 60 + ["rent"] * 60}
    >>> print(RIPPER().fit(loans, ["good"] * 60 + ["good", "good", "bad", "bad"] * 15))
    IF home = rent AND days late > 30 THEN bad  (bad: 30, good: 0; 100% right)
    ELSE good  (bad: 0, good: 90; 100% right)
    """

    rules_: RuleSet

    def __init__(
        self,
        growth: Literal["foil", "information"] = "foil",
        *,
        order: Literal["learnt", "quality", "vote"] = "learnt",
        optimizations: int = 2,
        max_rules: int = 64,
        min_cover: float = 2,
        purity: float = 0.9,
        min_benefit: float = 0.25,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.growth = growth
        self.order = order
        self.optimizations = optimizations
        self.max_rules = max_rules
        self.min_cover = min_cover
        self.purity = purity
        self.min_benefit = min_benefit
        self.categorical = categorical
        self.random_state = random_state

    def __str__(self) -> str:
        return str(self.rules_) if hasattr(self, "rules_") else repr(self)

    def _fit(self, examples: TrainingTable) -> None:
        require_choice("growth", self.growth, ("foil", "information"))
        require_choice("order", self.order, ("learnt", "quality", "vote"))
        self._require_at_least(optimizations=0, max_rules=1, min_cover=1, purity=0, min_benefit=-1)
        values, left = examples.table.values, np.ones(len(examples), dtype=bool)
        rules = []
        for search, tests in self._search(examples):
            covered = search.covered(tests, left)
            rules.append(_counted(search.conditions(tests), search.label, covered, examples))
        if self.order == "quality":
            rules.sort(key=lambda rule: -rule.probabilities[rule.label])
        for place, rule in enumerate(rules):
            covered = rule.covers(values)
            if self.order != "vote":
                rules[place] = _counted(rule.conditions, rule.label, covered & left, examples)
            left &= ~covered
        self.rules_ = RuleSet(
            tuple(rule for rule in rules if rule.covered),
            _counted((), int(self._tie_order[0]), left, examples),
            self.columns_,
            tuple(map(str, self.classes_)),
            voting=self.order == "vote",
        )

    def _search(self, examples: TrainingTable) -> Iterator[tuple[Search, Tests]]:
        seed = int(np.random.default_rng(self.random_state).integers(2**32))
        rows, in_turn = examples.weights > 0, self.order == "learnt"
        labels = self._tie_order[::-1].tolist()
        searches = (Search(examples, label, float(self.min_cover), seed) for label in labels)
        if self.growth == "information":
            for rivals in [list(searches)] if in_turn else ([one] for one in searches):
                limits = float(self.purity), self.min_benefit, self.max_rules * len(rivals)
                yield from interleaved(rivals, rows, *limits)
            return
        # In an ordered list the commonest class needs no rules, as it takes whatever is left.
        for _, search in zip(labels[:-1] if in_turn else labels, searches, strict=False):
            for tests in Covering(search, rows, self.max_rules).rules(int(self.optimizations)):
                yield search, tests
                if in_turn:
                    rows = rows & ~search.covered(tests, rows)

    def _probabilities(self, table: EncodedTable) -> Floats:
        return self.rules_.probabilities(table.values)

    def _fitted_state(self) -> State:
        return {"rules": self.rules_.to_state()}

    def _restore(self, state: State) -> None:
        self.rules_ = RuleSet.from_state(state["rules"], self.columns_, self.classes_.tolist())


def _counted(
    conditions: tuple[Condition, ...], label: int, rows: Flags, examples: TrainingTable
) -> Rule:
    """The rule with the class counts of `rows`. It keeps its `label` unless that is outnumbered."""
    counts = np.bincount(examples.y[rows], examples.weights[rows], len(examples.classes))
    if counts[label] < counts.max():
        label = int(max(examples.commonest_first, key=lambda each: counts[each]))
    return Rule(conditions, label, tuple(counts.astype(np.float64).tolist()))

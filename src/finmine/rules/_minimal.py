"""A few minimal rules that tell the classes of a table apart.

Each candidate is trimmed of its idle conditions. The cheapest cover of each class is then chosen
from them, and the chosen rules are put in order.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.parallel import workers
from finmine._tabular.columns import Columns
from finmine._tabular.conditions import Condition, Interval, plain_cut
from finmine._tabular.examples import TrainingTable
from finmine._tabular.folds import classes_by_first_row
from finmine._tabular.frames import as_column
from finmine.rules._candidates import Pools, Premise, complete_pools, equality_pools, interval_pools
from finmine.rules._cover import cheapest_cover
from finmine.rules._nearest import NearestRules, finite_values
from finmine.rules._rule import Rule, RuleSet

CONDITIONS = ("interval", "equality")
_MOST_CLASSES = 200
_FEW_RULES = 12
_MARKUP = 1.4

# Prices are in training errors. They rise with the root of a class's size, as chance gains do.
_RULE_PRICE, _CONDITION_PRICE, _SMALL_CLASS = 1.0, 0.5, 25
_SLIP_PRICE = 0.3
_BLUR = 0.1  # of a column's spread


def minimal_rules(
    X: Any,
    y: Any,
    *,
    conditions: str = "interval",
    consistent: bool = False,
    max_rules: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> NearestRules:
    """Learn a few IF-THEN rules from a table of numbers, none with a condition to spare.

    The rules do not depend on the order of the rows, or on how the classes are spelled.

    Parameters
    ----------
    X : array, data frame or dict of columns
        Rows × columns of numbers, with none missing.
    y : array-like
        The class of each row.
    conditions : {"interval", "equality"}, default="interval"
        Whether a condition tests a range of values, or one value.
    consistent : bool, default=False
        Whether a rule may cover no row of another class. The rules are then the fewest found that
        cover every row. Otherwise each rule and condition must save enough errors to pay for
        itself.
    max_rules : int, optional
        The most rules, unless they are `consistent`. The default is 12, or one and a half for each
        class if that is more.
    seed : int, default=0
        The seed for the draws of rows and columns on which candidate rules grow.
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Returns
    -------
    NearestRules
        The rules, which `predict` and `explain`.

    References
    ----------
    Quinlan (1990). Learning logical definitions from relations. Machine Learning 5(3), 239-266.

    Examples
    --------
    >>> rules = minimal_rules({"x": [1, 2, 3, 7, 8, 9]}, ["low"] * 3 + ["high"] * 3)
    >>> print(rules)
    1. IF x <= 5 THEN low  (3 of 3)
    2. IF x > 5 THEN high  (3 of 3)
    The first rule that holds decides. If none does, the nearest.
    >>> rules.predict({"x": [4, 60]}).tolist()
    ['low', 'high']
    """
    if n_missing := as_column(y).null_count():
        raise InputError(f"`y` is missing in {n_missing:,} of its rows. Leave those rows out.")
    training = TrainingTable.of(Columns.learn(X).encode(X), np.asarray(y))
    if not training.table.values.size:
        raise InputError("The table is empty. Give at least one row and one column.")
    require_few_classes(len(training.classes))
    with workers(n_jobs):
        return learn_rules(
            finite_values(training.table),
            training.y,
            training.table.columns,
            training.classes,
            conditions=conditions,
            consistent=consistent,
            max_rules=max_rules,
            seed=seed,
        )


def learn_rules(
    values: Floats,
    y: Ints,
    columns: Columns,
    classes: NDArray[Any],
    *,
    conditions: str,
    consistent: bool,
    max_rules: int | None,
    seed: int,
    copies: Floats | None = None,
) -> NearestRules:
    """`minimal_rules` for columns × rows in canonical order, and each row's place in `classes`.

    `copies` holds disturbed copies of the whole table, side by side. They steer the search to
    rules that do not hang on one exact value, and are in no rule's counts.
    """
    _check(values, conditions, consistent, max_rules)
    most = most_rules(max_rules, len(classes))
    # Ties go to the class with the lower number, so the search numbers them as they appear.
    appearing = classes_by_first_row(y)
    numbers = np.argsort(appearing)
    y = numbers[y]
    table = values if copies is None else np.hstack([values, copies])
    labels = np.resize(y, table.shape[1])
    spreads = np.array([column.std() or 1.0 for column in table])
    if conditions == "equality":
        pools = equality_pools(values, y, complete=consistent)
    else:
        pools = interval_pools(table, labels, spreads, seed)
        if consistent:
            complete = complete_pools(values, y, spreads)
            pools = [short + long for short, long in zip(pools, complete, strict=True)]
    lists = _shortlists(pools, table, y, consistent)
    chosen = [each.fewest() for each in lists] if consistent else _within(lists, most)
    rules = [each.rules[at] for each, places in zip(lists, chosen, strict=True) for at in places]
    rules.sort(key=lambda rule: -(rule.correct + 1) / (rule.covered + 2))
    if not consistent:
        rules = by_precedence(rules, table, labels, spreads)
    rules = [
        Rule(rule.conditions, int(appearing[rule.label]), tuple(rule.counts[at] for at in numbers))
        for rule in rules
    ]
    return nearest_rules(rules, appearing[y], columns, classes, spreads)


def nearest_rules(
    rules: Sequence[Rule], y: Ints, columns: Columns, classes: NDArray[Any], spreads: Floats
) -> NearestRules:
    """The rules as a classifier. Its default is the commonest class, or the first of several."""
    sizes, appearing = np.bincount(y), classes_by_first_row(y)
    default = Rule((), int(appearing[sizes[appearing].argmax()]), tuple(map(float, sizes)))
    rule_set = RuleSet(tuple(rules), default, columns, tuple(map(str, classes.tolist())))
    return NearestRules(rule_set, spreads, classes)


def _check(values: Floats, conditions: str, consistent: bool, max_rules: int | None) -> None:
    require_choice("conditions", conditions, CONDITIONS)
    if not np.isfinite(values).all():
        raise InputError("Minimal rules need finite values.")
    if max_rules is not None and consistent:
        raise InputError("Consistent rules are as many as they must be. Leave out `max_rules`.")


def most_rules(max_rules: int | None, n_classes: int) -> int:
    """The limit on rules that tolerate noise."""
    if max_rules is not None and max_rules < n_classes:
        raise InputError(
            f"`max_rules` cannot be {max_rules}: each of the {n_classes} classes needs a rule."
        )
    return max_rules or max(_FEW_RULES, n_classes * 3 // 2)


def require_few_classes(n_classes: int) -> None:
    """Refuse labels that are too many to give each a rule."""
    if n_classes > _MOST_CLASSES:
        raise InputError(
            f"There are {n_classes:,} classes, and the limit is {_MOST_CLASSES}. "
            "Check that the labels are classes, and not ids or amounts."
        )


@dataclass(frozen=True, eq=False)
class _Shortlist:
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
        trimmed = (
            _trimmed(each, real, positive, consistent) for each in dict.fromkeys(pool) if each
        )
        entries = []
        for premise in dict.fromkeys(trimmed):
            covered = Rule(premise, label, ()).covers(values).reshape(-1, len(y))
            counts = np.bincount(y[covered[0]], minlength=n_classes)
            needed = counts.sum() if consistent else counts.max()
            if counts[label] == 0 or counts[label] < needed:
                continue
            slipped = np.count_nonzero(np.where(positive, covered[0] & ~covered[1:], covered[1:]))
            rule = Rule(joined(premise), label, tuple(map(float, counts)))
            slips = slipped / max(len(covered) - 1, 1)
            entries.append((rule, covered[0, positive], len(premise), slips))
        if not entries:
            return None
        rules, *figures = zip(*entries, strict=True)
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


def _shortlists(pools: Pools, table: Floats, y: Ints, consistent: bool) -> list[_Shortlist]:
    lists = (_Shortlist.of(pool, label, table, y, consistent) for label, pool in enumerate(pools))
    return [each for each in lists if each is not None]


def _within(lists: list[_Shortlist], most: int) -> list[Ints]:
    """The cheapest covers, at the lowest prices that leave at most so many rules."""
    markup = 1.0
    for greedy in (True, False):  # the quick covers find the prices
        while True:
            chosen = [each.cheapest(markup, greedy=greedy) for each in lists]
            if sum(map(len, chosen)) <= most:
                break
            markup *= _MARKUP
    return chosen


def _trimmed(premise: Premise, values: Floats, positive: Flags, consistent: bool) -> Premise:
    """The premise without the tests that save no error on `values`, columns × rows.

    >>> values, positive = np.array([[1.0, 2.0, 8.0, 9.0]]), np.arange(4) > 1
    >>> _trimmed((Interval(0, high=20), Interval(0, low=2.5)), values, positive, False)
    (Interval(column=0, low=5.0, high=inf, missing=False),)
    """
    worth = np.where(positive, 0 if consistent else -1, 1)
    tests = list(premise)
    fails = np.array([~test.holds(values[test.column]) for test in tests])
    for centring in (True, False):  # a threshold that has moved may leave another with no work
        while len(tests) > 1:
            stopped_once = np.flatnonzero(fails.sum(axis=0, dtype=np.int32) == 1)
            savings = fails[:, stopped_once] @ worth[stopped_once]
            if savings.min() > 0:
                break
            weakest = len(tests) - 1 - int(savings[::-1].argmin())
            del tests[weakest]
            fails = np.delete(fails, weakest, axis=0)
        for place, test in enumerate(tests):
            if centring and isinstance(test, Interval):
                fails[place] = False
                tests[place] = _centred(test, values[test.column].compress(~fails.any(axis=0)))
                fails[place] = ~tests[place].holds(values[test.column])
    return tuple(tests)


def _centred(test: Interval, values: Floats) -> Interval:
    is_floor = math.isfinite(test.low)
    is_over = values > (test.low if is_floor else test.high)
    if is_over.all() or not is_over.any():
        return test
    at = plain_cut(values.compress(~is_over).max(), values.compress(is_over).min())
    return replace(test, low=at) if is_floor else replace(test, high=at)


def joined(premise: Premise) -> Premise:
    """A floor and a ceiling on one column become one interval."""
    by_column: dict[int, Condition] = {}
    for test in premise:
        other = by_column.get(test.column)
        by_column[test.column] = (
            Interval(test.column, max(test.low, other.low), min(test.high, other.high))
            if isinstance(test, Interval) and isinstance(other, Interval)
            else test
        )
    return tuple(by_column.values())


def by_precedence(rules: Sequence[Rule], values: Floats, y: Ints, spreads: Floats) -> list[Rule]:
    """Next comes the rule that gains most from going before those that are left.

    Few training rows lie in an overlap, so thresholds are blurred to let those near one count.
    """
    if len(rules) < 2:
        return list(rules)
    shares = np.array([_blurred(rule, values, spreads) for rule in rules])
    right = shares * (y == np.array([[rule.label] for rule in rules]))
    is_waiting, is_open, ordered = np.ones(len(rules)), np.ones(len(y)), []
    for _ in rules:
        gains = right @ (is_waiting @ shares * is_open) - shares @ (is_waiting @ right * is_open)
        best = int(np.where(is_waiting, gains.round(9), -np.inf).argmax())
        ordered.append(rules[best])
        is_waiting[best], is_open[rules[best].covers(values)] = 0, 0
    return ordered


def _blurred(rule: Rule, values: Floats, spreads: Floats) -> Floats:
    share = np.ones(values.shape[1])
    for test in rule.conditions:
        own = values[test.column]
        if isinstance(test, Interval):
            depth = np.minimum(own - test.low, test.high - own) / spreads[test.column]
            share *= 0.5 + 0.5 * np.tanh(depth / (2 * _BLUR))
        else:
            share *= test.holds(own)
    return share

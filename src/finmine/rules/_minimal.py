"""A few minimal rules that tell the classes of a table apart."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._tabular.columns import Columns
from finmine.rules._candidates import Pools, complete_pools, equality_pools, interval_pools
from finmine.rules._choice import Shortlist
from finmine.rules._nearest import NearestRules
from finmine.rules._order import by_precedence
from finmine.rules._rule import Rule, RuleSet

CONDITIONS = ("interval", "equality")
_FEW_RULES = 12
_MARKUP = 1.4


def minimal_rules(
    values: Floats,
    y: Ints,
    columns: Columns,
    classes: Sequence[object],
    *,
    conditions: str = "interval",
    consistent: bool = False,
    max_rules: int | None = None,
    copies: Floats | None = None,
    seed: int = 0,
) -> NearestRules:
    """Learn rules from finite `values`, columns × rows, and each row's place `y` in `classes`.

    `consistent` rules cover no row of another class, and are the fewest found that cover all rows.
    Otherwise a rule or a condition must save enough errors to pay for itself, and the prices rise
    until there are at most `max_rules`: by default 12, or one and a half for each class.

    `copies` holds disturbed copies of the whole table, side by side. They steer the search to
    rules that do not hang on one exact value, and are in no rule's counts.

    >>> from finmine._tabular.columns import Column
    >>> values, y = np.array([[1.0, 2.0, 3.0, 7.0, 8.0, 9.0]]), np.array([0, 0, 0, 1, 1, 1])
    >>> print(minimal_rules(values, y, Columns((Column("x"),)), ["low", "high"]).rule_set)
    IF x <= 5 THEN low  (low: 3, high: 0; 100% right)
    ELSE IF x > 5 THEN high  (low: 0, high: 3; 100% right)
    ELSE low  (low: 3, high: 3; 50% right)
    """
    require_choice("conditions", conditions, CONDITIONS)
    sizes = np.bincount(y, minlength=len(classes))
    _check(values, sizes, consistent, max_rules)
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
    if consistent:
        chosen = [each.fewest() for each in lists]
    else:
        chosen = _within(lists, max_rules or max(_FEW_RULES, len(classes) * 3 // 2))
    rules = [each.rules[at] for each, places in zip(lists, chosen, strict=True) for at in places]
    rules.sort(key=lambda rule: -(rule.correct + 1) / (rule.covered + 2))
    if not consistent:
        rules = by_precedence(rules, table, labels, spreads)
    default = Rule((), int(sizes.argmax()), tuple(map(float, sizes)))
    return NearestRules(RuleSet(tuple(rules), default, columns, tuple(map(str, classes))), spreads)


def _check(values: Floats, sizes: Ints, consistent: bool, max_rules: int | None) -> None:
    if not np.isfinite(values).all() or not sizes.all():
        raise InputError("Minimal rules need finite values, and a row of every class.")
    if max_rules is not None and consistent:
        raise InputError("Consistent rules are as many as they must be. Leave out max_rules.")
    if max_rules is not None and max_rules < len(sizes):
        raise InputError(
            f"max_rules cannot be {max_rules}: each of the {len(sizes)} classes needs a rule."
        )


def _shortlists(pools: Pools, table: Floats, y: Ints, consistent: bool) -> list[Shortlist]:
    found = (Shortlist.of(pool, label, table, y, consistent) for label, pool in enumerate(pools))
    return [each for each in found if each is not None]


def _within(lists: list[Shortlist], most: int) -> list[Ints]:
    """The cheapest covers, at the lowest prices that leave at most so many rules."""
    markup = 1.0
    for greedy in (True, False):  # the quick covers find the prices
        while True:
            chosen = [each.cheapest(markup, greedy=greedy) for each in lists]
            if sum(map(len, chosen)) <= most:
                break
            markup *= _MARKUP
    return chosen

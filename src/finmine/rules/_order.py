"""The order in which rules are tried, which matters only where rules of two classes overlap."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._tabular.conditions import Interval
from finmine.rules._rule import Rule

_BLUR = 0.1  # of a column's spread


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

"""A candidate rule made minimal, with each threshold in the middle of its gap."""

import math
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._tabular.conditions import Condition, Interval, plain_cut

Premise: TypeAlias = tuple[Condition, ...]
"""The tests of a rule. Until they are `joined`, an interval has one end."""


def tidied(premise: Premise, values: Floats, positive: Flags, consistent: bool) -> Premise:
    """The premise without the tests that save no error on `values`, columns × rows.

    >>> values, positive = np.array([[1.0, 2.0, 8.0, 9.0]]), np.arange(4) > 1
    >>> tidied((Interval(0, high=20), Interval(0, low=2.5)), values, positive, False)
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

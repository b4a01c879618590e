import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

from finmine._core.errors import InputError
from finmine._tabular.columns import Column, Columns
from finmine._tabular.conditions import Interval
from finmine.rules import NearestRules, Rule, RuleSet, minimal_rules

SEEDS = st.integers(0, 10**6)
FORMS = st.sampled_from(["interval", "equality"])


def columns(count):
    return Columns(tuple(Column(f"x{at}") for at in range(count)))


def learn(values, y, **settings):
    return minimal_rules(values.T, y, **settings)


def table(seed, width=3, rows=30, levels=4):
    rng = np.random.default_rng(seed)
    values = rng.integers(levels, size=(width, rows)).astype(float)
    y = np.where(
        rng.random(rows) < 0.15, rng.integers(3, size=rows), values[:2].sum(axis=0) // 2 % 3
    )
    return values, np.unique(y, return_inverse=True)[1]


def shortened(rule):
    """The rule without each of its conditions, and without each end of an interval."""
    for at, test in enumerate(rule.conditions):
        others = rule.conditions[:at] + rule.conditions[at + 1 :]
        if others:
            yield replace(rule, conditions=others)
        if isinstance(test, Interval) and math.isfinite(test.high - test.low):
            yield replace(rule, conditions=(*others, replace(test, low=-math.inf)))
            yield replace(rule, conditions=(*others, replace(test, high=math.inf)))


@given(SEEDS, FORMS, st.sampled_from([3, 10]))
def test_consistent_rules_cover_all_that_they_can_and_no_condition_can_go(seed, form, width):
    values, y = table(seed, width)
    rules = learn(values, y, conditions=form, consistent=True).rule_set
    is_same = (values[:, :, None] == values[:, None, :]).all(axis=0)
    is_contradicted = (is_same & (y[:, None] != y)).any(axis=1)
    assert ((rules.first_match(values) >= 0) == ~is_contradicted).all()
    for rule in rules.rules:
        assert (y[rule.covers(values)] == rule.label).all()
        assert all((y[short.covers(values)] != rule.label).any() for short in shortened(rule))


@given(SEEDS, FORMS)
def test_dropping_a_condition_of_a_tolerant_rule_adds_errors(seed, form):
    values, y = table(seed, rows=80)

    def errors(rule):
        return np.count_nonzero(rule.covers(values) != (y == rule.label))

    for rule in learn(values, y, conditions=form).rule_set.rules:
        assert all(errors(short) > errors(rule) for short in shortened(rule))
        assert rule.counts == tuple(np.bincount(y[rule.covers(values)], minlength=y.max() + 1))


@given(SEEDS, FORMS, st.booleans())
def test_no_rule_can_be_dropped(seed, form, consistent):
    values, y = table(seed, rows=50)
    rules = learn(values, y, conditions=form, consistent=consistent).rule_set.rules
    own = np.array([rule.covers(values) & (y == rule.label) for rule in rules])
    assert (own & (own.sum(axis=0) == 1)).any(axis=1).all()


@given(SEEDS)
def test_consistent_equality_rules_are_as_few_as_brute_force_finds(seed):
    values, y = table(seed, rows=11, levels=3)
    rules = learn(values, y, conditions="equality", consistent=True).rule_set.rules
    for label in range(y.max() + 1):
        covers = set()
        for pattern in set(product([None, 0, 1, 2], repeat=3)) - {(None,) * 3}:
            matches = [values[at] == one for at, one in enumerate(pattern) if one is not None]
            rows = np.flatnonzero(np.all(matches, axis=0))
            if (y[rows] == label).all():
                covers.add(frozenset(rows))
        everything = set().union(*covers)
        fewest = next(
            size
            for size in range(12)
            if any(set().union(*some) == everything for some in combinations(covers, size))
        )
        assert sum(rule.label == label for rule in rules) == fewest


def test_a_box_is_found_through_wrong_labels_and_idle_columns():
    rng = np.random.default_rng(0)
    values = rng.random((6, 4000))
    truth = ((values[0] > 0.3) & (values[1] <= 0.6)).astype(int)
    y = truth ^ (rng.random(4000) < 0.15)
    model = learn(values[:, :2000], y[:2000])
    assert len(model.rule_set) == 3
    assert set(model.tested) == {0, 1}
    assert np.mean(model.predict(values.T[2000:]) == truth[2000:]) > 0.98


def test_max_rules_holds_and_a_hopeless_limit_is_refused():
    values = np.random.default_rng(0).random((2, 600))
    y = ((values[0] > 0.5) ^ (values[1] > 0.5)).astype(int)
    assert len(learn(values, y).rule_set) > 3 >= len(learn(values, y, max_rules=3).rule_set)
    with pytest.raises(InputError, match="each of the 2 classes"):
        learn(values, y, max_rules=1)


def test_consistent_rules_for_pure_noise_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="tolerate noise"):
        learn(rng.random((1, 2000)), rng.integers(2, size=2000), consistent=True)


def test_an_uncovered_row_takes_the_rule_that_it_misses_by_fewest_spreads():
    rules = Rule((Interval(0, low=100),), 0, (9, 0)), Rule((Interval(1, high=0),), 1, (0, 9))
    rule_set = RuleSet(rules, Rule((), 0, (9, 9)), columns(2), ("a", "b"))
    verdicts = NearestRules(rule_set, np.array([50.0, 1.0]), np.array(["a", "b"])).decide(
        np.array([[101, 90, 40], [-1, 1, 1]])
    )
    assert verdicts.labels.tolist() == verdicts.probabilities.argmax(axis=1).tolist() == [0, 0, 1]
    assert verdicts.covered.tolist() == [True, False, False]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_container_the_row_order_and_the_spelling_change_no_answer(frame):
    (values, y), (new, _) = table(0, rows=80), table(1, rows=200)
    names = np.array(["z", "a", "m"])
    rules = minimal_rules(frame(dict(zip("abc", values[:, ::-1], strict=True))), names[y][::-1])
    answers = rules.predict(frame(dict(zip("cba", new[::-1], strict=True))))
    assert answers.tolist() == names[learn(values, y).predict(new.T)].tolist()


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ({"job": ["a", "b"]}, [0, 1], '"job" has text or gaps'),
        ({"age": [1, None]}, [0, 1], '"age" has text or gaps'),
        ({"age": [1, 2]}, [0, None], "`y` is missing in 1"),
        ({"age": [1, 2]}, [0, np.nan], "`y` is missing in 1"),
        ({"age": [1, 2]}, [0, 1, 1], "2 rows, but 3 labels"),
        ({"age": np.arange(300)}, np.arange(300), "not ids or amounts"),
    ],
)
def test_a_table_that_cannot_give_minimal_rules_is_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        minimal_rules(X, y)

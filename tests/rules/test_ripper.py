import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from finmine._tabular.columns import Column, Columns
from finmine._tabular.conditions import Interval
from finmine.rules import RIPPER, Rule, RuleSet
from finmine.rules._search import _gain
from tests.tables import holds_as_printed, mixed_table


def planted(n, seed, noise):
    rng = np.random.default_rng(seed)
    X = {name: rng.integers(0, 10, n) for name in ("a", "b", "c", "d")}
    y = ((X["a"] > 6) & (X["b"] <= 3)) | (X["c"] == 9)
    return X, y ^ (rng.random(n) < noise)


def test_foil_gain_follows_its_formula():
    expected = 30 * (np.log2(30 / 40) - np.log2(100 / 500))
    assert _gain(30.0, 10.0, 100.0, 400.0, 2.0, True) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_planted_rules_are_found_through_noise(seed):
    model = RIPPER().fit(*planted(3000, seed, noise=0.05))
    found = {frozenset(rule.premise(model.columns_).split(" AND ")) for rule in model.rules_.rules}
    assert found == {frozenset({"a > 6", "b <= 3"}), frozenset({"c > 8"})}


@pytest.mark.parametrize("growth", ["foil", "information"])
def test_noise_gives_no_rules(growth):
    X, y = planted(3000, 0, noise=0.5)
    assert str(RIPPER(growth).fit(X, y)).startswith("ALWAYS")


def test_optimising_shortens_the_rules():
    def conditions(optimizations):
        models = (RIPPER(optimizations=optimizations).fit(*planted(800, s, 0.1)) for s in range(10))
        return sum(len(rule.conditions) for model in models for rule in model.rules_.rules)

    assert conditions(2) < conditions(0)


def test_classes_are_covered_from_the_rarest():
    x = np.tile(np.arange(20), 20)
    rules = RIPPER().fit({"x": x}, np.select([x < 12, x < 17], ["a", "b"], "c")).rules_
    assert [rules.classes[rule.label] for rule in (*rules.rules, rules.default)] == ["c", "b", "a"]


def test_the_information_variant_interleaves_the_classes():
    rules = RIPPER("information").fit(*mixed_table(4000)).rules_.rules
    assert np.count_nonzero(np.diff([rule.label for rule in rules])) >= 2


def test_rules_by_quality_cover_every_class_and_start_with_the_best():
    X, y = mixed_table(2000)
    votes = RIPPER(order="vote").fit(X, y).rules_.rules
    best = max(votes, key=lambda rule: (rule.correct + 1.5) / (rule.covered + 2.5))
    assert {rule.label for rule in votes} == {0, 1}
    assert RIPPER(order="quality").fit(X, y).rules_.rules[0] == best


def test_voting_rules_average_their_probabilities():
    rules = Rule((Interval(0, low=1),), 0, (8.5, 0)), Rule((Interval(0, low=2),), 1, (2, 5.5))
    votes = RuleSet(rules, Rule((), 1, (0, 8.5)), Columns((Column("x"),)), ("a", "b"), voting=True)
    shares = votes.probabilities(np.array([[np.nan, 2, 3]]))[:, 0]
    assert_allclose(shares, [1 / 11, 10 / 11, (10 / 11 + 3 / 10) / 2])


@given(
    st.integers(0, 999),
    st.sampled_from(["foil", "information"]),
    st.sampled_from(["learnt", "quality"]),
)
def test_the_printed_rules_give_the_predictions_and_the_counts(seed, growth, order):
    X, y = mixed_table(300, seed, ("low", "mid", "high"))
    model = RIPPER(growth, order=order).fit(X, y)
    pattern = r"(?:IF (.*) THEN|ELSE|ALWAYS) (\w+)  \("
    lines = [re.search(pattern, line).groups("") for line in str(model).splitlines()]

    def first_line(row):
        for place, (premise, _) in enumerate(lines):
            if all(holds_as_printed(text, row) for text in premise.split(" AND ") if text):
                return place
        raise AssertionError("no line holds")

    later, _ = mixed_table(100, seed + 1)
    by_hand = [lines[first_line(row)][1] for row in later.iter_rows(named=True)]
    assert by_hand == model.predict(later).tolist()
    covered = np.bincount([first_line(row) for row in X.iter_rows(named=True)], None, len(lines))
    assert covered[:-1].tolist() == [rule.covered for rule in model.rules_.rules]


@pytest.mark.parametrize("growth", ["foil", "information"])
def test_repeated_rows_earn_no_more_than_the_most_rules(growth):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((150, 3)), (40, 1)), np.tile(rng.random(150) < 0.3, 40)
    assert (
        len(RIPPER(growth).fit(X, y).rules_)
        > 6
        >= len(RIPPER(growth, max_rules=3).fit(X, y).rules_)
    )

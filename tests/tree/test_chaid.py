import math
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import stirling2
from scipy.stats import chi2, chi2_contingency

from finmine.tree import CHAID
from finmine.tree._chaid import log_groupings, log_p_value

with warnings.catch_warnings(action="ignore"):
    from CHAID import Tree


def leaves(node):
    return [leaf for child in node.children for leaf in leaves(child)] or [node.counts]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_the_tree_is_the_chaid_packages(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [5, 4, 6, 4], (8000, 4)).astype(float)
    risk = 0.3 * X[:, 0] + rng.normal(0, 0.4, 6)[X[:, 2].astype(int)] + 0.4 * (X[:, 1] > 1)
    y = np.digitize(risk + rng.logistic(size=len(X)), [0.5, 1.5][: n_classes - 1])
    kinds = ["ordinal", "ordinal", "nominal", "nominal"]
    theirs = Tree.from_numpy(X, y, 0.05, 3, 1, 1, variable_types=kinds)
    ours = CHAID(max_depth=3, min_split=2, min_leaf=1, bonferroni=False, categorical=[2, 3])
    expected = [
        np.bincount(y[node.indices], None, n_classes) for node in theirs if node.is_terminal
    ]
    assert len(expected) > 5
    assert sorted(leaves(ours.fit(X, y).outline())) == sorted(map(tuple, expected))


@given(st.integers(0, 999), st.integers(2, 9), st.integers(2, 4), st.sampled_from([20, 300]))
def test_p_values_are_scipys(seed, groups, classes, most):
    table = np.random.default_rng(seed).integers(1, most, (groups, classes)).astype(float)
    test = chi2_contingency(table, correction=False)
    assert log_p_value(table) == pytest.approx(chi2.logsf(test.statistic, test.dof), abs=1e-9)


def test_p_values_too_small_to_hold_still_rank():
    tables = [np.array([[n, 1.0], [1.0, n]]) for n in (690, 710, 1e5, 2e5)]
    logs = [log_p_value(table) for table in tables]
    assert np.isfinite(logs).all()
    assert logs == sorted(logs, reverse=True)


@pytest.mark.parametrize(("c", "r"), [(2, 2), (5, 2), (9, 4), (200, 30)])
def test_bonferronis_factors_are_kasss(c, r):
    floating = math.comb(c - 2, r - 2) + r * math.comb(c - 2, r - 1)
    expected = [stirling2(c, r, exact=True), math.comb(c - 1, r - 1), floating]
    kinds = [(True, False), (False, False), (False, True)]
    ours = [log_groupings(c, r, *kind) for kind in kinds]
    assert ours == pytest.approx(list(map(math.log, expected)), abs=1e-9)


def test_missing_values_join_the_group_that_they_resemble():
    x = np.repeat([1, 2, 3, np.nan], 100)
    y = np.arange(400) % 100 < np.repeat([10, 50, 90, 12], 100)
    branches = [child.branch for child in CHAID().fit({"x": x}, y).outline().children]
    assert branches == ["x <= 1 or missing", "1 < x <= 2", "x > 2"]


def test_bonferroni_keeps_noise_from_splitting():
    rng = np.random.default_rng(0)
    tables = [
        ({"c": rng.integers(0, 20, 500).astype(str)}, rng.random(500) < 0.3) for _ in range(20)
    ]
    assert sum(CHAID().fit(*table).outline().leaves > 1 for table in tables) <= 1
    assert sum(CHAID(bonferroni=False).fit(*table).outline().leaves > 1 for table in tables) > 15

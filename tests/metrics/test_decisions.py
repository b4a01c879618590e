import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from statsmodels.stats import contingency_tables, multitest, proportion

from finmine.metrics._decisions import decisions, holm, mcnemar, wilson


@pytest.mark.parametrize(
    ("n", "error", "bound"), [(9, 1 / 3, 0.646), (4, 0.25, 0.699), (5, 0, 0.434)]
)
def test_wilson_gives_the_textbook_upper_bounds(n, error, bound):
    assert wilson(error, n)[1] == pytest.approx(bound, abs=5e-4)


@given(st.integers(0, 50), st.integers(1, 50))
def test_wilson_and_mcnemar_agree_with_statsmodels(wins, losses):
    n = wins + losses
    expected = proportion.proportion_confint(wins, n, method="wilson")
    assert wilson(wins / n, n) == pytest.approx(expected, abs=1e-9)
    first = np.arange(n) < wins
    exact = contingency_tables.mcnemar([[0, wins], [losses, 0]]).pvalue
    assert mcnemar(first, ~first) == pytest.approx(exact)


@pytest.mark.parametrize("p_values", [[0.2], [0.01, 0.04, 0.03, 0.005], [0.6, 0.001, 0.6]])
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multitest.multipletests(p_values, method="holm")[1])


def test_weighted_decisions_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    is_bad, refused, weights = rng.random(99) < 0.3, rng.random(99) < 0.4, rng.random(99)
    found = decisions(is_bad, refused, weights)
    expected = precision_recall_fscore_support(
        is_bad, refused, average="binary", sample_weight=weights
    )
    assert (found.precision, found.recall, found.f1) == pytest.approx(expected[:3])
    assert found.accuracy == pytest.approx(accuracy_score(is_bad, refused, sample_weight=weights))

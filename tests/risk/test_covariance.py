import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats
from sklearn.covariance import LedoitWolf

from finmine import InputError
from finmine.risk import GroupCovariance
from finmine.risk._shrinkage import nonlinear_shrinkage
from tests.risk.markets import sector_returns


def true_covariance(groups):
    return 1e-4 * (1 + (groups[:, None] == groups) + np.eye(len(groups)))


def least_variance(estimate, truth):
    weights = np.linalg.solve(estimate, np.ones(len(truth)))
    return weights @ truth @ weights / weights.sum() ** 2


@pytest.mark.parametrize("days", [60, 400])
def test_shrinkage_comes_near_the_best_that_the_samples_axes_allow(days):
    truth = np.diag(np.repeat([1.0, 3, 10], [30, 60, 60]))
    sample = np.random.default_rng(0).normal(size=(days, 150)) @ truth**0.5
    sample -= sample.mean(axis=0)
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors
    best = axes @ np.diag(np.diag(axes.T @ truth @ axes)) @ axes.T
    error = np.linalg.norm(nonlinear_shrinkage(sample) - truth)
    assert error < 1.06 * np.linalg.norm(best - truth)


def test_it_finds_the_groups_and_beats_ledoit_wolf_with_more_stocks_than_days():
    returns, groups = sector_returns(stocks=200, steps=120, sectors=5)
    truth, fitted = true_covariance(groups), GroupCovariance().fit(returns.T)
    peer = LedoitWolf().fit(returns.T).covariance_
    assert len(set(zip(groups, fitted.labels_, strict=True))) == 5
    assert least_variance(fitted.covariance_, truth) < least_variance(peer, truth)


def test_with_many_days_it_is_the_sample_covariance():
    returns = sector_returns(stocks=5, steps=5000)[0]
    fitted = GroupCovariance(recency=1).fit(returns.T)
    np.testing.assert_allclose(fitted.covariance_, np.cov(returns), rtol=0.01)


def test_gaps_shrink_neither_variances_nor_covariances():
    returns, groups = sector_returns(stocks=60, steps=1000)
    returns[:6, :700] = np.nan
    returns[np.random.default_rng(0).random(returns.shape) < 0.05] = np.nan
    ratio = GroupCovariance().fit(returns.T).covariance_ / true_covariance(groups)
    assert ratio.diagonal()[:6].mean() == pytest.approx(1, abs=0.12)
    assert ratio[:6, 6:].mean() == pytest.approx(1, abs=0.12)


@settings(max_examples=30)
@given(st.integers(4, 45), st.integers(2, 45), st.sampled_from(["", "gaps", "copy", "constant"]))
def test_it_is_positive_definite_at_any_shape(days, stocks, fault):
    returns = sector_returns(stocks, days)[0].T
    if fault == "gaps":
        returns[2:][np.random.default_rng(0).random((days - 2, stocks)) < 0.4] = np.nan
    elif fault:
        returns[:, 0] = returns[:, 1] if fault == "copy" else 0.01
    fitted = GroupCovariance().fit(returns)
    assert np.linalg.eigvalsh(fitted.covariance_).min() > 0
    np.testing.assert_allclose(fitted.covariance_ @ fitted.precision_, np.eye(stocks), atol=1e-6)


def test_the_unit_of_the_returns_makes_no_difference():
    returns = sector_returns()[0].T
    plain, percent = (GroupCovariance().fit(unit * returns).covariance_ for unit in (1, 100))
    np.testing.assert_allclose(percent, 1e4 * plain)


def test_the_score_is_the_likelihood_of_what_each_day_has():
    returns = sector_returns(stocks=4)[0].T
    fitted, days = GroupCovariance().fit(returns), returns[:2].copy()
    days[1, 0] = np.nan
    mean, covariance = fitted.location_, fitted.covariance_
    whole = stats.multivariate_normal(mean, covariance).logpdf(days[0])
    part = stats.multivariate_normal(mean[1:], covariance[1:, 1:]).logpdf(days[1, 1:])
    assert fitted.score(days) == pytest.approx((whole + part) / 2)


def test_an_empty_column_is_named():
    with pytest.raises(InputError, match="column B has under 2"):
        GroupCovariance().fit(pd.DataFrame({"A": [0.1, 0.2, 0.0], "B": np.nan}))


def test_skfolio_optimises_on_it():
    from skfolio.optimization import MeanRisk
    from skfolio.prior import EmpiricalPrior

    returns = sector_returns()[0].T
    prior = EmpiricalPrior(covariance_estimator=GroupCovariance())
    found = MeanRisk(prior_estimator=prior, min_weights=None, max_weights=None).fit(returns)
    expected = GroupCovariance().fit(returns).precision_.sum(axis=1)
    np.testing.assert_allclose(found.weights_, expected / expected.sum(), atol=1e-4)

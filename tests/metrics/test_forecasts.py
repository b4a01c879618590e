import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import ttest_rel
from sklearn.metrics import mean_pinball_loss

from finmine.metrics._forecasts import compare_losses, interval_score, standard_error

RNG = np.random.default_rng(0)


def test_the_interval_score_is_the_sum_of_two_pinball_losses():
    actual, low, high = RNG.normal(size=(3, 200)) + np.array([[0], [-4], [4]]) * 0.3
    low, high = np.minimum(low, high), np.maximum(low, high)
    pinball = mean_pinball_loss(actual, low, alpha=0.1) + mean_pinball_loss(actual, high, alpha=0.9)
    assert interval_score(actual, low, high, 80).mean() == pytest.approx(10 * pinball)


def test_origins_that_share_no_days_give_the_paired_t_test():
    a, b = RNG.normal(size=(2, 40))
    assert compare_losses(a, b).p_value == pytest.approx(ttest_rel(a, b).pvalue)


def test_overlapping_origins_get_newey_and_wests_error():
    values = np.convolve(RNG.normal(size=200), np.ones(3))
    hac = {"maxlags": 4, "use_correction": True}
    expected = sm.OLS(values, np.ones(len(values))).fit(cov_type="HAC", cov_kwds=hac).bse[0]
    assert standard_error(values, overlap=2) == pytest.approx(expected)


def test_equal_losses_and_too_few_origins_claim_nothing():
    assert compare_losses(np.ones(9), np.ones(9)).p_value == 1
    assert np.isnan(compare_losses(np.ones(2), np.zeros(2)).p_value)

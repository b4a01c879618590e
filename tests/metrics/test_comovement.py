from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from finmine.metrics import within_group_correlation


def test_pairs_are_judged_on_the_days_that_both_have():
    rng = np.random.default_rng(0)
    returns = rng.normal(size=(300, 40)) + rng.normal(size=40)
    returns[rng.random(returns.shape) < 0.2] = np.nan
    returns[0], returns[1] = np.nan, 0.01
    labels = rng.integers(-1, 4, 300)
    correlations = pd.DataFrame(returns.T).corr(min_periods=3).to_numpy()
    pairs = np.triu(np.outer(labels >= 0, labels >= 0), 1)
    together = correlations[pairs & (labels[:, None] == labels)]
    found = within_group_correlation(returns, labels)
    assert found.within == pytest.approx(np.nanmean(together))
    assert found.pairs == np.isfinite(together).sum()


def test_random_is_the_mean_over_every_deal_into_the_same_sizes():
    returns, labels = np.random.default_rng(0).normal(size=(5, 20)), [0, 0, 0, 1, 1]
    deals = [within_group_correlation(returns, deal).within for deal in set(permutations(labels))]
    assert within_group_correlation(returns, labels).random == pytest.approx(np.mean(deals))


def test_with_no_groups_there_is_nothing_to_average():
    found = within_group_correlation(np.eye(3), [-1, -1, -1])
    assert np.isnan(found.within)
    assert found.pairs == 0

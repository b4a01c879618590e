import numpy as np
import pytest
from scipy import stats

from finmine.risk import hedge, tracking_basket
from tests.risk.markets import sector_returns


def test_a_hedge_is_the_regression_on_the_common_steps():
    own, other = sector_returns()[0][[0, 3]]
    line = stats.linregress(other[50:-20], own[50:-20])
    left = np.std(own[50:-20] - line.slope * other[50:-20], ddof=1)
    own[:50] = other[-20:] = np.nan
    found = hedge(own, other, per_year=52)
    assert (found.ratio, found.tracking_error) == pytest.approx((line.slope, left * 52**0.5))


def test_there_is_no_hedge_without_moves_or_common_steps():
    own = sector_returns()[0][0]
    assert hedge(own, 0 * own) is None
    assert hedge(own, np.nan * own) is None


def test_a_basket_comes_from_the_stocks_own_sector_and_beats_one_stock():
    returns, groups = sector_returns(stocks=60, steps=2000)
    basket = tracking_basket(returns[0], returns[1:])
    assert groups[1:][basket.rows].tolist() == [0] * 5
    # Each of five peers has a covariance of 2 and a variance of 3, so the best ratio is 2/11.
    ideal = returns[0, 1500:] - 2 / 11 * returns[3:18:3, 1500:].sum(axis=0)
    assert basket.tracking_error == pytest.approx(ideal.std() * 252**0.5, rel=0.05)
    assert basket.tracking_error < basket.single_error < basket.unhedged_error
    assert basket.helps


def test_a_tie_that_ends_shows_in_the_error():
    others = np.random.default_rng(0).normal(0, 0.01, (10, 400))
    basket = tracking_basket(np.append(others[0, :300], others[1, 300:]), others)
    assert basket.tracking_error == pytest.approx(
        np.std(others[1, 300:] - others[0, 300:], ddof=1) * 252**0.5
    )
    assert not basket.helps


def test_unrelated_or_incomplete_stocks_make_no_basket():
    noise = np.random.default_rng(1).normal(0, 0.01, (200, 300))
    noise[1] = noise[0]
    noise[1, -5:] = np.nan
    assert tracking_basket(noise[0], noise[1:]) is None

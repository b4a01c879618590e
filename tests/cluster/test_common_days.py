"""Stocks that come and go, and stocks whose hours differ."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import adjusted_rand_score

from finmine.cluster import View, group, group_by_returns
from finmine.cluster._views.common_days import common_day_correlations, largest_block
from tests.cluster.planted import come_and_go, one_factor_returns, sector_returns, two_time_zones


@given(st.integers(0, 10**6))
def test_each_pair_is_correlated_on_its_common_days_and_shrunk(seed):
    rows = come_and_go(np.random.default_rng(seed).normal(size=(6, 80)), seed)
    found = common_day_correlations(rows)
    for i, j in np.ndindex(found.shape):
        x, y = rows[[i, j]][:, np.isfinite(rows[[i, j]]).all(axis=0)]
        cosine = x @ y / np.sqrt(x @ x * (y @ y)) if len(x) else 0
        assert found[i, j] == pytest.approx(cosine * len(x) / (len(x) + 60) * 140 / 80, abs=1e-5)
    assert np.array_equal(found, found.T)


def test_long_histories_are_counted_by_runs_of_days_with_little_error():
    rows = come_and_go(sector_returns([10, 10], days=2520)[0] * 100)
    x, has = np.nan_to_num(rows), np.isfinite(rows).astype(float)
    days, squares = has @ has.T, x**2 @ has.T
    exact = x @ x.T / np.sqrt(squares * squares.T + 1e-12) * days / (days + 60) * 2580 / 2520
    assert common_day_correlations(rows) == pytest.approx(exact, abs=0.02)


@given(st.integers(0, 10**6))
def test_the_largest_block_is_that_of_a_full_search(seed):
    present = np.isfinite(come_and_go(np.zeros((7, 20)), seed))
    spans = [slice(start, stop) for stop in range(21) for start in range(stop)]
    counts = [present[:, days].all(axis=1).sum() for days in spans]
    most = max(n * (days.stop - days.start) for n, days in zip(counts, spans, strict=True) if n > 1)
    assert present[largest_block(present)].sum() == most


@pytest.mark.parametrize(("size", "memory"), [(8, "1GB"), (60, "1GB"), (110, "10MB")])
def test_stocks_that_come_and_go_all_shape_the_groups(size, memory):
    returns, sectors = sector_returns(4 * [size], days=750)
    grouping = group(come_and_go(returns), View(memory=memory))
    assert len(grouping.members) == len(returns)
    assert adjusted_rand_score(sectors, grouping.labels) == 1


@pytest.mark.parametrize("stocks", [8, 60])
def test_the_times_of_listing_make_no_groups(stocks):
    sets = (come_and_go(one_factor_returns(stocks, 500, seed), seed) for seed in range(10))
    assert not any(group_by_returns(returns).has_groups for returns in sets)


@pytest.mark.parametrize("days", [60, 100, 400])
def test_random_walks_that_list_late_are_in_no_group(days):
    returns = sector_returns(4 * [40], days=500)[0]
    walks = np.random.default_rng(1).normal(0, 0.02, (20, 500))
    walks[:, :-days] = np.nan
    assert (group_by_returns(np.vstack([returns, walks])).labels[-20:] >= 0).sum() <= 1


def test_a_sector_is_one_group_across_time_zones():
    returns, sectors = two_time_zones()
    grouping = group_by_returns(returns)
    assert adjusted_rand_score(sectors, grouping.labels) == 1
    assert adjusted_rand_score(sectors, group(returns, View(span=1)).labels) < 0.6
    assert np.array_equal(grouping.place(returns).labels, grouping.labels)
    assert group_by_returns(two_time_zones(late_share=0)[0]).span == 1


def test_uneven_betas_seldom_give_three_or_four_stocks_a_group():
    cases = [(n, days, seed) for n in (3, 4) for days in (60, 250, 1000) for seed in range(40)]
    assert np.mean([group_by_returns(one_factor_returns(*case)).k > 0 for case in cases]) <= 0.05


def test_industries_that_only_years_tell_apart_lie_in_their_sector_s_family():
    returns, sectors = sector_returns(4 * [90], days=2500)
    industries = np.arange(360) // 30
    returns += 0.003 * np.random.default_rng(1).normal(size=(12, 2500))[industries]
    grouping = group_by_returns(returns)
    assert adjusted_rand_score(industries, grouping.labels) > 0.95
    assert adjusted_rand_score(sectors, grouping.families) == 1


def test_unrelated_sectors_share_no_family_though_a_year_cannot_tell_them_apart():
    returns, sectors = sector_returns(8 * [6], days=5000)
    returns += 0.03 * np.random.default_rng(1).normal(size=returns.shape)
    assert adjusted_rand_score(sectors, group_by_returns(returns).families) == 1

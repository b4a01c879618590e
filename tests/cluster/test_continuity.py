"""Carrying on from earlier groups."""

import numpy as np
import pytest

from finmine.cluster import EarlierGroups, View, group
from tests.cluster.planted import sector_returns

NUMBERS = np.array([7, 2, 11])


def carried(returns, before, **view):
    return group(returns, View(**view), earlier=EarlierGroups(before))


@pytest.mark.parametrize("memory", ["1GB", "10MB"])
def test_groups_keep_their_numbers_and_a_clear_move_is_made(memory):
    returns, sectors = sector_returns([150, 140, 130])
    before = NUMBERS[sectors]
    before[:3] = 11, -1, EarlierGroups.ABSENT
    grouping = carried(returns, before, memory=memory)
    assert np.array_equal(grouping.numbers, NUMBERS[sectors])
    assert np.array_equal(grouping.labels, np.array([1, 0, 2])[sectors])


@pytest.mark.parametrize("number", [7, 2])
def test_a_stock_on_a_border_stays_where_it_was(number):
    returns, sectors = sector_returns([20, 20, 20], days=1000)
    returns[0] = returns[1:40].mean(axis=0) + np.random.default_rng(1).normal(0, 0.01, 1000)
    before = NUMBERS[sectors]
    before[0] = number
    assert np.array_equal(carried(returns, before).numbers, before)


def test_a_new_sector_gets_a_number_that_was_never_used():
    returns, sectors = sector_returns([20, 20, 20])
    before = np.array([7, 2, EarlierGroups.ABSENT])[sectors]
    found = group(returns, View(), earlier=EarlierGroups(before, unused=30))
    assert np.array_equal(found.numbers, np.array([7, 2, 30])[sectors])


def test_groups_that_have_become_one_merge():
    returns, sectors = sector_returns([30, 20, 20])
    before = NUMBERS[sectors]
    before[:10] = 4
    assert np.array_equal(carried(returns, before).numbers, NUMBERS[sectors])


@pytest.mark.parametrize("k", [2, 3, 5])
def test_a_given_k_is_met_whatever_came_before(k):
    returns, sectors = sector_returns([20, 20, 20])
    assert carried(returns, NUMBERS[sectors], k=k).k == k


@pytest.mark.parametrize("seed", range(8))
def test_any_earlier_groups_leave_sound_ones(seed):
    rng, (returns, _) = np.random.default_rng(seed), sector_returns([8, 8, 8], 120, seed)
    grouping = carried(returns, rng.integers(-2, 1 + seed, 24), by=["returns", "shape"][seed % 2])
    assert np.array_equal(grouping.labels[grouping.typical], np.arange(grouping.k))
    assert set(grouping.outliers) == set(np.flatnonzero(grouping.labels < 0))

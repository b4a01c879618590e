"""Placing newcomers, and rows that do not shape the groups."""

import pickle

import numpy as np
import pytest

from finmine import InputError, Panel, studies
from finmine.cluster import View, group, nearest_group, regroup
from finmine.datasets import make_market
from finmine.prices import log_returns
from tests.cluster.planted import sector_returns, shaped_series


@pytest.mark.parametrize("by", ["returns", "shape"])
def test_the_library_places_newcomers_as_the_saved_model_does(by):
    prices = make_market(50, 200, 4, n_odd=0, faults=False).prices
    noise = 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, (10, 200)))
    close = np.vstack([prices.close[40:], noise])
    read = log_returns if by == "returns" else np.asarray
    grouping = group(read(prices.close[:40]), View(by))
    result = studies.cluster(prices.select(slice(40)), by=by)
    table = result.model.predict(Panel([f"N{row:02}" for row in range(20)], prices.dates, close))
    labels = nearest_group(read(close), grouping)
    assert labels.tolist() == table["prediction"].to_list()
    assert (labels[10:] == -1).all()
    assert grouping.placement_error().regrouped == result.summary["placement"]["error"]


def test_rows_that_are_not_members_are_placed_and_shape_nothing():
    returns, sectors = sector_returns([9, 8, 7])
    data = np.ma.asarray(returns.copy())
    data[0, :200], data[10, 2:] = np.ma.masked, np.ma.masked
    grouping = group(data, View("returns"), members=np.arange(24) != 20)
    members = np.setdiff1d(np.arange(24), [0, 10, 20])
    alone = group(returns[members], View("returns"))
    assert np.array_equal(grouping.members, members)
    assert np.array_equal(grouping.labels[members], alone.labels)
    assert np.array_equal(grouping.typical, members[alone.typical])
    assert grouping.placed.tolist() == [0, 20]  # two days are too few
    assert grouping.labels[[0, 10, 20]].tolist() == [sectors[0], -1, sectors[20]]
    assert np.isnan(grouping.silhouettes[[0, 10, 20]]).all()
    assert grouping.place(returns[[15]]).neighbors.indices[0, 0] == 15


@pytest.mark.parametrize("metric", ["dtw", "euclidean"])
def test_regrouping_keeps_the_members_and_places_the_rest_again(metric):
    series, groups = shaped_series([6, 5, 4])
    series[7, :30] = np.nan
    first = group(series, View("shape", k=2), members=np.ones(15, dtype=bool))
    again = regroup(pickle.loads(pickle.dumps(first)), View("shape", metric, k=3))
    assert again.placed.tolist() == [7]
    assert np.array_equal(again.labels[:, None] == again.labels, groups[:, None] == groups)
    assert regroup(first, View("shape", metric, k=3), place=False).labels[7] == -1


def test_members_are_flags_and_not_row_numbers():
    with pytest.raises(InputError, match="True or False for each of 3"):
        group(np.eye(3), View("shape"), members=[0, 1, 2])

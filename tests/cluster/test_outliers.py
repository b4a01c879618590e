import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

from finmine.cluster import View, group, group_by_returns, group_by_shape
from finmine.datasets import make_market
from finmine.prices import log_returns
from tests.cluster.planted import shaped_series


def with_odd_series(series):
    time = np.linspace(0, 1, series.shape[1])
    noise = np.random.default_rng(0).normal(size=len(time))
    return np.vstack([series, np.sin(40 * time), noise, time > 0.95])


@pytest.mark.parametrize("seed", range(3))
def test_returns_marks_the_odd_stocks_of_a_generated_market_and_no_others(seed):
    market = make_market(faults=False, seed=seed)
    grouping = group_by_returns(log_returns(market.prices.close))
    assert [market.prices.tickers[row] for row in grouping.outliers] == market.odd


def test_two_steps_find_odd_charts_in_generated_markets_and_few_others():
    markets = [make_market(n_odd=0, faults=False, seed=seed) for seed in range(6)]
    groupings = [group_by_shape(with_odd_series(market.prices.close)) for market in markets]
    marked = np.array([grouping.labels < 0 for grouping in groupings])
    assert marked[:, 120:].mean() >= 0.8
    assert marked[:, :120].mean() <= 0.01


def test_an_outlier_has_its_reason_and_a_place_in_the_tree():
    grouping = group_by_shape(with_odd_series(shaped_series([30] * 4)[0]), k=4)
    assert (grouping.k, list(grouping.outliers)) == (4, [120, 121, 122])
    assert "times as far from its neighbours" in grouping.outliers[120]
    assert hierarchy.is_valid_linkage(grouping.tree)
    assert sorted(hierarchy.leaves_list(grouping.tree)) == list(range(123))


def test_only_the_unguarded_two_steps_remove_ordinary_walks():
    walks = np.random.default_rng(0).normal(size=(100, 60)).cumsum(axis=1)
    first = hierarchy.fcluster(hierarchy.linkage(zscore(walks, axis=1), "average"), 20, "maxclust")
    tiny = np.flatnonzero(np.bincount(first)[first] <= 3).tolist()
    unguarded = group(walks, View("shape", "euclidean", outliers="two-step-all"))
    assert list(unguarded.outliers) == tiny != []
    assert not group(walks, View("shape", "euclidean")).outliers


@pytest.mark.parametrize(
    ("variant", "first_k", "fall"),
    [
        ("iterative", 5, lambda removed: 0),
        ("iterative-less-one", 8, lambda removed: 1),
        ("iterative-less-removed", 8, lambda removed: removed),
    ],
)
def test_iteration_equals_a_naive_twin(variant, first_k, fall):
    walks = np.random.default_rng(0).normal(size=(150, 60)).cumsum(axis=1)
    kept, k = np.arange(150), first_k
    while True:
        tree = hierarchy.linkage(zscore(walks[kept], axis=1), "average")
        labels = hierarchy.fcluster(tree, k, "maxclust") - 1
        is_tiny = np.bincount(labels) <= 4
        if not is_tiny.any():
            break
        kept, k = kept[~is_tiny[labels]], k - fall(is_tiny.sum())

    grouping = group(
        walks, View("shape", "euclidean", "average", k=first_k, outliers=variant, tiny=4)
    )
    assert list(grouping.outliers) == sorted({*range(150)} - {*kept}) != []
    assert adjusted_rand_score(labels, grouping.labels[kept]) == 1
    assert "settled after" in grouping.notes[0]


def test_single_linkage_is_stopped_and_nothing_is_marked():
    walks = np.random.default_rng(0).normal(size=(80, 60)).cumsum(axis=1)
    grouping = group(walks, View("shape", method="single", k=5, outliers="iterative", tiny=10))
    assert (grouping.k, grouping.outliers) == (5, {})
    assert "did not settle" in grouping.notes[0]


def test_a_handful_of_series_has_no_outliers():
    series = with_odd_series(shaped_series([2, 2])[0])
    assert not group_by_shape(series).outliers

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score

from finmine import InputError
from finmine._core.parallel import workers
from finmine._settings.grouping import METHODS
from finmine.cluster import FittedView, View, group, regroup
from finmine.cluster._views.base import passing_deviations
from tests.cluster.planted import sector_returns, shaped_series, traded_bars

PLANTED = {"returns": sector_returns, "shape": shaped_series, "bars": traded_bars}
WALKS = np.random.default_rng(0).normal(size=(30, 40)).cumsum(axis=1)


@pytest.mark.parametrize("by", PLANTED)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_planted_groups_in_every_view(by, method):
    data, groups = PLANTED[by]([9, 8, 7], days=300)
    assert group(data, View(by, method=method, k=3)).labels.tolist() == groups.tolist()


@pytest.mark.parametrize("method", ["ward", "kmeans", "kmedians", "affinity", "spectral"])
@pytest.mark.parametrize("metric", ["manhattan", "spearman", "dtw_per_step"])
def test_the_metric_can_be_overridden_too(method, metric):
    series, groups = shaped_series([9, 8, 7])
    assert group(series, View("shape", metric, method)).labels.tolist() == groups.tolist()


@pytest.mark.parametrize("method", ["ward", "kmeans"])
def test_shapes_may_differ_in_length_and_have_several_variables(method):
    series, groups = shaped_series([9, 8, 7])
    ragged = [np.column_stack([one, -one])[row % 5 :] for row, one in enumerate(series)]
    grouping = group(ragged, View("shape", method=method))
    assert grouping.has_groups
    assert grouping.labels.tolist() == groups.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_neither_row_order_nor_threads_change_the_groups(method):
    series = np.random.default_rng(0).integers(3, size=(24, 6))  # many distances tie
    order, view = np.random.default_rng(1).permutation(24), View("shape", method=method)
    with workers(1):
        first = group(series, view)
    with workers(2):
        second = group(series[order], view)
    np.testing.assert_array_equal(first.labels[order], second.labels)


@pytest.mark.parametrize(
    ("rule", "score", "best"),
    [
        ("silhouette", silhouette_score, np.argmax),
        ("davies-bouldin", davies_bouldin_score, np.argmin),
    ],
)
def test_scores_against_k_and_their_best_agree_with_scikit_learn(rule, score, best):
    series = shaped_series([8, 7, 6, 5, 4], noise=0.4)[0]
    grouping = group(series, View("shape", "euclidean", k_rule=rule, max_k=8, outliers="none"))
    points = zscore(series, axis=1)
    tree = hierarchy.linkage(points, "ward")
    expected = [score(points, hierarchy.fcluster(tree, k, "maxclust")) for k in range(2, 9)]
    found = [getattr(scores, rule.replace("-", "_")) for scores in grouping.validity_by_k()]
    assert found == pytest.approx(expected)
    assert grouping.k == 2 + best(expected)


def test_a_height_and_the_checks_of_the_tree_are_scipys():
    view = View("shape", "minkowski", "average", height=3, options={"p": 3}, outliers="none")
    grouping = group(WALKS, view)
    pairs = pdist(zscore(WALKS, axis=1), "minkowski", p=3)
    tree = hierarchy.linkage(pairs, "average")
    assert adjusted_rand_score(hierarchy.fcluster(tree, 3, "distance"), grouping.labels) == 1
    assert grouping.cophenetic_correlation == pytest.approx(hierarchy.cophenet(tree, pairs)[0])
    assert grouping.inconsistency == pytest.approx(hierarchy.inconsistent(tree)[:, 3])


@pytest.mark.parametrize("change", [{"method": "kmedoids"}, {"metric": "cosine"}, {"window": 1}])
def test_regrouping_equals_grouping_afresh(change):
    view = View("shape", k=4)
    again = regroup(group(WALKS, view), replace(view, **change))
    afresh = group(WALKS, replace(view, **change))
    np.testing.assert_array_equal(again.labels, afresh.labels)
    np.testing.assert_array_equal(again.distances, afresh.distances)


def test_a_split_of_some_rows_is_blind_to_the_others():
    view, rows = View("shape", k=3, outliers="none"), np.arange(30) % 4 > 0
    labels = group(WALKS, view).split(3, rows)
    assert labels[rows].tolist() == group(WALKS[rows], view).labels.tolist()
    assert set(labels[~rows]) == {-1}


@pytest.mark.parametrize("by", PLANTED)
def test_a_restored_view_measures_newcomers_as_it_did_its_members(by):
    data, _ = PLANTED[by]([5, 5])
    grouping = group(data, View(by))
    restored = FittedView.from_state(grouping.fitted.to_state())
    found = restored.distances_from(data[:3], grouping.features)
    np.testing.assert_allclose(found, grouping.distances[:3], atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "colour"}, "Choose from: returns, shape, bars"),
        ({"metric": "inner_product"}, "`metric` cannot be"),
        ({"k": 2, "height": 1}, "Give one"),
        ({"method": "kmeans", "height": 1}, "no tree"),
        ({"by": "shape", "outliers": "no-group"}, 'needs `by="returns"`'),
        ({"method": "ward", "k_rule": "significance"}, "average linkage only"),
        ({"max_k": 1}, "2 or more"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_data(settings, message):
    with pytest.raises(InputError, match=message):
        View(**settings)


def test_a_normal_score_passes_a_look_of_the_null_test_about_once_in_ten_thousand():
    for draws in range(6, 81):
        t = passing_deviations(draws) / np.sqrt(1 + 1 / draws)
        assert 1e-5 < stats.t.sf(t, draws - 1) < 1.5e-4


def test_a_window_of_one_step_is_not_the_whole_length():
    assert not View("shape", window=1).shares_distances(View("shape", window=1.0))
    assert View("shape", method="single").shares_distances(View("shape", k=3))

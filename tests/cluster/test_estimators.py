import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from finmine import InputError
from finmine.cluster import AffinityPropagation, Agglomerative, KMeans, KMedians, KMedoids
from tests.cluster.planted import blobs, shaped_series

ESTIMATORS = [
    AffinityPropagation(),
    AffinityPropagation(n_clusters=3),
    Agglomerative(3),
    KMeans(3, n_init=2),
    KMeans(3, metric="dtw", n_init=2),
    KMedians(3, n_init=2),
    KMedoids(3),
]


@pytest.mark.parametrize("estimator", [ESTIMATORS[1], ESTIMATORS[4]], ids=repr)
def test_scikit_learns_checks_pass_away_from_the_defaults(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_in_any_row_order_give_the_same_groups(estimator, frame):
    points = np.unique(blobs(40, spread=1)[0].round(), axis=0)  # many distances tie
    labels = clone(estimator).fit_predict(points)
    assert adjusted_rand_score(labels[::-1], clone(estimator).fit_predict(frame(points[::-1]))) == 1


@pytest.mark.parametrize("kind", [AffinityPropagation, KMeans, KMedians, KMedoids])
def test_a_grid_search_over_a_pipeline_finds_the_planted_k(kind):
    grid = {f"{kind.__name__.lower()}__n_clusters": [2, 4, 7]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), kind()), grid, scoring="adjusted_rand_score", cv=2
    )
    assert list(search.fit(*blobs(80, centres=4, spread=8)).best_params_.values()) == [4]


@pytest.mark.parametrize(("kind", "sign"), [(AffinityPropagation, -1), (KMedoids, 1)])
def test_a_precomputed_matrix_fits_and_predicts(kind, sign):
    points, groups = blobs(60, centres=3, spread=8)
    matrix = sign * cdist(points, points[:45])
    model = kind(n_clusters=3, metric="precomputed").fit(matrix[:45])
    assert adjusted_rand_score(groups, [*model.labels_, *model.predict(matrix[45:])]) == 1


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_the_cophenetic_correlation_is_scipys_for_the_rows_as_they_were_fitted(metric):
    points, _ = blobs(40)
    expected = hierarchy.cophenet(hierarchy.linkage(points, "ward"), pdist(points))[0]
    X = cdist(points, points) if metric == "precomputed" else points
    model = Agglomerative(metric=metric).fit(X)
    X[:] = 0
    assert model.cophenetic_correlation_ == pytest.approx(expected)


def unequal_waves():
    series, groups = shaped_series([5, 4, 3], days=60, noise=0.02)
    series = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    steps = [np.linspace(0, 59, 40 + 2 * row).astype(int) for row in range(len(series))]
    return [row[kept] for row, kept in zip(series, steps, strict=True)], groups


@pytest.mark.parametrize("kind", [AffinityPropagation, Agglomerative, KMeans, KMedoids])
def test_series_of_unequal_lengths_are_grouped_under_dtw(kind):
    series, groups = unequal_waves()
    model = kind(n_clusters=3, metric="dtw").fit(series)
    assert adjusted_rand_score(groups, model.labels_) == 1
    if kind is not Agglomerative:
        assert model.predict([series[0][::2], series[-1]]).tolist() == [*model.labels_[[0, -1]]]


def test_a_barycentre_of_unequal_series_is_the_mean_of_their_matched_steps():
    model = KMeans(1, metric="dtw").fit([[0, 4, 0], [0, 0, 6, 0]])
    assert (model.cluster_centers_[0].max(), model.inertia_) == (5, pytest.approx(2))


@pytest.mark.parametrize("kind", [AffinityPropagation, Agglomerative, KMeans, KMedians, KMedoids])
def test_unequal_lengths_are_refused_by_a_metric_that_cannot_warp(kind):
    with pytest.raises(InputError, match="length"):
        kind(n_clusters=3).fit(unequal_waves()[0])


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("form", [np.ma.asarray, list, lambda X: X.filled(np.nan)])
def test_a_masked_value_is_a_gap_and_its_place_is_named(estimator, form):
    points = np.ma.asarray(blobs(20)[0])
    points[7, 2] = np.ma.masked
    with pytest.raises(InputError, match="series 7, step 2 is missing"):
        clone(estimator).fit(form(points))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_n_jobs_is_used_and_changes_nothing(estimator):
    points = blobs(40)[0]
    one, two = (clone(estimator).set_params(n_jobs=n).fit_predict(points) for n in (1, 2))
    assert np.array_equal(one, two)
    with pytest.raises(InputError, match="cannot be 0"):
        clone(estimator).set_params(n_jobs=0).fit(points)

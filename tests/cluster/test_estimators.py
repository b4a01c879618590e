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

from finmine.cluster import AffinityPropagation, Agglomerative, KMeans, KMedians, KMedoids
from tests.cluster.planted import blobs

ESTIMATORS = [
    AffinityPropagation(),
    AffinityPropagation(n_clusters=3),
    Agglomerative(3),
    KMeans(3, n_init=2),
    KMeans(3, metric="dtw", n_init=2),
    KMedians(3, n_init=2),
    KMedoids(3),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks_pass(estimator):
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

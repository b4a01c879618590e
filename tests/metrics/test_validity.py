import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import davies_bouldin_score, silhouette_samples

from finmine.metrics import scatter, silhouettes, validity


@given(st.integers(0, 999), st.integers(2, 8))
def test_scores_from_distances_equal_those_from_centroids(seed, k):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(20, 3)), np.append(np.arange(k), rng.integers(k, size=20 - k))
    distances, same = cdist(points, points), labels[:, None] == labels
    centroids = np.array([points[labels == group].mean(axis=0) for group in range(k)])
    squares = np.square(points - centroids[labels]).sum(axis=1)
    scatters = [squares[labels == group].mean() for group in range(k)]
    gaps = pdist(centroids, "sqeuclidean")

    scores = validity(distances, labels)
    assert scores.ratio == pytest.approx(squares.mean() / gaps.min())
    assert scores.worst_ratio == pytest.approx(max(scatters) / gaps.min())
    assert scores.mean_ratio == pytest.approx(squares.mean() / gaps.mean())
    assert scores.davies_bouldin == pytest.approx(davies_bouldin_score(points, labels))
    assert scores.dunn == pytest.approx(distances[~same].min() / distances[same].max())
    assert scatter(distances, labels) == pytest.approx(scatters)
    assert silhouettes(distances, labels) == pytest.approx(silhouette_samples(points, labels))


def test_outliers_count_for_nothing():
    points = np.random.default_rng(0).normal(size=(12, 2))
    distances, labels = cdist(points, points), np.array([0, 1, 2] * 3 + [-1] * 3)
    expected = [*silhouette_samples(points[:9], labels[:9]), 0, 0, 0]
    assert silhouettes(distances, labels) == pytest.approx(expected)
    without = vars(validity(distances[:9, :9], labels[:9]))
    assert vars(validity(distances, labels)) == pytest.approx(without)

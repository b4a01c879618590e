import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from finmine import InputError
from finmine.distance import METRICS, pairwise
from finmine.neighbors import Search


def brute_force(distances, k):
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, axis=1)


def walks(count, *shape, seed=0):
    return np.random.default_rng(seed).normal(size=(count, *shape)).cumsum(axis=1)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_finds_what_the_full_matrix_does(metric):
    shape = (10, 3) if metric == "eros" else (30,)
    members, queries = walks(700, *shape), walks(150, *shape, seed=1)
    options = {"metric": metric, "window": 3, "p": 3}
    distances = pairwise(queries, members, **options)
    found = Search(members, **options).nearest(queries, 7)
    assert_allclose(found.distances, brute_force(distances, 7)[1], atol=1e-11)
    assert_allclose(np.take_along_axis(distances, found.indices, 1), found.distances, atol=1e-11)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    metric=st.sampled_from(["euclidean", "manhattan", "inner_product", "chebyshev", "dtw"]),
    count=st.integers(1, 900),
    columns=st.integers(1, 6),
    k=st.integers(1, 12),
    seed=st.integers(0, 99),
)
def test_ties_go_to_the_lower_row(metric, count, columns, k, seed):
    rng, k = np.random.default_rng(seed), min(k, count)
    members, queries = rng.integers(-2, 3, (count, columns)), rng.integers(-3, 4, (141, columns))
    found = Search(members, metric=metric, window=1).nearest(queries, k)
    assert_array_equal(found, brute_force(pairwise(queries, members, metric=metric, window=1), k))


@pytest.mark.parametrize("window", [0, 1, 0.1, None])
@pytest.mark.parametrize("shape", [(61,), (33, 2)])
@pytest.mark.parametrize("k", [1, 20])
def test_lower_bounds_change_no_neighbour_and_no_bit(window, shape, k):
    members, queries = walks(405, *shape), walks(37, *shape, seed=1)
    found = Search(members, metric="dtw", window=window).nearest(queries, k)
    expected = brute_force(pairwise(queries, members, metric="dtw", window=window), k)
    assert_array_equal(found, expected)


def test_series_may_differ_in_length():
    series = [walk[: 5 + index % 23] for index, walk in enumerate(walks(600, 30))]
    distances = pairwise(series, metric="dtw", window=2) + np.diag(np.full(600, np.inf))
    found = Search(series, metric="dtw", window=2).nearest_others(3)
    assert_array_equal(found, brute_force(distances, 3))


def test_leaving_out_goes_by_row_so_duplicates_count():
    found = Search([[1], [1], [1], [1], [9]]).nearest_others(2)
    assert found.indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_near_neighbours_far_from_zero_are_told_apart():
    members = 1e9 + np.arange(300)[:, None] * np.full(40, 1e-4)
    assert_array_equal(Search(members).nearest(members + 1e-5).indices[:, 0], np.arange(300))


@pytest.mark.parametrize("metric", ["euclidean", "dtw", "jaccard", "mahalanobis"])
def test_threads_and_a_trip_to_a_worker_change_nothing(metric):
    search = Search(walks(1300, 8), metric=metric)
    expected = search.nearest_others(4, n_jobs=1)
    assert_array_equal(pickle.loads(pickle.dumps(search)).nearest_others(4, n_jobs=2), expected)


@pytest.mark.parametrize("k", [0, 4, 1.5, "2", True])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(InputError, match="`k` cannot be"):
        Search(np.eye(3)).nearest(np.eye(3), k)


def test_bounds_hold_for_series_far_from_zero():
    members, queries = 1e9 + 1e-6 * walks(300, 64), 1e9 + 1e-6 * walks(40, 64, seed=1)
    found = Search(members, metric="dtw", window=18).nearest(queries, 2)
    assert_array_equal(found, brute_force(pairwise(queries, members, metric="dtw", window=18), 2))

import numpy as np
import pytest
from dtaidistance import dtw, dtw_ndim
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from finmine.distance import _dtw, pairwise
from tests.distance import naive


def walks(lengths, *variables, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(length, *variables)).cumsum(axis=0) for length in lengths]


def peer(distance, X, Y, radius):
    window = None if radius is None else radius + 1
    return [[distance(x, y, window=window, use_pruning=False) for y in Y] for x in X]


@pytest.mark.parametrize("radius", [None, 0, 1, 7, 25, 500])
@pytest.mark.parametrize("lengths", [[101] * 37, range(120, 0, -3)], ids=["equal", "unequal"])
def test_all_pairs_equal_dtaidistance(lengths, radius):
    X = [1000 * series for series in walks(lengths)]
    expected = peer(dtw.distance_fast, X, X, radius)
    assert_allclose(pairwise(X, metric="dtw", window=radius), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("radius", [None, 4])
def test_several_variables_equal_dtaidistance(radius):
    X, Y = walks(range(20, 41), 3), walks([33] * 5, 3, seed=1)
    expected = peer(dtw_ndim.distance_fast, X, Y, radius)
    found = pairwise(X, np.array(Y), metric="dtw", window=radius)
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@given(
    x_lengths=st.lists(st.integers(1, 19), min_size=1, max_size=4),
    y_lengths=st.lists(st.integers(1, 19), min_size=1, max_size=35),
    variables=st.integers(1, 3),
    window=st.none() | st.integers(0, 20) | st.sampled_from([0.0, 0.1, 0.35, 1.0]),
)
def test_odd_shapes_equal_the_naive_twin(x_lengths, y_lengths, variables, window):
    X, Y = walks(x_lengths, variables), walks(y_lengths, variables, seed=1)
    expected = naive.pairwise(X, Y, window)
    assert_allclose(pairwise(X, Y, metric="dtw", window=window), expected, rtol=1e-14)
    assert_allclose(pairwise(Y, X, metric="dtw", window=window), expected.T, rtol=1e-14)


@pytest.mark.parametrize("count", [1, 2, 15, 16, 17, 18, 33])
def test_the_triangle_misses_no_pair(count):
    X = walks([6] * count)
    assert_allclose(pairwise(X, metric="dtw"), naive.pairwise(X, X), rtol=1e-14)


def test_a_radius_of_zero_is_the_euclidean_distance():
    X = np.array(walks([30] * 5))
    assert_allclose(pairwise(X, metric="dtw", window=0), np.linalg.norm(X[:, None] - X, axis=2))


@pytest.mark.parametrize(("window", "steps"), [(0.29, 29), (0.109, 10), (1.0, 100), (12.0, 12)])
def test_a_window_reaches_exactly_its_radius(window, steps):
    peaks = np.eye(100)
    reach = pairwise(peaks[1:2], peaks[1:-1], metric="dtw", window=window)[0] == 0
    assert reach.tolist() == [shift <= steps for shift in range(98)]


def test_threads_blocks_and_order_leave_every_bit_alone(monkeypatch):
    X = walks(np.random.default_rng(0).integers(20, 60, 70))
    expected = pairwise(X, metric="dtw", window=0.1, n_jobs=1)
    monkeypatch.setattr(_dtw, "_BLOCK_CELLS", 50_000)
    assert_array_equal(pairwise(X[::-1], metric="dtw", window=0.1, n_jobs=3), expected[::-1, ::-1])
    assert_array_equal(pairwise(X, X[:9], metric="dtw", window=0.1, n_jobs=3), expected[:, :9])


def test_long_series_need_only_their_band():
    x, y = walks([200_000, 200_003])
    expected = dtw.distance_fast(x, y, window=4, use_pruning=False)
    assert pairwise([x], [y], metric="dtw", window=3)[0, 0] == pytest.approx(expected, rel=1e-14)

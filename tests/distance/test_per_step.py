import numpy as np
import pytest
from numpy.testing import assert_allclose

from finmine.distance import pairwise
from tests.distance import naive


@pytest.mark.parametrize("window", [None, 0, 2, 0.3])
@pytest.mark.parametrize("variables", [1, 3])
def test_it_equals_the_naive_twin_even_where_paths_tie(window, variables):
    rng = np.random.default_rng(0)
    X = [rng.integers(0, 3, (length, variables)) for length in rng.integers(1, 12, 19)]
    expected = [[naive.dtw_per_step(x, y, window) for y in X] for x in X]
    assert_allclose(pairwise(X, metric="dtw_per_step", window=window), expected)


def test_a_steady_gap_is_the_same_at_every_length():
    distances = pairwise([[0] * 5], [[2] * 5, [2] * 50], metric="dtw_per_step")
    assert distances.tolist() == [[2, 2]]

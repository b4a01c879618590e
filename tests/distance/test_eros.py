import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from finmine import InputError
from finmine.distance import EROS_WEIGHTINGS, eros_weights, pairwise
from tests.distance import naive

RNG = np.random.default_rng(0)
ITEMS = [RNG.normal(size=(days, 4)) @ RNG.normal(size=(4, 4)) for days in range(8, 40)]


@pytest.mark.parametrize("weighting", EROS_WEIGHTINGS)
def test_each_weighting_equals_the_naive_twin_on_unequal_items(weighting):
    distances = pairwise(ITEMS, metric="eros", weights=weighting)
    assert_allclose(distances, naive.eros(ITEMS, weighting), atol=1e-7)
    assert_array_equal(distances, distances.T)
    assert not distances.diagonal().any()


def test_newcomers_are_measured_with_the_weights_of_the_members():
    expected = naive.eros(ITEMS, "mean")[:3]
    assert_allclose(pairwise(ITEMS[:3], ITEMS, metric="eros"), expected, atol=1e-7)
    given = pairwise(ITEMS, ITEMS[:3], metric="eros", weights=eros_weights(ITEMS))
    assert_allclose(given, expected.T, atol=1e-7)


def test_a_constant_item_leaves_the_weights_alone():
    assert_allclose(eros_weights([*ITEMS, np.ones((9, 4))], "min"), eros_weights(ITEMS, "min"))


@pytest.mark.parametrize("weights", ["median", [1, 1], [0, 0, 0, 0], [1, -1, 1, 1], [np.nan] * 4])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="normalized_mean"):
        pairwise(ITEMS, metric="eros", weights=weights)

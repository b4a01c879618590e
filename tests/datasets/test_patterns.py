from numpy.testing import assert_allclose, assert_array_equal

from finmine.datasets import make_patterns


def test_charts_are_normalised_repeatable_and_shaped_as_named():
    X, y = make_patterns(100, 80, seed=3)
    assert_array_equal(X, make_patterns(100, 80, seed=3)[0])
    assert_allclose([X.mean(axis=1), X.std(axis=1) - 1], 0, atol=1e-12)
    assert X[y == "double top", 0].mean() < -1 < 1 < X[y == "double bottom", 0].mean()

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from finmine import InputError
from finmine.distance import pairwise
from tests.distance import naive

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(20, 24)), RNG.normal(size=(300, 24))


@pytest.mark.parametrize(
    ("metric", "theirs", "settings"),
    [
        *((name, name, {}) for name in ("euclidean", "sqeuclidean", "chebyshev", "cosine")),
        ("correlation", "correlation", {}),
        ("manhattan", "cityblock", {}),
        *(("minkowski", "minkowski", {"p": p}) for p in (1, 2, 3, np.inf)),
    ],
)
def test_distances_equal_scipy(metric, theirs, settings):
    assert_allclose(pairwise(X, Y, metric=metric, **settings), cdist(X, Y, theirs, **settings))


@pytest.mark.parametrize(
    ("metric", "theirs"), [("dice", "dice"), ("jaccard", "jaccard"), ("matching", "hamming")]
)
def test_distances_between_sets_equal_scipy(metric, theirs):
    assert_allclose(pairwise(X > 0, Y > 0, metric=metric), cdist(X > 0, Y > 0, theirs))


def test_the_textbook_pair_matches_by_half_and_has_jaccard_similarity_two_fifths():
    x, y = [[1, 0, 0, 1, 1, 0]], [[1, 1, 0, 0, 1, 1]]
    assert 1 - pairwise(x, y, metric="matching") == 0.5
    assert 1 - pairwise(x, y, metric="jaccard") == pytest.approx(0.4)


def test_dice_jaccard_and_inner_product_take_real_values():
    products, sizes = X @ Y.T, (X**2).sum(1)[:, None] + (Y**2).sum(1)
    assert_allclose(pairwise(X, Y, metric="dice"), 1 - 2 * products / sizes)
    assert_allclose(pairwise(X, Y, metric="jaccard"), 1 - products / (sizes - products))
    assert_allclose(pairwise(X, Y, metric="inner_product"), -products)


def test_spearman_averages_tied_ranks():
    tied = X.round()
    assert_allclose(pairwise(tied, metric="spearman"), 1 - spearmanr(tied.T)[0], atol=1e-12)


@pytest.mark.parametrize(("window", "radius"), [(0, 0), (3, 3), (0.25, 6), (None, 23)])
def test_cross_correlation_takes_the_best_lag_in_the_window(window, radius):
    expected = [[naive.cross_correlation(x, y, radius) for y in Y[:9]] for x in X]
    assert_allclose(pairwise(X, Y[:9], metric="cross_correlation", window=window), expected)


def test_mahalanobis_uses_the_covariance_of_y_or_the_one_given():
    expected = cdist(X, Y, "mahalanobis", VI=np.linalg.inv(np.cov(Y.T)))
    assert_allclose(pairwise(X, Y, metric="mahalanobis"), expected)
    assert_allclose(pairwise(Y, X, metric="mahalanobis", covariance=np.cov(Y.T)), expected.T)


def test_mahalanobis_ignores_units_and_repeated_or_constant_columns():
    padded = np.column_stack([Y * np.logspace(-9, 9, 24), Y[:, 0] + Y[:, 1], np.full(300, 0.1)])
    expected = cdist(Y, Y, "mahalanobis", VI=np.linalg.inv(np.cov(Y.T)))
    assert_allclose(pairwise(padded, metric="mahalanobis"), expected, atol=1e-9)


def test_near_twins_keep_their_digits():
    twins = Y + 1e-9 * RNG.normal(size=Y.shape)
    expected = np.linalg.norm(twins - Y, axis=1)
    assert_allclose(pairwise(twins, Y, metric="euclidean").diagonal(), expected, rtol=1e-12)
    assert pairwise(twins, Y, metric="cosine").diagonal().min() > 0


@pytest.mark.parametrize(
    ("metric", "settings", "message"),
    [
        ("minkowski", {"p": 0}, "`p` cannot be"),
        ("mahalanobis", {"covariance": np.eye(3)}, "24 × 24"),
        ("eros", {}, "one variable"),
    ],
)
def test_bad_settings_are_refused(metric, settings, message):
    with pytest.raises(InputError, match=message):
        pairwise(X, metric=metric, **settings)

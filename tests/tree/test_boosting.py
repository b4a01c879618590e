import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from finmine import InputError
from finmine.tree import BoostedTrees


def table(seed, rows=1500, n_classes=2):
    """Three columns of whole numbers and one of categories, with gaps that tell."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [60, 12, 200, 8], (rows, 4)).astype(float)
    gaps = rng.random(X.shape) < [0.15, 0, 0, 0.1]
    risk = X[:, 0] / 30 + np.sin(X[:, 1]) + X[:, 3] % 2 + gaps[:, 0] + rng.normal(size=rows)
    return np.where(gaps, np.nan, X), np.digitize(risk, [2, 3][: n_classes - 1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_on_numbers_that_fit_the_bins_it_grows_scikit_learns_trees(n_classes, weighted):
    X, y = table(0, n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(1, 3, len(y)) if weighted else None
    ours = BoostedTrees(6, max_leaves=6, max_depth=4, l2=1.0).fit(X, y, weights)
    peer = HistGradientBoostingClassifier(
        max_iter=6, max_leaf_nodes=6, max_depth=4, l2_regularization=1.0
    ).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("rows", [1500, 12_000])
def test_with_categories_it_predicts_new_rows_as_well_as_scikit_learn(rows):
    (X, y), (later, truth) = table(0, rows), table(1, 5000)
    ours = BoostedTrees(40, categorical=[1, 3]).fit(X, y)
    peer = HistGradientBoostingClassifier(max_iter=40, categorical_features=[1, 3], random_state=0)
    losses = [log_loss(truth, model.predict_proba(later)) for model in (ours, peer.fit(X, y))]
    assert losses[0] < 1.02 * losses[1]


def test_on_noise_the_rounds_stop_early():
    X, y = table(0, 12_000)
    model = BoostedTrees().fit(X, np.random.default_rng(0).permutation(y))
    assert len(model.forest_.roots) < 10


@given(seed=st.integers(0, 1000), sign=st.sampled_from([-1, 1]), flipped=st.booleans())
def test_a_monotone_column_moves_the_probability_one_way_only(seed, sign, flipped):
    X, y = table(seed, 300)
    model = BoostedTrees(10, min_leaf=5, monotonic_cst=[0, sign, 0, 0]).fit(X, y ^ flipped)
    grid = np.repeat(X[:20], 12, axis=0)
    grid[:, 1] = np.tile(np.arange(12), 20)
    moves = np.diff(model.predict_proba(grid)[:, 1].reshape(20, 12))
    assert (sign * moves >= -1e-12).all()


def test_gaps_extremes_and_unknown_categories_find_their_side():
    loans = {"debt": [None, -1e308, 1.0, 1e308] * 40, "home": ["own"] * 160}
    model = BoostedTrees().fit(loans, [1, 0, 1, 0] * 40)
    later = {"debt": [None, -1e308, 1.0, 1e308], "home": ["boat"] * 4}
    assert model.predict(later).tolist() == [1, 0, 1, 0]
    assert BoostedTrees.from_state(model.to_state()).predict(later).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [({"home": 1}, "holds categories"), ({"dept": 1}, "dept"), ([2, 0], "1, -1 or 0")],
)
def test_a_constraint_that_cannot_hold_is_refused(constraint, cause):
    with pytest.raises(InputError, match=cause):
        BoostedTrees(monotonic_cst=constraint).fit({"debt": [1, 2], "home": ["a", "b"]}, [0, 1])

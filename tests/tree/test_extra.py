import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier

from finmine.tree import ExtraTrees, Forest

X, Y = make_classification(900, 200, n_informative=6, n_classes=3, shuffle=False, random_state=0)
TRAIN, TEST = np.arange(900) % 2 == 0, np.arange(900) % 2 == 1


@pytest.fixture(scope="module")
def trees():
    return ExtraTrees.fit(X[TRAIN].T, Y[TRAIN], n_trees=100, seed=0)


def accuracy(trees):
    return np.mean(trees.forest.probabilities_of_numbers(X[TEST].T).argmax(axis=1) == Y[TEST])


def test_the_trees_are_as_accurate_as_scikit_learns(trees):
    peer = ExtraTreesClassifier(max_features=128, random_state=0).fit(X[TRAIN], Y[TRAIN])
    assert accuracy(trees) > peer.score(X[TEST], Y[TEST]) - 0.03


def test_the_informative_columns_are_the_important_ones(trees):
    assert set(np.argsort(-trees.importances)[:5]) <= set(range(8))


def test_held_out_answers_do_not_know_their_rows():
    y = np.random.default_rng(0).integers(2, size=900)
    noise = ExtraTrees.fit(X.T, y, n_trees=30, seed=0)
    assert np.mean(noise.forest.probabilities_of_numbers(X.T).argmax(axis=1) == y) > 0.99
    assert np.mean(noise.held_out.argmax(axis=1) == y) == pytest.approx(0.5, abs=0.06)


def test_the_forest_passes_the_checks_on_a_stored_one(trees):
    assert len(Forest.from_state(trees.forest.to_state(), range(200), 3).roots) == 100

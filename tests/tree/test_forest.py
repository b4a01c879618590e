import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier

from finmine._tabular.columns import Column, Columns, EncodedTable
from finmine.tree import BoostedTrees, HuntTree, RandomForest
from finmine.tree._ensembles import from_random_forest
from finmine.tree._forest import Forest
from tests.tables import mixed_table

COLUMNS = Columns((Column("a"), Column("b", "category"), Column("c"), Column("d", "category")))


def coded(seed, n_classes=2):
    """Numbers and category codes with gaps. Later seeds have categories that seed 0 lacks."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(800, 4))
    X[:, 1], X[:, 3] = rng.integers(0, 40 + seed, 800) * 2, rng.integers(0, 3 + seed, 800)
    gaps = rng.random(X.shape) < [0.2, 0.1, 0.05 * seed, 0.05 * seed]
    risk = X[:, 0] + X[:, 2] + np.sin(X[:, 1]) + (X[:, 3] == 1) + 2 * gaps[:, 0]
    return np.where(gaps, np.nan, X), np.digitize(risk, [0.5, 2][: n_classes - 1])


def probabilities(forest, X, columns=COLUMNS):
    loaded = Forest.from_state(forest.to_state(), columns, forest.values.shape[1])
    return loaded.probabilities(EncodedTable(columns, X.T.copy(), np.zeros(X.T.shape, bool)))


def test_a_random_forest_predicts_as_scikit_learn_even_on_its_cuts():
    model = RandomForestClassifier(10, random_state=0).fit(*coded(0, 3))
    later, tree = coded(2)[0], model.estimators_[0].tree_
    cuts = tree.threshold[(tree.feature == 0) & np.isfinite(tree.threshold)]
    later[:, 0] = np.resize(cuts, 800) * np.random.default_rng(0).choice([1, 1 + 1e-8], 800)
    numbers = Columns(tuple(map(Column, "abcd")))
    ours = probabilities(from_random_forest(model), later, numbers)
    assert_allclose(ours, model.predict_proba(later))


def test_a_random_forest_on_flags_tests_the_categories_themselves():
    sources, codes = np.array([0, 2, 3, 3, 1]), np.array([np.nan, np.nan, 0, 1, 4])

    def flags(X):
        return np.where(np.isnan(X[:, sources] + codes), X[:, sources], X[:, sources] == codes)

    (X, y), (later, _) = coded(0), coded(2)
    model = RandomForestClassifier(10, random_state=0).fit(flags(X), y)
    ours = probabilities(from_random_forest(model, sources, codes), later)
    assert_allclose(ours, model.predict_proba(flags(later)))


@pytest.mark.parametrize(
    ("key", "place", "value"),
    [
        *[("nodes", (0, field), 10**6) for field in range(5)],
        *[("nodes", (0, field), -2) for field in range(5)],
        ("nodes", (0, 3), 0),
        ("targets", 0, 0),
        ("roots", 0, 10**6),
    ],
)
def test_a_damaged_tree_is_refused(key, place, value):
    state = HuntTree().fit(*mixed_table()).to_state()
    state["fitted"]["forest"][key][place] = value
    with pytest.raises(ValueError, match="outside the model"):
        HuntTree.from_state(state)


@pytest.mark.parametrize("ensemble", [RandomForest, BoostedTrees])
def test_one_job_starts_no_thread_and_changes_no_answer(ensemble, monkeypatch):
    (X, y), later = coded(0), np.tile(coded(1)[0], (12, 1))
    expected = ensemble(5, n_jobs=2).fit(X, y).predict_proba(later)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread was started."))
    assert_allclose(ensemble(5, n_jobs=1).fit(X, y).predict_proba(later), expected)

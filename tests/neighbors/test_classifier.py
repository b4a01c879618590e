from statistics import median_high

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from finmine import InputError, read_series
from finmine.neighbors import KNNClassifier

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 3)), RNG.normal(size=(200, 3))
Y = np.digitize(X[:, 0] + 0.5 * RNG.normal(size=60), [-0.5, 0.5])
CONTAINERS = [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
THEIR_WEIGHTS = {"uniform": "uniform", "distance": "distance", "exponential": lambda d: np.exp(-d)}
UCR_ERRORS = {
    "GunPoint": (13, 14),
    "ItalyPowerDemand": (46, 51),
    "Trace": (24, 0),
    "CBF": (133, 3),
    "ECG200": (12, 23),
    "SyntheticControl": (36, 2),
    "Coffee": (0, 0),
}


def loans(count, seed):
    rng = np.random.default_rng(seed)
    job, debt = rng.choice(["clerk", "nurse"], count), rng.normal(size=count)
    table = {"income": rng.lognormal(10, 1, count), "job": job, "debt": debt.copy()}
    table["debt"][rng.random(count) < 0.05] = np.nan
    return table, (job == "clerk") ^ (debt > 0)


@pytest.mark.parametrize("name", UCR_ERRORS)
def test_one_neighbour_makes_the_errors_that_the_ucr_archive_publishes(data, name):
    train, (X_test, y_test) = (
        read_series(data / "series" / name / f"{name}_{part}.tsv") for part in ("TRAIN", "TEST")
    )
    models = (KNNClassifier(1, metric=metric).fit(*train) for metric in ("euclidean", "dtw"))
    assert tuple((model.predict(X_test) != y_test).sum() for model in models) == UCR_ERRORS[name]


@pytest.mark.parametrize("weights", THEIR_WEIGHTS)
def test_vote_shares_equal_scikit_learns(weights):
    queries = np.vstack([NEW, X[:5]])
    theirs = KNeighborsClassifier(7, weights=THEIR_WEIGHTS[weights]).fit(X, Y)
    ours = KNNClassifier(7, weights=weights).fit(X, Y)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-12)
    assert_array_equal(ours.neighbors(queries).indices, theirs.kneighbors(queries)[1])
    assert_array_equal(ours.predict_proba(queries).argmax(axis=1), ours.predict(queries))


@pytest.mark.parametrize(("weights", "y"), [("distance", Y), ("uniform", Y > 0)])
def test_one_search_gives_scikit_learns_leave_one_out_scores(weights, y):
    model = KNNClassifier(weights=weights).fit(X, y)
    for k in (1, 5, 49):
        theirs = cross_val_score(KNeighborsClassifier(k, weights=weights), X, y, cv=LeaveOneOut())
        assert model.scores_[k - 1] == pytest.approx(theirs.mean())
    assert (len(model.scores_), model.k_) == (50, model.scores_.argmax() + 1)


def test_far_neighbours_do_not_underflow():
    model = KNNClassifier(2, weights="exponential").fit([[5000], [5001]], ["a", "b"])
    assert_allclose(model.predict_proba([[0]]), np.array([[np.e, 1]]) / (np.e + 1))


def test_a_tied_vote_goes_to_the_nearest():
    model = KNNClassifier(2).fit([[0], [10]], ["b", "a"])
    assert model.predict([[1], [9]]).tolist() == ["b", "a"]


@pytest.mark.parametrize("k", [1, 4, "auto"])
def test_neither_the_order_of_rows_nor_the_spelling_of_labels_matters_among_ties(k):
    rng = np.random.default_rng(1)
    coarse, y = rng.integers(0, 3, (400, 2)), rng.integers(0, 3, 400)
    order, respelled = rng.permutation(400), np.array(["z", "m", "a"])
    first = KNNClassifier(k).fit(coarse, y).predict(coarse + 0.5)
    second = KNNClassifier(k).fit(coarse[order], respelled[y[order]]).predict(coarse + 0.5)
    assert_array_equal(respelled[first], second)


def test_identical_rows_are_sampled_fairly():
    model = KNNClassifier(200).fit(np.zeros((2000, 1)), [0] * 600 + [1] * 1400)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.7, abs=0.1)


def test_a_drawn_class_follows_the_vote_and_not_the_order():
    model = KNNClassifier(4, draw=True).fit([[0], [1], [2], [3]], ["a", "a", "a", "b"])
    queries = RNG.normal(size=(4000, 1))
    assert (model.predict(queries) == "b").mean() == pytest.approx(0.25, abs=0.03)
    assert_array_equal(model.predict(queries[::-1])[::-1], model.predict(queries))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis", "cosine"])
def test_a_table_with_text_gaps_and_scales_works_as_it_is(frame, metric):
    (train, y), (test, truth) = loans(600, 0), loans(300, 1)
    model = KNNClassifier(metric=metric).fit(frame(train), y)
    assert model.score(frame(dict(reversed(test.items()))), truth) > 0.9


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_first_gap_when_predicting_takes_the_median(container):
    filled = np.column_stack([NEW[:, :2], np.full(200, median_high(X[:, 2]))])
    model = KNNClassifier(3).fit(container(X), Y)
    assert_array_equal(model.predict(container(NEW * [1, 1, np.nan])), model.predict(filled))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("units", [[1, 1000, 0.01], [1, 1, 1]])
def test_columns_are_standardised_if_their_units_differ_whatever_holds_them(container, units):
    ours = KNNClassifier(5, weights="distance").fit(container(X * units), Y)
    differ = len(set(units)) > 1
    scaler = StandardScaler(with_mean=differ, with_std=differ)
    theirs = make_pipeline(scaler, KNeighborsClassifier(5, weights="distance")).fit(X * units, Y)
    assert ours.scale_ == ("standard" if differ else "none")
    assert_allclose(ours.predict_proba(container(NEW * units)), theirs.predict_proba(NEW * units))


@pytest.mark.parametrize("container", [np.ma.asarray, list])
def test_a_masked_cell_is_missing(container):
    hidden = np.where(np.random.default_rng(2).random(X.shape) < 0.1, 1e6, X)
    masked, gapped = np.ma.masked_equal(hidden, 1e6), np.where(hidden == 1e6, np.nan, X)
    first, second = (KNNClassifier(3).fit(table, Y) for table in (container(masked), gapped))
    assert_array_equal(first.predict_proba(container(masked)), second.predict_proba(gapped))


def test_it_works_in_a_grid_search_over_a_pipeline():
    ours = make_pipeline(StandardScaler(), KNNClassifier())
    theirs = make_pipeline(StandardScaler(), KNeighborsClassifier())
    ours = GridSearchCV(ours, {"knnclassifier__k": [1, 9]}).fit(X, Y > 0)
    theirs = GridSearchCV(theirs, {"kneighborsclassifier__n_neighbors": [1, 9]}).fit(X, Y > 0)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    ("train", "settings"),
    [
        (loans(60, 0)[0], {"metric": "minkowski", "p": np.inf}),
        ([row[: 1 + i % 3] for i, row in enumerate(X)], {"metric": "dtw", "window": 1}),
        (RNG.normal(size=(60, 9, 2)), {"metric": "eros"}),
    ],
)
def test_a_stored_model_predicts_the_same(train, settings):
    model = KNNClassifier(**settings).fit(train, Y)
    again = KNNClassifier.from_state(model.to_state())
    assert_array_equal(again.predict_proba(train), model.predict_proba(train))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 61}, "`k` cannot be 61"),
        ({"k": "best"}, "`k` cannot be 'best'"),
        ({"weights": "inverse"}, "Choose from: uniform"),
        ({"metric": "dtw", "scale": "range"}, "these are series"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        KNNClassifier(**settings).fit(X, Y)

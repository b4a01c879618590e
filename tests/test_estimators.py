"""What holds for every public estimator."""

import inspect
import pickle
import warnings
from operator import attrgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmine import cluster, credit, envelopes, forecast, neural, rules, tree, workers
from tests.public import PUBLIC

KINDS = [each for each in PUBLIC.values() if inspect.isclass(each) and hasattr(each, "get_params")]

# These stand in for their defaults, which are slow, lack an argument, or need more rows.
SMALL = [
    cluster.Agglomerative(3),
    cluster.KMeans(3, n_init=2),
    cluster.KMedians(3, n_init=2),
    cluster.KMedoids(3),
    credit.AdaBoost(rounds=4),
    credit.Bagging(samples=3),
    credit.ForeignClassifier(LogisticRegression()),
    credit.Vote(["hunt", "bayes"]),
    envelopes.Aggregation(2),
    envelopes.Envelope(2),
    envelopes.EssentialAttributes(2, epochs=5),
    forecast.LinearLags(lags=3),
    forecast.SVRLags(lags=3),
    neural.MaxoutNet(max_epochs=60),
    neural.NeuralNet(max_epochs=60),
    tree.BoostedTrees(8, learning_rate=0.5, min_leaf=5),
    tree.RandomForest(8),
]
# These take another path than their defaults do.
VARIANTS = [
    cluster.AffinityPropagation(n_clusters=3),
    cluster.KMeans(3, metric="dtw", n_init=2),
    credit.Scorecard("woe"),
    forecast.ARIMA((1, 1, 1)),
    forecast.AutoARIMA(season=4),
    forecast.AutoETS(season=4),
    rules.RIPPER("information"),
    rules.RIPPER(order="vote"),
]
DEFAULTS = [kind() for kind in KINDS if kind not in map(type, SMALL)]

WEIGHTS_AS_COPIES = "check_sample_weight_equivalence_on_dense_data"
SAMPLING = (
    *(credit.AdaBoost, credit.Bagging, credit.SVM, rules.RIPPER),
    *(neural.MaxoutNet, neural.NeuralNet, tree.BoostedTrees, tree.RandomForest),
)


def is_forecaster(model):
    return model.__module__.startswith("finmine.forecast")


def expected_failures(model):
    if is_forecaster(model):
        return {
            "check_dtype_object": "a cell that is no number is an InputError, not a TypeError",
            "check_fit1d": "a flat array is one series",
            "check_fit2d_predict1d": "a flat array is one series",
            "check_n_features_in_after_fitting": "series of any length can be forecast",
            "check_estimators_empty_data_messages": "the message speaks of series, not features",
        }
    if isinstance(model, SAMPLING):
        return {WEIGHTS_AS_COPIES: "a weighted row is drawn whole, where its copies would part"}
    if isinstance(model, credit.Scorecard | credit.FuzzyAugmentation):
        return {"check_classifiers_classes": 'neither "one" nor "two" says that it is bad'}
    if isinstance(model, credit.Logistic):
        return {WEIGHTS_AS_COPIES: "the columns' scales go by rows"}
    return {}


# The forecasters do not inherit from BaseEstimator, which saves them importing scikit-learn.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*does not inherit")
    each_check = parametrize_with_checks(
        [*DEFAULTS, *SMALL, *VARIANTS], expected_failed_checks=expected_failures
    )


@each_check
def test_scikit_learns_checks_pass(estimator, check):
    with workers(1):
        check(estimator)


@pytest.fixture(scope="module")
def walks():
    rng = np.random.default_rng(0)
    X = 100 + rng.normal(size=(60, 40)).cumsum(axis=1)
    return X, (X[:, 20] + rng.normal(size=60) > 100).astype(int)


@pytest.mark.parametrize("kind", KINDS, ids=attrgetter("__name__"))
def test_numpy_pandas_and_polars_give_the_same_answer_by_default(kind, walks):
    X, y = walks
    default = kind(LogisticRegression()) if kind is credit.ForeignClassifier else kind()
    names = [f"x{column}" for column in range(X.shape[1])]
    expected = answer(fitted(default, X, y), X)
    assert np.ptp(expected) > 0
    for library, frame in ((pd, pd.DataFrame(X, columns=names)), (pl, pl.DataFrame(X, names))):
        model = fitted(default, frame, library.Series(y))
        np.testing.assert_allclose(answer(model, frame), expected, rtol=1e-9)


@pytest.mark.parametrize("model", [*DEFAULTS, *SMALL], ids=repr)
def test_a_fitted_estimator_pickles(model, walks):
    X, y = walks
    model = fitted(model, X, y)
    np.testing.assert_array_equal(answer(pickle.loads(pickle.dumps(model)), X), answer(model, X))


def fitted(model, X, y):
    with workers(1):
        return clone(model).fit(X) if is_forecaster(model) else clone(model).fit(X, y)


def answer(model, X):
    if is_forecaster(model):
        return model.predict(3)
    if hasattr(model, "fit_predict"):
        return model.labels_
    if hasattr(model, "covariance_"):
        return model.covariance_
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
    return np.asarray(getattr(model, method)(X))

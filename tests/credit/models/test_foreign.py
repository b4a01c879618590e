import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from finmine import InputError
from finmine.binning import WOEBinner
from finmine.credit import AdaBoost, Bagging, ForeignClassifier, NaiveBayes, Vote, compare
from finmine.tree import HuntTree

rng = np.random.default_rng(0)
ROWS = 600
DEBT, JOB = rng.normal(size=ROWS), rng.choice(["Clerk", "Cook", "Pilot"], ROWS)
Y = (DEBT + 2 * (JOB == "Cook") + rng.normal(size=ROWS) > 1).astype(int)
NUMBERS = pl.DataFrame({"debt": 5 * DEBT + 20, "age": rng.normal(size=ROWS)})
GAPPY = NUMBERS.with_columns(age=pl.when(pl.col("age") < 1).then("age"))
MIXED = GAPPY.with_columns(
    job=pl.when(pl.col("debt") > 12).then(pl.Series(JOB)),
    owner=rng.random(ROWS) < 0.5,
    opened=pl.Series([date(2020, 1, 1) + timedelta(day) for day in range(ROWS)]),
)
LIGHTGBM = LGBMClassifier(n_estimators=20, n_jobs=1, random_state=0, verbose=-1)
BY_COLUMN = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["job"]),
    (SimpleImputer(), make_column_selector(dtype_include="number")),
    ("passthrough", ["owner"]),
)


@pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (LogisticRegression(C=0.01), NUMBERS),
        (LIGHTGBM, GAPPY),
        (make_pipeline(StandardScaler(), SimpleImputer(), LogisticRegression()), GAPPY),
        (make_pipeline(BY_COLUMN, LogisticRegression(solver="newton-cholesky")), MIXED),
        (make_pipeline(WOEBinner(), LogisticRegression()), MIXED),
    ],
)
def test_an_estimator_that_can_take_the_table_scores_as_in_scikit_learn(estimator, table):
    comparison = compare(table, Y, {"mine": estimator})
    order, folds = comparison.order, StratifiedKFold(5, shuffle=True, random_state=0)
    frame = pd.DataFrame({column.name: column.to_numpy() for column in table[order]})
    expected = cross_val_predict(estimator, frame, Y[order], cv=folds, method="predict_proba")
    assert comparison.probabilities("mine")[order] == pytest.approx(expected[:, 1], abs=1e-5)


@pytest.mark.parametrize("weights", [None, np.where(Y, 3.0, 1.0)])
def test_any_classifier_learns_from_text_dates_gaps_and_weights(weights):
    models = [
        "logistic",
        LogisticRegression(),
        LinearSVC(),
        LinearDiscriminantAnalysis(),
        LIGHTGBM,
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), LinearSVC()),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
    ]
    comparison = compare(MIXED, Y, models, sample_weight=weights, refit="pipeline")
    assert not comparison.failures
    assert {"logistic", "linearsvc", "pipeline", "pipeline-2"} < set(comparison.evaluations)
    # Without the job, the AUC is near 0.78.
    assert comparison.table["auc"].min() > 0.85
    for name in comparison.evaluations:
        promised = np.average(comparison.probabilities(name), weights=weights)
        assert promised == pytest.approx(np.average(Y, weights=weights), abs=0.04)
    fitted = pickle.loads(pickle.dumps(comparison.fitted["pipeline"]))
    assert np.mean((fitted.predict(MIXED) == "bad") == Y) > 0.75


def test_without_sample_weight_a_bootstrap_is_met_by_copies_of_the_rows():
    copies = np.random.default_rng(1).multinomial(ROWS, np.full(ROWS, 1 / ROWS))
    X, rows = NUMBERS.to_numpy(), np.arange(ROWS).repeat(copies)
    adapted = ForeignClassifier(LinearDiscriminantAnalysis()).fit(X, Y, copies)
    expected = LinearDiscriminantAnalysis().fit(X[rows], Y[rows])
    assert adapted.predict_proba(X) == pytest.approx(expected.predict_proba(X))


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression, 5])
def test_what_is_no_classifier_is_refused_before_any_fit(model):
    with pytest.raises(InputError, match=r"is no (model|classifier)"):
        compare(NUMBERS, Y, ["bayes", model])


def test_an_estimator_gives_the_ensemble_that_its_name_gives():
    for named, given in (
        (Bagging("hunt", samples=3), Bagging(HuntTree(), samples=3)),
        (AdaBoost("bayes", rounds=3), AdaBoost(NaiveBayes(), rounds=3)),
        (Vote(["hunt", "bayes"]), Vote([HuntTree(), ("b", NaiveBayes())])),
    ):
        expected = named.fit(MIXED, Y).predict_proba(MIXED)
        np.testing.assert_array_equal(given.fit(MIXED, Y).predict_proba(MIXED), expected)


@pytest.mark.parametrize(
    ("ensemble", "parameter"),
    [
        (Bagging(LogisticRegression(l1_ratio=1, solver="liblinear"), samples=3), "base__C"),
        (AdaBoost(LogisticRegression(l1_ratio=1, solver="liblinear"), rounds=3), "base__C"),
        (Vote([("lr", LogisticRegression(l1_ratio=1, solver="liblinear"))]), "lr__C"),
    ],
)
def test_a_search_tunes_a_member(ensemble, parameter):
    grid = {parameter: [1e-6, 2.0]}
    search = GridSearchCV(ensemble, grid, scoring="roc_auc", cv=2).fit(MIXED, Y)
    assert search.cv_results_["mean_test_score"] == pytest.approx([0.5, 0.88], abs=0.04)
    assert ensemble.get_params()[parameter] == 1
    with pytest.raises(InputError, match="cannot hold a LogisticRegression"):
        search.best_estimator_.to_state()


@pytest.mark.parametrize(
    "ensemble",
    [Bagging(HuntTree(max_depth=2), samples=3), Vote(["bayes", "bayes", HuntTree(max_depth=2)])],
)
def test_an_ensemble_of_finmines_estimators_is_stored_with_their_settings(ensemble):
    state = ensemble.fit(MIXED, Y).to_state()
    assert state["settings"].keys() <= ensemble.get_params(deep=False).keys()
    assert state["fitted"]["members"][-1]["name"] == "hunt"
    loaded = type(ensemble).from_state(state)
    for model in (loaded, clone(loaded).fit(MIXED, Y)):
        np.testing.assert_array_equal(model.predict_proba(MIXED), ensemble.predict_proba(MIXED))

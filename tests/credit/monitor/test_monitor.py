import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from finmine import InputError, studies
from finmine.credit import Monitor, NaiveBayes, Scorecard
from tests.credit.borrowers import borrowers

X, Y, _ = borrowers(3000)
X_NEW, Y_NEW, _ = borrowers(1500, seed=1)


@cache
def monitor():
    return Monitor(Scorecard().fit(X, Y)).fit(X, Y)


@cache
def saved():
    return studies.credit(X.with_columns(default=Y), "default", models="scorecard").model


def numbers(frame):
    return frame.select("age", pl.col("debt").log().fill_null(9.5), pl.col("late") % 98)


def test_the_verdict_follows_what_was_planted():
    backward = borrowers(1500, seed=1, backward=True)[:2]
    older = X_NEW.with_columns(pl.col("age") + 12)
    assert monitor().check(X_NEW).verdict == monitor().check(X_NEW, Y_NEW).verdict == "holds"
    assert monitor().check(X_NEW[:49]).verdict == "too few rows"
    assert monitor().check(*backward).verdict == "fails"
    assert monitor().check(*backward).outcomes.ranks_worse
    assert monitor().check(older).verdict != "holds"
    assert [shift.name for shift in monitor().check(older).drifted] == ["age"]


def test_the_library_and_the_command_agree():
    new = X_NEW.with_columns(pl.col("debt") * 2, default=Y_NEW)
    result = studies.predict(saved(), new, group="colour")
    for same in (monitor(), Monitor(saved())):
        check = same.check(new, Y_NEW, groups=new["colour"])
        assert check.verdict == result.summary["verdict"]
        assert_frame_equal(check.psi_table(), result.tables["psi"])
        assert_frame_equal(check.calibration, result.tables["calibration"])
        assert_frame_equal(check.groups.table, result.tables["groups"])
        assert_frame_equal(
            same.predict(new), result.tables["predictions"].drop("prediction", "row")
        )


def test_a_model_that_memorizes_is_held_to_its_unseen_rows():
    forest = RandomForestClassifier(20, random_state=0).fit(numbers(X).to_numpy(), Y)
    check = Monitor(forest).fit(numbers(X).to_numpy(), Y).check(numbers(X_NEW).to_numpy(), Y_NEW)
    assert roc_auc_score(Y, forest.predict_proba(numbers(X).to_numpy())[:, 1]) > 0.99
    assert check.then.auc == pytest.approx(check.now.auc, abs=0.05)
    assert not check.outcomes.ranks_worse


def test_rows_that_the_model_never_saw_are_scored_as_they_are():
    card = monitor().model
    for model in (card, saved()):
        then = Monitor(model, cv="prefit").fit(X_NEW, Y_NEW).check(X).then
        assert then.auc == pytest.approx(roc_auc_score(Y_NEW, -card.scores(X_NEW)))


def test_a_saved_model_keeps_its_held_out_figures():
    refitted = Monitor(saved()).fit(X, Y).check(X_NEW, Y_NEW)
    assert refitted.then == Monitor(saved()).check(X_NEW, Y_NEW).then
    assert refitted.verdict == "holds"


def test_a_pipeline_gets_its_own_cells_and_is_explained():
    def as_pandas(frame):
        table = numbers(frame).with_columns(job=frame["job"], cook=frame["job"] == "Cook")
        return pd.DataFrame(table.to_dict(as_series=False), index=np.arange(len(frame))[::-1])

    pd = pytest.importorskip("pandas")
    encoder = make_column_transformer(
        (OneHotEncoder(), ["job", "cook"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(as_pandas(X), Y)
    fitted, new = Monitor(pipeline).fit(as_pandas(X), Y), as_pandas(X_NEW)
    scored = fitted.predict(new[new.columns[::-1]].assign(spare=1))
    assert scored["probability"].to_numpy() == pytest.approx(pipeline.predict_proba(new)[:, 1])
    assert scored.filter(new["late"].to_numpy() >= 3)["reason_1"].mode().to_list() == ["late"]
    assert pickle.loads(pickle.dumps(fitted)).check(new, Y_NEW).verdict == "holds"


@pytest.mark.parametrize("model", [Scorecard(), NaiveBayes(), LogisticRegression()], ids=repr)
def test_a_frame_an_array_and_any_order_give_the_same_answer(model):
    frame = Monitor(model).fit(numbers(X), Y).check(numbers(X_NEW), Y_NEW)
    array = Monitor(model).fit(numbers(X).to_numpy()[::-1], Y[::-1])
    array = array.check(numbers(X_NEW).to_numpy(), Y_NEW)
    assert (array.then.auc, array.now.auc) == pytest.approx((frame.then.auc, frame.now.auc))
    assert array.psi_table()["psi"].to_list() == pytest.approx(frame.psi_table()["psi"].to_list())


def test_an_outcome_that_is_missing_or_masked_is_not_yet_known():
    unknown = np.arange(len(Y_NEW)) % 3 == 0
    expected = roc_auc_score(Y_NEW[~unknown], -monitor().predict(X_NEW)["score"].filter(~unknown))
    gaps = np.where(unknown, np.nan, Y_NEW)
    for y_new in (gaps, np.ma.array(Y_NEW, mask=unknown), pl.Series(gaps, nan_to_null=True)):
        assert monitor().check(X_NEW, y_new).now.auc == pytest.approx(expected)
    assert monitor().check(X_NEW, [None] * len(X_NEW)).now is None


def test_a_given_cutoff_decides():
    scored = Monitor(Scorecard(), cutoff=0.4).fit(X, Y).predict(X_NEW)
    assert (scored["decision"] == "refuse").equals(scored["probability"] >= 0.4, check_names=False)


def test_a_weight_counts_as_copies_of_its_row():
    weights = 1 + Y_NEW
    copies = np.repeat(np.arange(len(Y_NEW)), weights)
    weighted = monitor().check(X_NEW, Y_NEW, sample_weight=weights)
    copied = monitor().check(X_NEW[copies], Y_NEW[copies])
    assert weighted.now.observed == pytest.approx(copied.now.observed)
    assert weighted.score.psi == pytest.approx(copied.score.psi)
    assert weighted.outcomes.miscalibrated


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Monitor(Scorecard(), cutoff=550), "`cutoff`"),
        (lambda: Monitor(Scorecard(), cv=1), "`cv`"),
        (lambda: Monitor("scorecard").fit(X, Y), "predict_proba"),
        (lambda: Monitor(Scorecard(), cv="prefit").fit(X, Y), "a model that is fitted"),
        (lambda: Monitor(Scorecard()).fit(X, 2 * Y - 1), "`y` holds -1"),
        (lambda: Monitor(Scorecard()).fit(X, 0 * Y), "one class"),
        (lambda: Monitor(NaiveBayes().fit(X, np.where(Y, "bad", "good"))).fit(X, Y), "classes"),
        (lambda: monitor().check(X_NEW, Y), "`y_new` has 3,000"),
        (lambda: monitor().check(X_NEW, Y_NEW + 1), "`y_new` holds 2"),
        (lambda: monitor().check(X_NEW.drop("age")), 'lacks 1 column.*"age"'),
        (lambda: monitor().check(X_NEW[:0]), "empty"),
        (lambda: monitor().check(X_NEW, groups=X_NEW["noise"]), "more than 100 values"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_monitor_must_be_fitted():
    with pytest.raises(NotFittedError):
        Monitor(Scorecard()).check(X_NEW)

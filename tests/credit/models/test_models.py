import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from finmine import InputError
from finmine._core.parallel import workers
from finmine.credit import MODELS, SVM, AdaBoost, Bagging, Logistic, Vote, named_model, restore
from finmine.datasets import make_loans
from finmine.io._model_file import read_model, write_model

LOANS = make_loans(4000, leak=False)
X, Y = LOANS.table.drop("loan_id", "default"), LOANS.table["default"].to_numpy()


@pytest.fixture(autouse=True)
def _one_thread():
    with workers(1):
        yield


@pytest.mark.parametrize("name", MODELS)
def test_each_model_learns_and_predicts_the_same_from_its_file(name, tmp_path):
    model = named_model(name).fit(X[:1000], Y[:1000])
    probability = model.predict_proba(X[1000:])[:, 1]
    assert 0.58 < roc_auc_score(Y[1000:], probability) < roc_auc_score(Y[1000:], LOANS.risk[1000:])
    write_model("credit", model.to_state(), tmp_path / "model")
    loaded = restore(name, read_model(tmp_path / "model")[1])
    np.testing.assert_array_equal(loaded.predict_proba(X[1000:])[:, 1], probability)


@pytest.mark.parametrize("model", [Logistic(), SVM(), SVM(exact_rows=0), Bagging(), AdaBoost()])
def test_weights_move_the_probabilities_to_the_weighted_bad_rate(model):
    weights = np.where(Y, 4.0, 1.0)
    probability = model.fit(X[:600], Y[:600], weights[:600]).predict_proba(X[600:])[:, 1]
    rate = np.average(Y, weights=weights)
    assert np.average(probability, weights=weights[600:]) == pytest.approx(rate, abs=0.1)


def test_adaboost_beats_its_single_tree():
    train, test = (X[:2500], Y[:2500]), X[2500:]
    plain = AdaBoost().fit(*train).predict_proba(test)[:, 1]
    tree = named_model("hunt").fit(*train).predict_proba(test)[:, 1]
    assert roc_auc_score(Y[2500:], plain) > roc_auc_score(Y[2500:], tree)


def test_a_vote_is_the_majority_of_its_members():
    vote = Vote(["hunt", "bayes", "chaid"]).fit(X, Y)
    ayes = sum(named_model(name).fit(X, Y).predict_proba(X)[:, 1] > 0.31 for name in vote.members)
    np.testing.assert_array_equal(vote.predict_proba(X)[:, 1] > 0.31, ayes >= 2)


def test_an_unknown_name_lists_the_models():
    with pytest.raises(InputError, match="Choose from: scorecard, logistic"):
        named_model("xgboost")

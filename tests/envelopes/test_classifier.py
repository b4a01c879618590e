import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from finmine import read_series
from finmine._core.errors import InputError
from finmine.datasets import make_control_charts, make_patterns
from finmine.envelopes import Envelope, EnvelopeClassifier
from tests.envelopes import by_hand

UCR = ["GunPoint", "ItalyPowerDemand", "Trace", "CBF", "ECG200", "SyntheticControl", "Coffee"]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 8]), st.booleans())
def test_the_printed_rules_applied_by_hand_give_the_predictions(seed, decimals, consistent):
    X, y = make_patterns(200, 30, seed=seed)
    X = (3 * X).round(decimals)
    model = EnvelopeClassifier(consistent=consistent).fit(X[:50], y[:50])
    answers = model.explain(X).select(pl.when("covered").then("prediction")).to_series()
    assert [by_hand.first_verdict(str(model), series, X) for series in X] == answers.to_list()
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


def test_row_order_spelling_and_threads_change_nothing():
    X, y = make_patterns(60, 30)
    order = np.random.default_rng(0).permutation(60)
    model = EnvelopeClassifier(n_jobs=1).fit(X, y)
    shuffled = str(EnvelopeClassifier(n_jobs=2).fit(X[order], y[order]))
    renumbered = re.sub(r"(?<=series )\d+", lambda row: str(order[int(row[0]) - 1] + 1), shuffled)
    assert renumbered == str(model)
    backwards = EnvelopeClassifier().fit(X, [name[::-1] for name in y])
    new, _ = make_patterns(200, 30, seed=1)
    assert [name[::-1] for name in backwards.predict(new)] == model.predict(new).tolist()


def bumps_anywhere(count, seed):
    """A ramp or a peak, of one height, at any step of a noisy series."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    X = rng.normal(0, 0.4, (count, 120))
    ramp = np.linspace(-2, 2, 14)
    for series, label in zip(X, y, strict=True):
        at = rng.integers(100)
        series[at : at + 14] += np.where(label, ramp, np.r_[ramp[::2], ramp[::-2]])
    return X + rng.normal(0, 0.3, (count, 120)).cumsum(axis=1), y


def test_a_shape_that_comes_at_any_time_is_found_and_is_a_stretch_of_the_series_named():
    (X, y), new = bumps_anywhere(60, 0), bumps_anywhere(200, 1)
    model = EnvelopeClassifier().fit(X, y)
    without = EnvelopeClassifier(shapes=False).fit(X, y)
    assert model.score(*new) > without.score(*new) + 0.1
    assert "somewhere it looks like steps" in str(model)
    for shape in model.model_.shapes.values():
        row = int(shape.source.removeprefix("training series ")) - 1
        assert shape.values.tolist() == X[row, shape.start : shape.stop].tolist()
    assert not without.model_.shapes


def test_a_measure_that_does_as_well_as_a_shape_is_preferred():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(0, 0.05, (40, 60))
    X[:, 20:30] += np.where(y, 3, -3)[:, None] * np.linspace(0, 1, 10)
    model = EnvelopeClassifier().fit(X, y)
    assert (model.score(X, y), model.model_.shapes) == (1, {})


def test_the_seed_hardly_moves_the_predictions():
    X, y = make_patterns(400, 60)
    one, other = (EnvelopeClassifier(random_state=seed).fit(X[:60], y[:60]) for seed in (1, 2))
    assert (one.predict(X[60:]) == other.predict(X[60:])).mean() > 0.95


def test_wrong_labels_leave_the_rules_few_and_better_than_a_tree():
    X, y = make_control_charts(1200)
    noisy = np.where(np.random.default_rng(0).random(600) < 0.25, y[600:], y[:600])
    model = EnvelopeClassifier().fit(X[:600], noisy)
    tree = DecisionTreeClassifier(max_leaf_nodes=12, random_state=0).fit(X[:600], noisy)
    assert len(model.rules_) <= 8
    assert model.score(X[600:], y[600:]) > max(0.93, tree.score(X[600:], y[600:]))


def test_many_classes_take_about_one_rule_each():
    rng, y = np.random.default_rng(0), np.arange(900) % 30
    X = rng.normal(size=(30, 32)).cumsum(axis=1)[y] + 0.5 * rng.normal(size=(900, 32))
    model = EnvelopeClassifier().fit(X[:450], y[:450])
    assert len(model.rules_) <= 33
    assert model.score(X[450:], y[450:]) > 0.9


def test_series_of_unequal_lengths_and_several_variables():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    lengths = rng.integers(20, 40, 60)
    X = [
        np.c_[rng.normal(size=n), label * np.linspace(0, 9, n) + rng.normal(size=n)]
        for n, label in zip(lengths, y, strict=True)
    ]
    model = EnvelopeClassifier().fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) == 1
    assert "variable 2" in str(model)
    assert "variable 1" not in str(model)


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_unit_does_not_matter(scale):
    X, y = make_control_charts(240)
    assert EnvelopeClassifier().fit(scale * X[:120], y[:120]).score(scale * X[120:], y[120:]) > 0.9


def test_identical_series_give_the_commonest_class():
    model = EnvelopeClassifier().fit(np.ones((5, 8)), list("abbab"))
    assert str(model) == "ALWAYS b"
    assert model.explain(np.zeros((1, 8))).row(0) == ("b", None, False)


def test_m_and_q_are_chosen_by_cross_validation():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.normal(0, 0.1, (80, 30))
    X[np.arange(80), y] += 5  # any block wider than one step hides which came first
    model = EnvelopeClassifier("essential", envelope="upper", q=3).fit(X[:40], y[:40])
    assert (model.m_, model.q_, model.score(X[40:], y[40:])) == (1, 3, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_work_in_a_grid_search(frame):
    X, y = make_control_charts(60, 30)
    grid = {"envelopeclassifier__m": [5, 30]}
    search = GridSearchCV(make_pipeline(EnvelopeClassifier(envelope="upper")), grid, cv=2)
    assert search.fit(frame(X), y).best_params_ == {"envelopeclassifier__m": 5}


@pytest.mark.parametrize(
    "given", [{"m": 0}, {"q": 3}, {"envelope": "top"}, {"consistent": True, "max_rules": 9}]
)
def test_a_bad_setting_is_refused(given):
    with pytest.raises(InputError):
        EnvelopeClassifier(**given).fit(*make_control_charts(12))


def test_seven_ucr_sets_reach_93_percent_with_at_most_12_rules(data):
    scores = []
    for name in UCR:
        train, test = (
            read_series(data / "series" / name / f"{name}_{part}.tsv") for part in ("TRAIN", "TEST")
        )
        model = EnvelopeClassifier().fit(*train)
        assert len(model.rules_) <= 12
        scores.append(model.score(*test))
    assert np.mean(scores) >= 0.93


@pytest.mark.parametrize("estimator", [EnvelopeClassifier(), Envelope()])
def test_a_masked_value_is_missing_and_so_refused(estimator):
    X, y = make_control_charts(12)
    with pytest.raises(ValueError, match="NaN"):
        estimator.fit(np.ma.masked_greater(X, 40), y)

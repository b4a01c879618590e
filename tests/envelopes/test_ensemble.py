import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.linear_model import Ridge as PeerRidge

from finmine import read_series
from finmine._core.errors import InputError
from finmine.datasets import make_control_charts, make_patterns
from finmine.envelopes import MOST_SERIES, SeriesEnsemble, ShapeEnsemble, _ridge
from finmine.envelopes._convolutions import Convolutions
from finmine.envelopes._shapelets import Shapelets
from tests.envelopes import by_hand


@pytest.fixture(scope="module")
def patterns():
    X, y = make_patterns(700, 40)
    return X + np.random.default_rng(0).normal(0, X.std(), X.shape), y


@pytest.fixture(scope="module")
def fitted(patterns):
    X, y = patterns
    return ShapeEnsemble(n_jobs=1).fit(X[:200], y[:200])


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(5, 130), st.sampled_from([0, 1e4]))
def test_a_likeness_is_the_best_correlation_and_its_place_has_it(seed, length, level):
    X = np.random.default_rng(seed).normal(size=(18, length, 2)).cumsum(axis=1) + level
    X[-1, : length // 2] = level  # a flat stretch is like nothing
    shapes, _ = Shapelets.spread(X[:4], np.arange(4) % 2, 9)
    table, places = shapes.table(X), shapes.places(X)
    for number in range(len(shapes)):
        shape = shapes.one(number, "")
        for row in (0, 16, 17):
            series = X[row, :, shape.variable]
            there = series[places[number, row] :][: len(shape.values)]
            expected = [by_hand.best_correlation(shape.values, each) for each in (series, there)]
            assert expected == pytest.approx([table[number, row]] * 2, abs=1e-5)


def test_series_of_any_length_have_shapes_that_match_their_source():
    walk, y = np.random.default_rng(0).normal(size=(1, 700, 1)).cumsum(axis=1), np.zeros(1, int)
    for length in range(5, 700):
        shapes, _ = Shapelets.spread(walk[:, :length], y, 20)
        np.testing.assert_allclose(shapes.table(walk[:, :length]), 1, atol=1e-6)


def pooled_by_hand(series, dilation, heavy, bias, is_padded):
    weights = np.zeros(8 * dilation + 1)
    weights[::dilation] = np.where(np.isin(np.arange(9), heavy), 2, -1)
    is_padded |= len(series) < len(weights)
    output = np.correlate(np.pad(series, 4 * dilation * is_padded), weights)
    above = np.flatnonzero(output > bias)
    runs = "".join("x" if value > bias else " " for value in output).split()
    if not len(above):
        return [0, 0, 0, 0]
    excess, place = np.mean(output[above] - bias), np.mean(len(output) - above)
    return [len(above), excess, place, max(map(len, runs))]


@pytest.mark.parametrize("shape", [(1, 1), (8, 1), (9, 3), (50, 2)])
def test_the_convolution_features_are_those_of_numpy(shape):
    X = np.random.default_rng(0).normal(size=(17, *shape))
    banks = Convolutions.drawn(X, 3, np.random.default_rng(0))
    mixed = banks.mixes @ X[16].T
    expected = [
        pooled_by_hand(mixed[bank], banks.dilations[bank], banks.taps[bank, at], bias, at % 2 == 0)
        for (bank, at, _), bias in np.ndenumerate(banks.biases)
    ]
    np.testing.assert_allclose(banks.table(X)[:, 16], np.ravel(expected), atol=1e-9)


@pytest.mark.parametrize(("n_columns", "n_sampled"), [(60, 30), (60, 12), (8, 12)])
def test_the_ridge_and_its_left_out_scores_are_scikit_learns(n_columns, n_sampled, monkeypatch):
    monkeypatch.setattr(_ridge, "_PENALTIES", np.array([0.1]))
    monkeypatch.setattr(_ridge, "_PANEL", 7)
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    X, sample = rng.normal(size=(30, n_columns)) + y[:, None], rng.permutation(30)[:n_sampled]
    ridge, left_out = _ridge.Ridge.fit(X.T.astype(np.float32), y, sample)
    Z, flags = (X - X.mean(axis=0)) / X.std(axis=0), np.eye(3)[y]
    peer = PeerRidge(0.1 * n_columns)
    scores = ridge.scores(X.T.astype(np.float32))
    np.testing.assert_allclose(scores, peer.fit(Z, flags).predict(Z), atol=1e-3)
    for row, own in zip(sample, left_out, strict=True):
        peer.fit(np.delete(Z, row, 0), np.delete(flags, row, 0))
        np.testing.assert_allclose(own, peer.predict(Z[[row]])[0], atol=1e-3)


def test_the_probabilities_are_calibrated(patterns, fitted):
    X, y = patterns
    accuracy, confidence = fitted.score(X[200:], y[200:]), fitted.predict_proba(X[200:]).max(axis=1)
    assert 0.5 < accuracy < 0.95
    assert confidence.mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("n_pairs", [0, 3])
def test_classes_of_one_series_do_not_flatten_the_probabilities(n_pairs):
    rng = np.random.default_rng(0)
    walks, y = rng.normal(size=(12, 40)).cumsum(axis=1), np.arange(12 + n_pairs) % 12
    model = ShapeEnsemble().fit(walks[y] + rng.normal(0, 0.1, (len(y), 40)), y)
    probabilities = model.predict_proba(walks + rng.normal(0, 0.1, walks.shape))
    assert probabilities.diagonal().mean() > 0.6


def test_row_order_threads_and_units_change_nothing(patterns, fitted):
    X, y = patterns
    other = ShapeEnsemble(n_jobs=2).fit(2.0**-300 * X[199::-1], y[199::-1])
    assert np.array_equal(other.predict_proba(2.0**-300 * X[200:]), fitted.predict_proba(X[200:]))


def test_series_of_unequal_lengths_and_several_variables():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = [
        np.c_[1e6 * rng.normal(size=n), np.sin(np.linspace(0, 9 + 9 * label, n) + 6 * rng.random())]
        for n, label in zip(rng.integers(20, 40, 80), y, strict=True)
    ]
    assert ShapeEnsemble().fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [("shapes", "variables", 1), ("shapes", "lengths", 41), ("convolutions", "taps", 9)],
)
def test_a_state_that_points_outside_the_series_does_not_load(fitted, part, key, value):
    state = fitted.model_.to_state()
    state["features"][part][key] = np.full_like(state["features"][part][key], value)
    with pytest.raises(ValueError, match="outside"):
        SeriesEnsemble.from_state(state)


def test_too_many_series_are_refused():
    X, y = make_control_charts(MOST_SERIES + 1, 12)
    with pytest.raises(InputError, match="Learn from a sample"):
        ShapeEnsemble().fit(X, y)


def test_sixteen_ucr_sets_are_classified_better_than_by_minirocket(data):
    scores = []
    for train in sorted((data / "ucr").glob("*_TRAIN.tsv.gz")):
        test = train.with_name(train.name.replace("TRAIN", "TEST"))
        scores.append(ShapeEnsemble().fit(*read_series(train)).score(*read_series(test)))
    assert len(scores) == 16
    assert np.mean(scores) > 0.882  # as published

"""What every forecaster promises."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from finmine import InputError, forecast
from tests.forecast.simulated import arma, structured, walks

SINGLE = [
    forecast.LastValue(),
    forecast.Drift(),
    forecast.Theta(),
    forecast.Theta(season=4),
    forecast.SeasonalNaive(season=4),
    forecast.AutoETS(),
    forecast.AutoETS(season=4),
    forecast.AutoARIMA(),
    forecast.AutoARIMA(season=4),
    forecast.ARIMA((1, 1, 1)),
    forecast.LinearLags(lags=3),
    forecast.SVRLags(lags=3),
    forecast.NearestWindows(),
]
EVERY = [*SINGLE, forecast.PooledLags(lags=3), forecast.Combination()]


@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_bad_series_do_not_sink_the_batch(model):
    good = walks(1, 80)[0]
    gappy = np.where(np.arange(80) % 7 == 3, np.inf, good)
    fitted = clone(model).fit([good, [7.0] * 80, [np.nan] * 80, [3.0], gappy, good * 1e150])
    made = fitted.predict(4)
    assert made.shape == (6, 4)
    assert list(fitted.skipped_) == [2]
    assert np.isnan(made[2]).all()
    np.testing.assert_allclose(made[[1, 3]], [[7] * 4, [3] * 4])
    np.testing.assert_allclose(made[[0, 4, 5]] / [[1], [1], [1e150]], good[-1], rtol=0.15)


@pytest.mark.parametrize("model", SINGLE, ids=repr)
def test_a_series_is_forecast_alike_alone_in_company_and_on_any_threads(model):
    series = walks(140, 60)
    together = clone(model).set_params(n_jobs=1).fit(series).predict(3)
    on_two = clone(model).set_params(n_jobs=2).fit(series[::-1]).predict(3)
    np.testing.assert_array_equal(on_two[::-1], together)
    np.testing.assert_allclose(clone(model).fit(series[135]).predict(3)[0], together[135])


@pytest.mark.parametrize("model", SINGLE, ids=repr)
@given(power=st.integers(-20, 20), seed=st.integers(0, 99))
def test_forecasts_follow_the_units(model, power, seed):
    series, factor = walks(1, 50, seed), 2.0**power
    scaled = clone(model).fit(series * factor).predict(2) / factor
    np.testing.assert_allclose(scaled, clone(model).fit(series).predict(2), rtol=1e-9)


@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_takes_frames_survives_pickling_and_leaves_its_input_alone(model):
    series = walks(3, 60)
    series[0, 20] = np.nan
    before, expected = series.copy(), clone(model).fit(series).predict(2)
    for frame in (pd.DataFrame(series), pl.DataFrame(series)):
        reloaded = pickle.loads(pickle.dumps(clone(model).fit(frame)))
        np.testing.assert_array_equal(reloaded.predict(2), expected)
    np.testing.assert_array_equal(series, before)


def test_a_series_that_ends_early_is_forecast_across_the_missing_days():
    made = forecast.Drift().fit([[np.nan, 1, 2, 3, np.nan, np.nan]]).predict(2)
    assert made.tolist() == [[6, 7]]


def test_works_at_the_end_of_a_pipeline_and_in_a_grid_search():
    series = structured(6)["season"][0]
    pipeline = make_pipeline(FunctionTransformer(np.log), forecast.LastValue()).fit(series)
    np.testing.assert_allclose(pipeline.predict(series, horizon=2), np.log(series[:, [-1, -1]]))
    assert pipeline.score(series) == pytest.approx(
        -np.abs(np.log(series[:, -5:] / series[:, [-6]])).mean()
    )
    search = GridSearchCV(forecast.AutoETS(), {"season": [1, 7, 12]}, cv=2).fit(series)
    assert search.best_params_ == {"season": 12}
    assert search.predict(3).shape == (6, 3)


def test_the_columns_of_a_frame_with_dated_rows_are_its_series():
    days = pd.date_range("2024-01-01", periods=4)[::-1]
    columns = {"A": [4, 3, None, 1], "B": [2, 4, 6, 8]}
    for frame in (
        pd.DataFrame(columns, days, dtype="Float64"),
        pd.DataFrame(columns, days.tz_localize("UTC")),
        pl.DataFrame({"date": days.to_numpy(), **columns}),
    ):
        assert forecast.Drift().fit(frame).predict(horizon=1).tolist() == [[5], [0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: forecast.AutoETS().fit([["a", "b"]]), "other than real numbers"),
        (lambda: forecast.AutoETS().fit(np.ones((2, 2, 2))), "series × time"),
        (lambda: forecast.AutoETS().fit(arma()).predict(0), "`horizon` cannot be 0"),
        (lambda: forecast.AutoETS(seasonality="additive").fit(arma()), "needs a `season`"),
        (lambda: forecast.Drift().fit(arma()).predict(2, horizon=7), "given twice"),
        (lambda: forecast.Drift(n_jobs=0).fit(arma()), "cannot be 0"),
        (lambda: forecast.Drift().fit([]), "series × time"),
        (lambda: forecast.ARIMA((1, 1)).fit(arma()), "Give three"),
        (lambda: forecast.ARIMA((1, 9, 1)).fit(arma()), "order's d cannot be 9"),
        (lambda: forecast.SVRLags(kernel="sigmoid").fit(arma()), "polynomial, rbf"),
        (lambda: forecast.LinearLags().fit(arma(), groups=[0]), "one for each series"),
        (lambda: forecast.Combination(weights={"ets": 0.5}).fit(arma()), "sum to 1"),
        (lambda: forecast.Combination().fit(arma()).predict_interval(2, 100), "percentages"),
        (lambda: forecast.Combination(kind="stock").fit(arma()), "auto, price, series"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_a_masked_value_is_a_gap(model):
    series = walks(2, 60)
    series[:, [20, -1]] = np.nan
    masked = np.ma.masked_array(np.nan_to_num(series, nan=1e6), np.isnan(series))
    expected = model.forecast(series, 2)
    np.testing.assert_array_equal(model.forecast(masked, 2), expected)
    np.testing.assert_array_equal(model.forecast(list(masked), 2), expected)
    np.testing.assert_array_equal(model.forecast(masked[0], 2), model.forecast(series[0], 2))


def test_forecasting_other_series_leaves_the_fit_alone():
    model = forecast.Drift().fit([[1, 2, 3]])
    assert model.predict([[9, 8, 7]], horizon=2).tolist() == [[6, 5]]
    for horizon in (2, np.int64(2), np.array(2)):
        assert model.predict(horizon).tolist() == [[4, 5]]


@pytest.mark.parametrize("horizon", [3, 23, 24, 100])
def test_nearest_windows_follow_a_cycle_for_longer_than_they_have_seen_it(horizon):
    made = forecast.NearestWindows(window=4, k=1).forecast(np.tile([1, 2, 6], 9), horizon)
    np.testing.assert_allclose(made[0], np.resize([1, 2, 6], horizon))


def test_a_forecast_that_fails_says_that_the_last_value_stands_in():
    model = forecast.Drift().fit([[1, 2], [0, 1e308]])
    with pytest.warns(RuntimeWarning, match="for the series 1, so the last value"):
        assert model.predict(2).tolist() == [[3, 4], [1e308, 1e308]]


@pytest.mark.parametrize("name", ["models_", "coefficients_"])
def test_what_a_fit_finds_is_not_there_before_it(name):
    with pytest.raises(NotFittedError):
        getattr(forecast.ARIMA(), name)


@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_every_forecasters_range_holds_about_its_share_of_what_follows(model):
    series = 50 + arma([0.5], count=40, length=84)
    fitted = clone(model).fit(series[:, :80])
    low, high = fitted.predict_interval(4, 80)
    assert ((low <= fitted.predict(4)) & (fitted.predict(4) <= high)).all()
    assert ((low <= series[:, 80:]) & (series[:, 80:] <= high)).mean() == pytest.approx(
        0.8, abs=0.1
    )

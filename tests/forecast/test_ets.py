import numpy as np
import pytest
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from finmine.forecast import AutoETS
from tests.forecast.simulated import arma

TIME = np.arange(264)
WAVE = np.sin(2 * np.pi * TIME / 12)
NOISE = arma(count=6, length=264)
LEVEL = 200 + 0.7 * arma(count=6, length=264, seed=1).cumsum(axis=1) + NOISE
CASES = {
    "single": (LEVEL, {"trend": "none"}, {}),
    "double": (LEVEL + 0.5 * TIME, {"trend": "linear"}, {"trend": "add"}),
    "damped": (
        300 + arma([0.9], count=6, length=264, seed=2).cumsum(axis=1) / 2,
        {"trend": "damped"},
        {"trend": "add", "damped_trend": True},
    ),
    "additive": (
        LEVEL + 8 * WAVE,
        {"season": 12, "trend": "none", "seasonality": "additive"},
        {"seasonal": "add", "seasonal_periods": 12},
    ),
    "multiplicative": (
        (50 + TIME) * (1 + 0.2 * WAVE) * (1 + NOISE / 350),
        {"season": 12, "trend": "linear", "seasonality": "multiplicative"},
        {"trend": "add", "seasonal": "mul", "seasonal_periods": 12},
    ),
}


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", CASES)
def test_each_form_forecasts_as_statsmodels_does(form):
    series, ours, theirs = CASES[form]
    series = series[:3]
    expected = [ExponentialSmoothing(y, **theirs).fit().forecast(6) for y in series]
    # The noise has a standard deviation of about 1.
    assert np.abs(AutoETS(**ours).fit(series).predict(6) - expected).mean() < 0.25


@pytest.mark.parametrize(
    ("series", "ending"),
    [
        (50 + NOISE, "N,N)"),
        (50 + 0.3 * TIME + NOISE, "A,N)"),
        (8 * WAVE + NOISE, "N,A)"),
        ((50 + TIME) * (1 + 0.3 * WAVE + 0.01 * NOISE), "M,A,M)"),
    ],
)
def test_finds_the_form_that_made_the_series(series, ending):
    names = AutoETS(season=12).fit(series).models_
    assert sum(name.endswith(ending) for name in names) >= 5


def test_a_multiplicative_season_turns_additive_for_a_series_that_is_not_positive():
    model = AutoETS(12, seasonality="multiplicative").fit([8 * WAVE + NOISE[0], 50 + WAVE])
    assert [name[-2] for name in model.models_] == ["A", "M"]


def test_a_long_series_keeps_its_relative_errors():
    series = np.exp(0.05 * arma(count=4, length=6000).cumsum(axis=1))
    assert all(name.startswith("ETS(M") for name in AutoETS().fit(series).models_)

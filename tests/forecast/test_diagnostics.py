import numpy as np
import pytest
from statsmodels.tsa import stattools
from statsmodels.tsa.seasonal import seasonal_decompose

from finmine.forecast import acf, decompose, kpss, pacf
from tests.forecast.simulated import arma

SERIES = arma([0.6, -0.2], count=1, length=203)[0]


def test_correlograms_agree_with_statsmodels():
    np.testing.assert_allclose(acf(SERIES, 15), stattools.acf(SERIES, nlags=15)[1:], atol=1e-12)
    np.testing.assert_allclose(pacf(SERIES, 15), stattools.pacf(SERIES, 15, "ldb")[1:], atol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_kpss_agrees_with_statsmodels():
    series = np.array([SERIES, SERIES.cumsum()])
    np.testing.assert_allclose(kpss(series), [stattools.kpss(y, nlags=3)[0] for y in series])


@pytest.mark.parametrize("period", [4, 7])
def test_decomposition_agrees_with_statsmodels(period):
    ours, theirs = decompose(SERIES, period), seasonal_decompose(SERIES, period=period)
    np.testing.assert_allclose(
        [ours.trend, ours.season, ours.residual],
        [theirs.trend, theirs.seasonal, theirs.resid],
        atol=1e-12,
    )

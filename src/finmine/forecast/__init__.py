"""Forecasters that fit many series in one call, their combination, intervals and backtest.

Each has `.fit(Y).predict(horizon)`: series × time in, series × horizon out.
"""

from finmine.forecast._arima import ARIMA, AutoARIMA, Coefficients
from finmine.forecast._backtest import Backtest, backtest
from finmine.forecast._baselines import Drift, LastValue
from finmine.forecast._combination import Combination
from finmine.forecast._lags import LinearLags, SVRLags
from finmine.forecast._neighbors import NearestWindows
from finmine.forecast._smoothing import AutoETS
from finmine.forecast._structure import Decomposition, acf, decompose, kpss, pacf

__all__ = [
    "ARIMA",
    "AutoARIMA",
    "AutoETS",
    "Backtest",
    "Coefficients",
    "Combination",
    "Decomposition",
    "Drift",
    "LastValue",
    "LinearLags",
    "NearestWindows",
    "SVRLags",
    "acf",
    "backtest",
    "decompose",
    "kpss",
    "pacf",
]

"""Forecasters that fit many series in one call, their combination, intervals and backtest.

Each has `.fit(Y).predict(horizon)`: series × time in, series × horizon out.
"""

from finmine._core.lazy import lazy_exports

__all__ = [
    "ARIMA",
    "AutoARIMA",
    "AutoETS",
    "Backtest",
    "BacktestScores",
    "CalendarGroup",
    "Coefficients",
    "Combination",
    "Decomposition",
    "Drift",
    "LastValue",
    "LinearLags",
    "NearestWindows",
    "PooledLags",
    "SVRLags",
    "SeasonalNaive",
    "SeriesKind",
    "Theta",
    "Trials",
    "acf",
    "backtest",
    "decompose",
    "kpss",
    "pacf",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

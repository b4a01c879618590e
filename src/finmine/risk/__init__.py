"""What holdings can lose, where that risk sits, how to hedge a stock, and covariance."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Basket",
    "BreachTest",
    "Calibration",
    "GroupCovariance",
    "Hedge",
    "LossForecast",
    "Portfolio",
    "RiskBacktest",
    "RiskShares",
    "WorstPeriod",
    "backtest_losses",
    "breach_test",
    "forecast_losses",
    "hedge",
    "risk_shares",
    "tracking_basket",
    "worst_periods",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

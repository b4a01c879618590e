from ._backtest import RiskBacktest as RiskBacktest, backtest_losses as backtest_losses
from ._breaches import (
    BreachTest as BreachTest,
    Calibration as Calibration,
    breach_test as breach_test,
)
from ._covariance import GroupCovariance as GroupCovariance
from ._hedges import (
    Basket as Basket,
    Hedge as Hedge,
    hedge as hedge,
    tracking_basket as tracking_basket,
)
from ._losses import (
    LossForecast as LossForecast,
    checked_levels as checked_levels,
    forecast_losses as forecast_losses,
)
from ._portfolio import Portfolio as Portfolio
from ._shares import RiskShares as RiskShares, risk_shares as risk_shares
from ._steps import Spacing as Spacing
from ._stress import WorstPeriod as WorstPeriod, worst_periods as worst_periods

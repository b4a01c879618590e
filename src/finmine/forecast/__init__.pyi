from ._backtest.calendars import CalendarGroup as CalendarGroup
from ._backtest.config import BacktestConfig as BacktestConfig, Models as Models
from ._backtest.data import FIELDS as FIELDS, PRICE_FIELDS as PRICE_FIELDS
from ._backtest.lag_inputs import SQUARE_SIDE as SQUARE_SIDE, compare_inputs as compare_inputs
from ._backtest.run import (
    Backtest as Backtest,
    NothingToForecast as NothingToForecast,
    PriceBacktest as PriceBacktest,
    backtest as backtest,
)
from ._backtest.scores import BacktestScores as BacktestScores
from ._backtest.walk import clusters_of as clusters_of
from ._combination import Combination as Combination
from ._diagnostics import (
    KPSS_LIMIT as KPSS_LIMIT,
    Decomposition as Decomposition,
    acf as acf,
    decompose as decompose,
    kpss as kpss,
    pacf as pacf,
)
from ._models.arima import ARIMA as ARIMA, AutoARIMA as AutoARIMA, Coefficients as Coefficients
from ._models.base import Drift as Drift, LastValue as LastValue
from ._models.ets import AutoETS as AutoETS
from ._models.lags import LinearLags as LinearLags, SVRLags as SVRLags
from ._models.windows import NearestWindows as NearestWindows

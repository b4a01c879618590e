from ._backtest.config import BacktestConfig as BacktestConfig, Models as Models
from ._backtest.prices.lag_inputs import (
    SQUARE_SIDE as SQUARE_SIDE,
    compare_inputs as compare_inputs,
)
from ._backtest.prices.source import FIELDS as FIELDS
from ._backtest.run import (
    Backtest as Backtest,
    backtest as backtest,
    backtest_undated as backtest_undated,
)
from ._backtest.scores import BacktestScores as BacktestScores
from ._backtest.split import split_prices as split_prices
from ._backtest.trials import (
    CalendarGroup as CalendarGroup,
    NothingToForecast as NothingToForecast,
    Trials as Trials,
)
from ._combination import Combination as Combination
from ._diagnostics import (
    KPSS_LIMIT as KPSS_LIMIT,
    Decomposition as Decomposition,
    acf as acf,
    decompose as decompose,
    kpss as kpss,
    pacf as pacf,
)
from ._kinds import SeriesKind as SeriesKind
from ._models.arima import ARIMA as ARIMA, AutoARIMA as AutoARIMA, Coefficients as Coefficients
from ._models.base import Drift as Drift, LastValue as LastValue, as_series as as_series
from ._models.ets import AutoETS as AutoETS
from ._models.lags import LinearLags as LinearLags, SVRLags as SVRLags
from ._models.pooled import PooledLags as PooledLags
from ._models.seasonal import SeasonalNaive as SeasonalNaive
from ._models.theta import Theta as Theta
from ._models.windows import NearestWindows as NearestWindows

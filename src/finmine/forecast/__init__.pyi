from ._backtest.config import (
    BASELINE as BASELINE,
    MEMBERS as MEMBERS,
    TITLES as TITLES,
    BacktestConfig as BacktestConfig,
)
from ._backtest.data import (
    FIELDS as FIELDS,
    PRICE_FIELDS as PRICE_FIELDS,
    Prices as Prices,
    past_of as past_of,
    record_of as record_of,
    unfit as unfit,
)
from ._backtest.lag_inputs import (
    SIDE as SIDE,
    VARIANTS as VARIANTS,
    compare_inputs as compare_inputs,
)
from ._backtest.run import Backtest as Backtest, backtest as backtest, run as run
from ._backtest.walk import (
    Origins as Origins,
    clusters_of as clusters_of,
    fit_members as fit_members,
    spacing as spacing,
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
from ._models.arima import ARIMA as ARIMA, AutoARIMA as AutoARIMA, Coefficients as Coefficients
from ._models.base import Drift as Drift, LastValue as LastValue
from ._models.ets import AutoETS as AutoETS
from ._models.lags import LinearLags as LinearLags, SVRLags as SVRLags
from ._models.windows import NearestWindows as NearestWindows

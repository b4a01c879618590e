from ._arima import ARIMA as ARIMA, AutoARIMA as AutoARIMA, Coefficients as Coefficients
from ._backtest import Backtest as Backtest, backtest as backtest, run as run
from ._baselines import Drift as Drift, LastValue as LastValue
from ._combination import Combination as Combination
from ._lag_inputs import SIDE as SIDE, VARIANTS as VARIANTS, compare_inputs as compare_inputs
from ._lags import LinearLags as LinearLags, SVRLags as SVRLags
from ._models import BASELINE as BASELINE, MEMBERS as MEMBERS, TITLES as TITLES, Plan as Plan
from ._neighbors import NearestWindows as NearestWindows
from ._origin import clusters_of as clusters_of, fit_members as fit_members
from ._prices import (
    FIELDS as FIELDS,
    PRICE_FIELDS as PRICE_FIELDS,
    Prices as Prices,
    past_of as past_of,
    record_of as record_of,
    unfit as unfit,
)
from ._smoothing import AutoETS as AutoETS
from ._structure import (
    KPSS_LIMIT as KPSS_LIMIT,
    Decomposition as Decomposition,
    acf as acf,
    decompose as decompose,
    kpss as kpss,
    pacf as pacf,
)
from ._walk import Origins as Origins, spacing as spacing

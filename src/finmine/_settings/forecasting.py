"""Settings for forecasts and their backtest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from finmine._settings.cleaning import PricesSettings
from finmine._settings.family import Settings, family, setting
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.forecast import Models
    from finmine.io import Source

PRICE_MODELS = ("drift", "ets", "arima", "linear")
KINDS = ("auto", "price", "series")
MODELS = (
    *("last", "seasonal", "drift", "theta", "ets", "single", "double", "damped", "holt_winters"),
    *("arima", "adjusted", "pooled", "linear", "svr", "svr_rbf", "cluster_linear", "cluster_svr"),
    "neighbors",
)


@family
class ForecastingSettings(Settings):
    """What `market` and `forecast` share."""

    horizon: int = setting("Steps to forecast.", default=5, metavar="H")
    models: str | Models = setting(
        f"The models to combine: {', '.join(MODELS)}. One alone gives its own forecast.",
        default=None,
        shown="those that suit each series",
        metavar="A,B|all",
    )
    weights: str | Mapping[str, float] = setting(
        "The combination's weights: from earlier origins, or fixed shares of ets, arima, "
        "cluster_svr and cluster_linear.",
        default="learned",
        choices=("learned", "fixed"),
    )
    levels: str | float | Sequence[float] = setting(
        "The ranges, in percent.", default=(80, 95), metavar="A,B"
    )
    field: str = setting(
        "What to forecast: close, open, high, low, volume or amount.",
        default="close",
        metavar="NAME",
    )
    season: int | None = setting(
        "The steps in a season, such as 12, or 1 for none.",
        default=None,
        shown="from the dates, if a series shows it",
        metavar="N",
    )
    events: Source | None = setting(
        "Earnings days, past and to come. Columns: ticker, date.", default=None, source=True
    )
    exchange: str | None = setting(
        "Whose holidays to skip, such as NYSE.",
        default=None,
        shown="the one that matches the prices",
        metavar="NAME",
    )
    origins: int | None = setting(
        "Backtest on this many of the latest origins.",
        default=None,
        shown="up to 250; fewer if that is slow",
        metavar="N",
    )


@family
class ForecastSettings(ForecastingSettings, PricesSettings, RunningSettings):
    """Forecast prices or any other series with ranges, and test that against the last value."""

    kind: str = setting(
        "Whether all the series are traded prices, or none is.",
        default="auto",
        shown="each by its own behaviour",
        choices=KINDS,
    )
    order: str | Sequence[float] | None = setting(
        "ARIMA's orders; add P,D,Q for a season.", default=None, shown="automatic", metavar="p,d,q"
    )
    history: int | None = setting(
        "Steps that a model sees.", default=None, shown="252, or 8 seasons", metavar="N"
    )
    every: int | None = setting(
        "Steps between origins.", default=None, shown="5 for prices", metavar="N"
    )
    stock: str | None = setting(
        "The stock or series whose trend and season are drawn.", default=None, metavar="TICKER"
    )

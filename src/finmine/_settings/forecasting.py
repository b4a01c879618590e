"""Settings for forecasts and their backtest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from finmine._settings.cleaning import PricesSettings
from finmine._settings.family import Settings, family, setting
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.forecast import Models

DEFAULT_MODELS = ("drift", "ets", "arima", "linear")
OTHER_MODELS = (
    *("last", "single", "double", "damped", "holt_winters"),
    *("svr", "svr_rbf", "cluster_linear", "cluster_svr", "neighbors"),
)


@family
class ForecastingSettings(Settings):
    """What `market` and `forecast` share."""

    horizon: int = setting("Steps to forecast.", default=5, metavar="H")
    models: str | Models = setting(
        f"The models to combine: {', '.join(DEFAULT_MODELS)} (these by default), "
        f"{', '.join(OTHER_MODELS)}. One alone gives its own forecast.",
        default=None,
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
    season: int = setting("The steps in a season, such as 5 or 12.", default=1, metavar="N")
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
    """Forecast every stock with ranges, and test that against the last value."""

    order: str | Sequence[float] | None = setting(
        "ARIMA's orders; add P,D,Q for a season.", default=None, shown="automatic", metavar="p,d,q"
    )
    history: int | None = setting(
        "Steps that a model sees.", default=None, shown="252", metavar="N"
    )
    every: int | None = setting("Steps between origins.", default=None, shown="5", metavar="N")
    stock: str | None = setting(
        "The stock whose trend and season are drawn.", default=None, metavar="TICKER"
    )

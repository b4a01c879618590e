"""Settings for grouping stocks or series, and for finding similar ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING

from finmine._core.memory import DEFAULT_MEMORY, Memory
from finmine._settings.cleaning import PricesSettings
from finmine._settings.distances import METRICS, POWER, WINDOW, parse_window
from finmine._settings.family import Settings, family, one_of, setting
from finmine._settings.forecasting import ForecastingSettings
from finmine._settings.reading import LabelColumnSettings
from finmine._settings.risk import HOLDINGS
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.distance import Window
    from finmine.io import Source

METHODS = (
    *("single", "complete", "average", "weighted", "centroid", "median", "ward"),
    *("kmeans", "kmedians", "kmedoids", "affinity", "spectral"),
)
K_RULES = (
    *("eigenvalues", "significance", "merge-gap", "silhouette", "davies-bouldin", "dunn"),
    *("ratio", "worst-ratio", "mean-ratio"),
)
OUTLIER_RULES = (
    *("none", "no-group", "two-step", "two-step-all"),
    *("iterative", "iterative-less-one", "iterative-less-removed"),
)
_THE_VIEWS = "the view's"


@family
class ViewSettings(LabelColumnSettings):
    """What makes two stocks alike."""

    by: str | None = setting(
        "The view: who moves together, whose chart looks alike, or who trades alike.",
        default=None,
        choices=("returns", "shape", "bars"),
        shown="returns; shape for undated series",
    )
    metric: str | Sequence[str] | None = setting(
        f"The distance: {one_of(METRICS)}.", default=None, shown=_THE_VIEWS, metavar="M"
    )
    window: Window = setting(WINDOW, default=0.1, metavar="W", parse=parse_window)
    p: float | None = setting(POWER, default=None, shown="2", metavar="P")
    eros_weights: str | None = setting(
        "How eros weighs its axes: by the mean, min or max of the eigenvalues, or "
        "normalized_mean and so on.",
        default=None,
        shown="mean",
        metavar="WAY",
    )


@family
class GroupingSettings(Settings):
    """What `market` and `cluster` share."""

    k: int | None = setting(
        "How many groups.", default=None, least=1, shown="from the data", metavar="N"
    )
    memory: Memory = setting(
        "The budget for a view's distances, such as 500MB or 8GB. Past it, the groups are "
        "approximated.",
        default=DEFAULT_MEMORY,
        metavar="SIZE",
    )
    previous: str | PathLike[str] | None = setting(
        "The output folder of an earlier run, which may be this run's too. The groups keep its "
        "numbers and names, and the findings open with what changed.",
        default=None,
        metavar="DIR",
    )


@family
class MarketSettings(GroupingSettings, ForecastingSettings, PricesSettings, RunningSettings):
    """Group stocks in every view, find the outliers, and forecast."""

    forecast: bool = setting("Also forecast.", default=True)
    holdings: Source | Mapping[str, float] | None = setting(
        f"{HOLDINGS} The report then opens with their risk.", default=None, source=True
    )


@family
class MethodSettings(Settings):
    """How the groups and the outliers are found."""

    method: str | Sequence[str] | None = setting(
        f"How to group: {one_of(METHODS)}.", default=None, shown=_THE_VIEWS, metavar="M"
    )
    height: float | None = setting(
        "Cut the tree at this height, and not into `k` groups.", default=None, metavar="H"
    )
    k_rule: str | None = setting(
        f"Choose k by {one_of(K_RULES)}.", default=None, shown=_THE_VIEWS, metavar="RULE"
    )
    max_k: int = setting("The most groups to try.", default=20, metavar="N")
    outliers: str | None = setting(
        f"How to find outliers: {one_of(OUTLIER_RULES)}.",
        default=None,
        shown=_THE_VIEWS,
        metavar="WAY",
    )
    tiny: int | None = setting(
        "Groups this small are outliers.", default=None, shown="1 to 10", metavar="N"
    )
    compare: bool = setting(
        "Set methods and distances side by side. `metric` and `method` may then be lists: A,B.",
        default=False,
    )


@family
class PeriodSettings(Settings):
    """Groups through time."""

    period: str | None = setting(
        "Also group each period, and show who changed group.",
        default=None,
        choices=("year", "half", "quarter"),
    )
    stack: bool = setting("Group all stock-periods together.", default=False)


@family
class ClusterSettings(
    ViewSettings, GroupingSettings, MethodSettings, PeriodSettings, PricesSettings, RunningSettings
):
    """Group stocks or undated series in one view."""


@family
class SimilarSettings(ViewSettings, PricesSettings, RunningSettings):
    """Find the stocks most like a ticker, or like a file of prices."""

    like: Source | int | Sequence[Source | int] = setting(
        "The stock to match, or a file of its prices.",
        source=True,
        metavar="TICKER|FILE",
        repeat=True,
        parse=tuple,
    )
    top: int = setting("How many to list.", default=10, least=1, metavar="N")

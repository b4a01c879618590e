"""The models that a backtest knows by name, and the plan of which to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.words import items_of
from finmine.forecast._models.arima import ARIMA, AutoARIMA
from finmine.forecast._models.base import Drift, Forecaster, LastValue
from finmine.forecast._models.ets import AutoETS
from finmine.forecast._models.lags import LinearLags, SVRLags
from finmine.forecast._models.windows import NearestWindows

BASELINE, COMBINATION, FIXED_COMBINATION = "last", "combination", "fixed_combination"
DEFAULT_MODELS = ("drift", "ets", "arima", "linear")
FIXED_WEIGHTS = {"ets": 0.35, "arima": 0.35, "cluster_svr": 0.25, "cluster_linear": 0.05}
CLUSTER_LAGS = 2


@dataclass(frozen=True)
class Member:
    """A named model. Those `on_levels` see prices, and the others their logs."""

    title: str
    make: Callable[["BacktestConfig"], Forecaster]
    on_levels: bool = False
    on_clusters: bool = False
    is_slow: bool = False


def _arima(plan: "BacktestConfig") -> Forecaster:
    if plan.order is None:
        return AutoARIMA(plan.season)
    return ARIMA(plan.order[:3], plan.order[3:] or (0, 0, 0), plan.season)


def _holt_winters(plan: "BacktestConfig") -> Forecaster:
    return AutoETS(plan.season if plan.season > 1 else 5, "linear", "multiplicative")


def _lags(plan: "BacktestConfig") -> int:
    return max(12, plan.season + 1)


MEMBERS = {
    BASELINE: Member("Last value", lambda _: LastValue(), on_levels=True),
    "drift": Member("Drift", lambda _: Drift()),
    "ets": Member("Exponential smoothing", lambda plan: AutoETS(plan.season)),
    "single": Member("Single smoothing", lambda _: AutoETS(trend="none")),
    "double": Member("Double smoothing", lambda _: AutoETS(trend="linear")),
    "damped": Member("Damped smoothing", lambda _: AutoETS(trend="damped")),
    "holt_winters": Member("Holt-Winters", _holt_winters, on_levels=True),
    "arima": Member("ARIMA", _arima),
    "linear": Member("Linear, own lags", lambda plan: LinearLags(_lags(plan))),
    "svr": Member("SVR, own lags", lambda plan: SVRLags(_lags(plan)), True, is_slow=True),
    "svr_rbf": Member(
        "SVR, RBF kernel", lambda plan: SVRLags(_lags(plan), kernel="rbf"), True, is_slow=True
    ),
    "cluster_linear": Member(
        "Linear, cluster's lags", lambda _: LinearLags(CLUSTER_LAGS), True, True, True
    ),
    "cluster_svr": Member("SVR, cluster's lags", lambda _: SVRLags(CLUSTER_LAGS), True, True, True),
    "neighbors": Member("Nearest windows", lambda _: NearestWindows(), is_slow=True),
}
TITLES = {
    **{name: member.title for name, member in MEMBERS.items()},
    COMBINATION: "Combination",
    FIXED_COMBINATION: "Fixed combination",
}


@dataclass(frozen=True)
class BacktestConfig:
    """What to forecast at each origin, and how. `backtest` explains the settings."""

    horizon: int = 5
    models: str | Sequence[str] | None = None
    weights: str | Mapping[str, float] = "learned"
    levels: Sequence[float] = (80, 95)
    season: int = 1
    order: Sequence[int] | None = None
    history: int | None = None
    every: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("horizon", self.horizon, most=500)
        require_count("season", self.season, most=400)
        require_count("every", self.every, most=10_000)
        require_count("history", self.length, 20, 100_000)
        if not self.levels or not all(isinstance(x, Real) and 1 <= x <= 99.9 for x in self.levels):
            raise InputError(
                f"levels cannot be {list(self.levels)}. Give percentages from 1 to 99.9, such as "
                "80,95."
            )
        for name in self.members:
            require_choice("A model", name, MEMBERS)
            MEMBERS[name].make(self)._check_settings()
        if self.order is not None and "arima" not in self.members:
            raise InputError("An order is for the model arima. Add that to the models.")

    @property
    def length(self) -> int:
        """The days that a model sees."""
        return max(252, 8 * self.season) if self.history is None else self.history

    @property
    def overlap(self) -> int:
        """How many earlier origins' forecasts share days with an origin's."""
        return (self.horizon - 1) // self.every

    @property
    def telling_steps(self) -> int:
        """The steps that weights learn from: more would leave few origins that share no days."""
        return min(self.horizon, 5)

    @cached_property
    def named(self) -> list[str]:
        """The models that were asked for."""
        names = list(dict.fromkeys(name.lower() for name in items_of(self.models)))
        return list(MEMBERS) if "all" in names else names

    @cached_property
    def fixed(self) -> Mapping[str, float] | None:
        """The combination's weights, unless they are learned."""
        if isinstance(self.weights, str):
            require_choice("weights", self.weights, ("learned", "fixed"))
            return FIXED_WEIGHTS if self.weights == "fixed" else None
        shares = np.array(list(self.weights.values()), float)
        if not (np.all(shares >= 0) and np.isclose(shares.sum(), 1)):
            raise InputError(f"weights cannot be {self.weights}. Give shares that sum to 1.")
        return self.weights

    @cached_property
    def members(self) -> list[str]:
        """The models to fit. The baseline is first."""
        wanted = self.named or (() if self.fixed else DEFAULT_MODELS)
        return list(dict.fromkeys([BASELINE, *wanted, *(self.fixed or ())]))

    @cached_property
    def combinations(self) -> dict[str, Mapping[str, float] | None]:
        """The weights of each combination, or None for learned ones."""
        if self.fixed is None and len(self.named) == 1:
            return {}
        if self.fixed is None and set(FIXED_WEIGHTS) <= set(self.members):
            return {FIXED_COMBINATION: FIXED_WEIGHTS, COMBINATION: None}
        return {COMBINATION: self.fixed}

    @property
    def names(self) -> list[str]:
        """Every model that is scored. The last gives the forecast."""
        return [*self.members, *self.combinations]

    @property
    def is_slow(self) -> bool:
        """Whether some model takes milliseconds for a series."""
        return self.order is not None or any(MEMBERS[name].is_slow for name in self.members)

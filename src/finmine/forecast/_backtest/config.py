"""What a backtest runs: its settings, its members and their combinations."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np

from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.words import items_of
from finmine._settings.forecasting import PRICE_MODELS
from finmine.forecast._models.adjusted import AdjustedARIMA
from finmine.forecast._models.arima import ARIMA, AutoARIMA
from finmine.forecast._models.base import Drift, Forecaster, LastValue
from finmine.forecast._models.ets import AutoETS
from finmine.forecast._models.lags import LinearLags, SVRLags
from finmine.forecast._models.pooled import PooledLags
from finmine.forecast._models.seasonal import SeasonalNaive
from finmine.forecast._models.theta import Theta
from finmine.forecast._models.windows import NearestWindows

BASELINE, COMBINATION, FIXED_COMBINATION = "last", "combination", "fixed_combination"
FIXED_WEIGHTS = {"ets": 0.35, "arima": 0.35, "cluster_svr": 0.25, "cluster_linear": 0.05}
CLUSTER_LAGS = 2
_COMBINATION_TITLES = {COMBINATION: "Combination", FIXED_COMBINATION: "Fixed combination"}


class AnyForecaster(Protocol):
    """All that a backtest asks of a forecaster."""

    def fit(self, Y: Any, /) -> Any:
        """Learn from series × time."""

    def predict(self, horizon: int, /) -> Any:
        """Series × horizon."""


Models: TypeAlias = (
    str | AnyForecaster | Sequence[str | AnyForecaster] | Mapping[str, AnyForecaster] | None
)


@dataclass(frozen=True)
class Member:
    """A model of a backtest. A copy of it is fitted at each origin."""

    title: str
    model: AnyForecaster
    on_clusters: bool = False

    @property
    def on_logs(self) -> bool:
        """Whether it is given the logs of a positive series."""
        if self.on_clusters or not isinstance(self.model, Forecaster):
            return False
        return self.model._suits_logs()

    @property
    def is_slow(self) -> bool:
        """Whether it may take milliseconds for a series."""
        return self.on_clusters or not (isinstance(self.model, Forecaster) and self.model._is_quick)


def named_members(
    season: int = 1, order: Sequence[int] | None = None, cycle: int | None = None
) -> dict[str, Member]:
    """The models that have a name, for a season. ARIMA may have orders, or a shorter `cycle`."""
    arima: Forecaster = AutoARIMA(cycle or season)
    if order is not None:
        arima = ARIMA(order[:3], order[3:] or (0, 0, 0), season)
    holt_winters = AutoETS(season if season > 1 else 5, "linear", "multiplicative")
    lags = max(12, season + 1)
    return {
        BASELINE: Member("Last value", LastValue()),
        "seasonal": Member("Seasonal naive", SeasonalNaive(season)),
        "drift": Member("Drift", Drift()),
        "theta": Member("Theta", Theta(season)),
        "ets": Member("Exponential smoothing", AutoETS(season)),
        "single": Member("Single smoothing", AutoETS(trend="none")),
        "double": Member("Double smoothing", AutoETS(trend="linear")),
        "damped": Member("Damped smoothing", AutoETS(trend="damped")),
        "holt_winters": Member("Holt-Winters", holt_winters),
        "arima": Member("ARIMA", arima),
        "adjusted": Member("Seasonally adjusted ARIMA", AdjustedARIMA(season)),
        "pooled": Member("Linear, all series", PooledLags(_pooled_lags(season))),
        "linear": Member("Linear, own lags", LinearLags(lags)),
        "svr": Member("SVR, own lags", SVRLags(lags)),
        "svr_rbf": Member("SVR, RBF kernel", SVRLags(lags, kernel="rbf")),
        "cluster_linear": Member("Linear, cluster's lags", LinearLags(CLUSTER_LAGS), True),
        "cluster_svr": Member("SVR, cluster's lags", SVRLags(CLUSTER_LAGS), True),
        "neighbors": Member("Nearest windows", NearestWindows()),
    }


def _pooled_lags(season: int) -> int:
    """Two seasons and a step, or one and a step of a long one."""
    return max(6, (2 if season < 100 else 1) * season + 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class BacktestConfig:
    """What to forecast at each origin, and how. `backtest` explains the settings.

    `defaults` are the members unless `models` names some, and `cycle` is ARIMA's season if that is
    a shorter one.
    """

    horizon: int = 5
    models: Models = None
    weights: str | Mapping[str, float] = "learned"
    levels: Sequence[float] = (80, 95)
    season: int | None = None
    order: Sequence[int] | None = None
    history: int | None = None
    every: int | None = None
    origins: int | None = None
    seed: int = 0
    defaults: Sequence[str] = PRICE_MODELS
    cycle: int | None = None

    def __post_init__(self) -> None:
        require_count("horizon", self.horizon, most=500)
        if self.season is not None:
            require_count("season", self.season, most=400)
        if self.every is not None:
            require_count("every", self.every, most=10_000)
        require_count("history", self.length, 20, 100_000)
        if self.origins is not None:
            require_count("origins", self.origins, most=100_000)
        require_levels(self.levels)
        for member in self.members.values():
            if isinstance(member.model, Forecaster):
                member.model._check_settings()
        if self.order is not None and "arima" not in self.members:
            raise InputError("`order` is for the model arima. Add that to `models`.")

    @property
    def apart(self) -> int:
        """The steps between origins."""
        return self.every or 5

    @property
    def length(self) -> int:
        """The days that a model sees."""
        return max(252, 8 * (self.season or 1)) if self.history is None else self.history

    @property
    def overlap(self) -> int:
        """How many earlier origins' forecasts share days with an origin's."""
        return (self.horizon - 1) // self.apart

    @property
    def weighed_steps(self) -> int:
        """The steps that weights learn from: more would leave few origins that share no days."""
        return min(self.horizon, 5)

    @cached_property
    def fixed_weights(self) -> Mapping[str, float] | None:
        """The combination's weights, unless they are learned."""
        if isinstance(self.weights, str):
            require_choice("weights", self.weights, ("learned", "fixed"))
            return FIXED_WEIGHTS if self.weights == "fixed" else None
        shares = np.array(list(self.weights.values()), float)
        if not (np.all(shares >= 0) and np.isclose(shares.sum(), 1)):
            raise InputError(f"`weights` cannot be {self.weights}. Give shares that sum to 1.")
        return self.weights

    @cached_property
    def members(self) -> dict[str, Member]:
        """The models to fit, by name. The baseline is first."""
        known = self._named | self._asked
        wanted = self._asked or (() if self.fixed_weights else self.defaults)
        names = [BASELINE, *wanted, *(self.fixed_weights or ())]
        for name in names:
            require_choice("A model", name, known)
        return {name: known[name] for name in names}

    @cached_property
    def combinations(self) -> dict[str, Mapping[str, float] | None]:
        """The weights of each combination, or None for learned ones."""
        if self.fixed_weights is None and len(self._asked) == 1:
            return {}
        if self.fixed_weights is None and FIXED_WEIGHTS.keys() <= self.members.keys():
            return {FIXED_COMBINATION: FIXED_WEIGHTS, COMBINATION: None}
        return {COMBINATION: self.fixed_weights}

    @property
    def names(self) -> list[str]:
        """Every model that is scored. The last gives the forecast."""
        return [*self.members, *self.combinations]

    @property
    def titles(self) -> dict[str, str]:
        """What a reader calls each model."""
        return {name: member.title for name, member in self.members.items()} | _COMBINATION_TITLES

    @property
    def is_slow(self) -> bool:
        """Whether a member may take milliseconds for a series."""
        return any(member.is_slow for member in self.members.values())

    @property
    def has_default_models(self) -> bool:
        """Whether neither the members nor their weights were chosen by hand."""
        return not self._asked and self.fixed_weights is None

    @property
    def has_every_model(self) -> bool:
        """Whether all the models that have a name are among the members."""
        return self._named.keys() <= self.members.keys()

    @cached_property
    def _named(self) -> dict[str, Member]:
        return named_members(self.season or 1, self.order, self.cycle)

    @cached_property
    def _asked(self) -> dict[str, Member]:
        """The members that `models` gives."""
        if isinstance(self.models, Mapping):
            return {name: _own_member(name, model) for name, model in self.models.items()}
        asked: dict[str, Member] = {}
        for model in _each_model(self.models):
            if not isinstance(model, str):
                name = _unused(type(model).__name__, asked)
                asked[name] = _own_member(name, model)
            elif model == "all":
                asked = self._named | asked
            else:
                require_choice("A model", model, self._named)
                asked[model] = self._named[model]
        return asked


def require_levels(levels: Sequence[float]) -> None:
    """Refuse the levels of intervals unless they are percentages."""
    if not levels or not all(isinstance(x, Real) and 1 <= x <= 99.9 for x in levels):
        raise InputError(
            f"`levels` cannot be {list(levels)}. Give percentages from 1 to 99.9, such as 80,95."
        )


def _each_model(models: Any) -> Iterator[Any]:
    """The names and the forecasters in one of them, in "a,b" or in a list."""
    if isinstance(models, str):
        yield from items_of(models.lower())
    elif isinstance(models, Iterable):
        for model in models:
            yield from _each_model(model)
    elif models is not None:
        yield models


def _unused(name: str, taken: Mapping[str, Member]) -> str:
    numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in numbered if each not in taken)


def _own_member(name: str, model: Any) -> Member:
    """A forecaster that was given as an object."""
    if not isinstance(name, str) or name in (BASELINE, *_COMBINATION_TITLES):
        raise InputError(f"`models` cannot call a forecaster {name!r}. Give it another name.")
    if isinstance(model, type):
        raise InputError(f"`models` holds a class. Give an instance: {model.__name__}().")
    try:
        for method in (model.fit, model.predict):
            inspect.signature(method).bind(None)
    except (AttributeError, TypeError):
        raise InputError(
            f"`models` holds {model!r}, which is no forecaster. It needs fit(Y), for series × "
            "time, and predict(horizon)."
        ) from None
    return Member(name, model)

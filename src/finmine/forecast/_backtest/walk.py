"""The walk from origin to origin.

The members' forecasts at an origin need no other origin, so they are made in parallel. The
combination's weights and the quantiles are then carried from each origin to the next.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._series import as_floats
from finmine.forecast._backtest.config import AnyForecaster, BacktestConfig
from finmine.forecast._backtest.data import Observed, TrainingWindow, WindowSource, logged, unlogged
from finmine.forecast._backtest.intervals import ErrorQuantiles, volatility
from finmine.forecast._backtest.weights import LearnedWeights
from finmine.forecast._models.base import BaseForecaster, Forecaster
from finmine.prices import Gaps

_FEWEST_TO_CLUSTER = 30  # days
_MEMORY_TO_CLUSTER = "64MB"  # every thread clusters at its own origin
_LEAST_SHARE = 0.01  # of its last value, below which a positive series is not forecast


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """The members' forecasts from one day, for the series of `recent`, the last days known.

    `points` are members × series × steps. They are the last value where a member `has_failed`.
    """

    recent: Observed
    last: Floats
    missed: Ints
    is_log: Flags
    scale: Floats
    points: Floats
    has_failed: Flags

    @property
    def day(self) -> int:
        return int(self.recent.days[-1])

    def combined(self, weights: Floats) -> Floats:
        """The members' weighted mean, exactly the last value if that has all the weight."""
        return self.points[0] + np.tensordot(weights, self.points - self.points[0], 1)


def _forecast_origin(day: int, source: WindowSource, config: BacktestConfig) -> Origin | None:
    """What the members forecast on a day, or None if nothing can be forecast from it."""
    past = source.past(day, config.length)
    return None if past is None else from_fitted(past, fit_members(past, config), config)


def fit_members(past: TrainingWindow, config: BacktestConfig) -> dict[str, AnyForecaster]:
    """Fit a copy of each member to the past."""
    needs_clusters = any(member.on_clusters for member in config.members.values())
    clusters = clusters_of(past.logs, config.seed) if needs_clusters else None
    fitted = {}
    for name, member in config.members.items():
        fitted[name] = model = deepcopy(member.model)
        series = past.logs if member.on_logs else past.history
        if isinstance(model, Forecaster):
            model.fit(series, groups=clusters if member.on_clusters else None)
        elif isinstance(model, BaseForecaster):
            model.fit(series)
        else:  # a user's own may know nothing of gaps, and may write to its input
            filled = series.copy()
            Gaps.between(~np.isnan(filled)).fill(filled)
            model.fit(filled)
    return fitted


def from_fitted(
    past: TrainingWindow, fitted: Mapping[str, AnyForecaster], config: BacktestConfig
) -> Origin:
    """The forecasts of models that were fitted to `past`, with the last value where one fails."""
    shape = (len(past.history), config.horizon)
    points, has_failed = [], []
    for name, member in config.members.items():
        forecast = _member_forecast(name, fitted[name], shape)
        is_failure = ~np.isfinite(forecast).all(axis=1, keepdims=True)
        levels = _in_levels(past, forecast, member.on_logs)
        points.append(np.where(is_failure, past.last[:, None], levels))
        has_failed.append(is_failure.ravel())
    return Origin(
        recent=past.observed.tail(config.horizon + 3 * config.every + 1),
        last=past.last,
        missed=past.missed,
        is_log=past.is_log,
        scale=volatility(past),
        points=np.array(points),
        has_failed=np.array(has_failed),
    )


def _member_forecast(name: str, model: AnyForecaster, shape: tuple[int, int]) -> Floats:
    if isinstance(model, Forecaster):
        return model._unchecked(shape[1])
    forecast = as_floats(model.predict(shape[1]), f"The forecast of {name}")
    if forecast.shape != shape:
        raise InputError(
            f"The forecast of {name} has the shape {forecast.shape}. Its predict must return "
            f"series × horizon, which here is {shape}."
        )
    return forecast


def _in_levels(past: TrainingWindow, forecast: Floats, is_in_logs: bool) -> Floats:
    """A model's forecast in the series' own units, and above zero if the series is."""
    levels = unlogged(forecast, past.is_log) if is_in_logs else forecast
    return np.maximum(levels, np.where(past.is_log, _LEAST_SHARE * past.last, -np.inf)[:, None])


def clusters_of(logs: Floats, seed: int) -> Ints:
    """Groups by returns of the series that span the whole of `logs`; -1 for the others."""
    from finmine.cluster import View, group

    logs, known = logs.copy(), ~np.isnan(logs)
    Gaps.between(known).fill(logs)
    is_whole = known[:, 0] & known[:, -1] & (np.ptp(np.diff(logs), axis=1) > 1e-12)
    labels = np.full(len(logs), -1)
    if is_whole.sum() > 2 and logs.shape[1] >= _FEWEST_TO_CLUSTER:
        view = View("returns", seed=seed, memory=_MEMORY_TO_CLUSTER)
        labels[is_whole] = group(np.diff(logs[is_whole]), view).labels
    return labels


@dataclass(frozen=True, eq=False)
class Forecast:
    """All that is forecast at an origin.

    `points` are models × series × steps, in the order of the backtest's `models`. `weights` are the
    members' in the last model, and `quantiles` (levels × models × steps) are in volatilities.
    """

    origin: Origin
    points: Floats
    weights: Floats
    quantiles: Floats

    def bounds(self) -> tuple[Floats, Floats]:
        """The low and the high ends of the intervals: levels × models × series × steps."""
        origin, steps = self.origin, np.arange(1, self.points.shape[-1] + 1)
        scale = origin.scale[:, None] * np.sqrt(1 + origin.missed[:, None] / steps)
        centre, reach = logged(self.points, origin.is_log), self.quantiles[:, :, None] * scale
        return unlogged(centre - reach, origin.is_log), unlogged(centre + reach, origin.is_log)

    def applied_to(self, origin: Origin) -> "Forecast":
        """The last model's forecast at any origin, with these weights and quantiles.

        Beyond the steps that were tested, the intervals widen as a random walk's do.
        """
        steps = np.arange(1, origin.points.shape[-1] + 1)
        tested = np.minimum(steps, self.points.shape[-1])
        quantiles = self.quantiles[:, -1:, tested - 1] * np.sqrt(steps / tested)
        return Forecast(origin, origin.combined(self.weights)[None], self.weights, quantiles)


class OnlineCombiner:
    """Takes origins in order. It learns how one turned out only from what a later one knows."""

    def __init__(self, config: BacktestConfig) -> None:
        self._config = config
        steps = config.weighed_steps
        self._weights = LearnedWeights(len(config.members) - 1, (steps - 1) // config.every)
        self._quantiles = ErrorQuantiles(len(config.names), config.horizon)
        self._for_weights, self._for_quantiles = _Waiting(steps), _Waiting(config.horizon)
        self._learned = self._weights.weights()

    def forecast(self, origin: Origin) -> Forecast:
        """Combine the members' forecasts at the next origin, and give every model its quantiles."""
        self._learn(origin.recent)
        if None in self._config.combinations.values():
            before, self._learned = self._learned, self._weights.weights()
            self._quantiles.inherit((self._learned - before).clip(0))
        self._for_weights.append(origin)
        self._for_quantiles.append(origin)
        quantiles = self._quantiles.at(self._config.levels)
        if self._config.season == 1:  # only chance could make a later step the surer
            quantiles.sort(axis=-1)
        return Forecast(origin, *self._combine(origin), quantiles)

    def _combine(self, origin: Origin) -> tuple[Floats, Floats]:
        members, points = self._config.members, [*origin.points]
        weights = np.eye(len(members))[-1]
        for fixed in self._config.combinations.values():
            weights = (
                self._learned if fixed is None else np.array([fixed.get(m, 0.0) for m in members])
            )
            points.append(origin.combined(weights))
        return np.array(points), weights

    def _learn(self, known: Observed) -> None:
        for origin, actual in self._for_quantiles.ended(known):
            points = _scaled(self._combine(origin)[0], origin)  # by the weights of before today
            self._quantiles.add(actual - points)
        for origin, actual in self._for_weights.ended(known):
            points = _scaled(origin.points[..., : actual.shape[1]], origin)
            self._weights.add(points[1:] - points[0], actual - points[0])


class _Waiting(deque[Origin]):
    """Origins whose first `steps` have yet to pass."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self._steps = steps

    def ended(self, known: Observed) -> Iterator[tuple[Origin, Floats]]:
        """Take out those that have passed, each with the scaled values that followed it."""
        while self and (known.days > self[0].day).sum() >= self._steps:
            origin = self.popleft()
            actual = known.after(origin.day, origin.recent.rows, origin.last, self._steps)
            if actual is not None:
                yield origin, _scaled(actual, origin)


def _scaled(values: Floats, origin: Origin) -> Floats:
    return logged(values, origin.is_log) / np.where(origin.scale > 0, origin.scale, np.nan)[:, None]


def walk(
    source: WindowSource, days: Sequence[int], config: BacktestConfig, combiner: OnlineCombiner
) -> Iterator[Forecast]:
    """Forecast from each of some rising days. They are fitted in parallel, and learn in turn."""
    for origin in parallel_map(
        _forecast_origin, days, source, config, description="Backtesting", remote=True
    ):
        if origin is not None:
            yield combiner.forecast(origin)

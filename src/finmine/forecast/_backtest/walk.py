"""The work at one origin that needs no other: every member's forecast from one past."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import require_count
from finmine._core.parallel import parallel_map
from finmine.forecast._backtest.config import MEMBERS, BacktestConfig
from finmine.forecast._backtest.data import Observed, Source, TrainingWindow, logged, unlogged
from finmine.forecast._backtest.intervals import ErrorQuantiles, volatility
from finmine.forecast._backtest.weights import LearnedWeights
from finmine.forecast._models.base import Forecaster
from finmine.prices import Gaps

_FEWEST_TO_CLUSTER = 30  # days
_MEMORY_TO_CLUSTER = "64MB"  # every thread clusters at its own origin
_LEAST_SHARE = 0.01  # of its last value, below which a positive series is not forecast


@dataclass(frozen=True, eq=False)
class Origin:
    """`points` are members × series × steps, for the series of `recent`, the last days known."""

    recent: Observed
    last: Floats
    missed: Ints
    is_log: Flags
    scale: Floats
    points: Floats

    @property
    def day(self) -> int:
        return int(self.recent.days[-1])

    def combined(self, weights: Floats) -> Floats:
        """The members' weighted mean, exactly the last value if that has all the weight."""
        return self.points[0] + np.tensordot(weights, self.points - self.points[0], 1)


def forecast_origin(day: int, source: Source, plan: BacktestConfig) -> Origin | None:
    """What the members forecast on a day, or None if nothing can be forecast from it."""
    past = source.past(day, plan.length)
    return None if past is None else from_fitted(past, fit_members(past, plan), plan)


def fit_members(past: TrainingWindow, plan: BacktestConfig) -> dict[str, Forecaster]:
    """Fit each of the plan's members to the past."""
    members = {name: MEMBERS[name] for name in plan.members}
    needs_clusters = any(member.on_clusters for member in members.values())
    clusters = clusters_of(past.logs, plan.seed) if needs_clusters else None
    return {
        name: member.make(plan).fit(
            past.history if member.on_levels else past.logs,
            groups=clusters if member.on_clusters else None,
        )
        for name, member in members.items()
    }


def from_fitted(
    past: TrainingWindow, fitted: Mapping[str, Forecaster], plan: BacktestConfig
) -> Origin:
    """The forecasts of models that were fitted to `past`."""
    points = np.array(
        [
            _in_levels(past, model.predict(plan.horizon), MEMBERS[name].on_levels)
            for name, model in fitted.items()
        ]
    )
    recent = past.record.tail(plan.horizon + 3 * plan.every + 1)
    return Origin(recent, past.last, past.missed, past.is_log, volatility(past), points)


def _in_levels(past: TrainingWindow, forecast: Floats, is_in_levels: bool) -> Floats:
    """A model's forecast in the series' own units, and above zero if the series is."""
    levels = forecast if is_in_levels else unlogged(forecast, past.is_log)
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

    `points` are models × series × steps, in the order of the plan's names. `weights` are the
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


class OnlineCombiner:
    """Takes origins in order. It learns how one turned out only from what a later one knows."""

    def __init__(self, plan: BacktestConfig) -> None:
        self._plan = plan
        steps = plan.telling_steps
        self._weights = LearnedWeights(len(plan.members) - 1, (steps - 1) // plan.every)
        self._quantiles = ErrorQuantiles(len(plan.names), plan.horizon)
        self._for_weights, self._for_quantiles = _Waiting(steps), _Waiting(plan.horizon)
        self._learned = self._weights.weights()

    def forecast(self, origin: Origin) -> Forecast:
        """Combine the members' forecasts at the next origin, and give every model its quantiles."""
        self._learn(origin.recent)
        if None in self._plan.combinations.values():
            before, self._learned = self._learned, self._weights.weights()
            self._quantiles.inherit((self._learned - before).clip(0))
        self._for_weights.append(origin)
        self._for_quantiles.append(origin)
        quantiles = self._quantiles.at(self._plan.levels)
        if self._plan.season == 1:  # only chance could make a later step the surer
            quantiles.sort(axis=-1)
        return Forecast(origin, *self._combine(origin), quantiles)

    def _combine(self, origin: Origin) -> tuple[Floats, Floats]:
        members, points = self._plan.members, [*origin.points]
        weights = np.eye(len(members))[-1]
        for fixed in self._plan.combinations.values():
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


_WARM_UP = 30  # origins before the first that is scored, from which weights and quantiles start
_FEWEST_DAYS = 12
_MOST_ORIGINS, _FEWEST_ORIGINS = 250, 12
_FITS, _SLOW_FITS = 400_000, 10_000  # series × origins


@dataclass(frozen=True)
class Origins:
    """The days to forecast from. Those before the `scored` and those `after` only teach."""

    warm_up: range
    scored: range
    after: range

    @classmethod
    def choose(
        cls, n_series: int, n_days: int, plan: BacktestConfig, most: int | None = None
    ) -> "Origins":
        """The latest `most` of the origins after the plan's history, or after half of the days.

        The choice depends on the shape of the data alone, never on its values.
        """
        if most is None:
            affordable = (_SLOW_FITS if plan.is_slow else _FITS) // n_series
            most = min(max(affordable, _FEWEST_ORIGINS), _MOST_ORIGINS)
        require_count("origins", most, most=100_000)
        first = max(min(plan.length, n_days // 2), _FEWEST_DAYS) - 1
        scored = range(first, n_days - plan.horizon, plan.every)[-most:]
        start = scored[0] if scored else min(first, n_days - 1)
        earlier = range(start - plan.every, max(first // 2, _FEWEST_DAYS - 2), -plan.every)
        resume = scored[-1] + plan.every if scored else start
        later = range(resume, n_days - plan.telling_steps, plan.every)
        teaching = min(_WARM_UP, max(most // 2, _FEWEST_ORIGINS // 2))
        return cls(earlier[:teaching][::-1], scored, later[:teaching])

    @property
    def days(self) -> list[int]:
        """All of them, in order."""
        return [*self.warm_up, *self.scored, *self.after]


def spacing(n_days: int) -> int:
    """The days between origins: five, or fewer where that would leave hardly any origins."""
    return min(max(n_days // 50, 1), 5)


def walk(
    source: Source, days: Sequence[int], plan: BacktestConfig, learner: OnlineCombiner
) -> Iterator[Forecast]:
    """Forecast from each of some rising days. They are fitted in parallel, and learn in turn."""
    for origin in parallel_map(
        forecast_origin, days, source, plan, description="Backtesting", remote=True
    ):
        if origin is not None:
            yield learner.forecast(origin)

"""The members of a combination, fitted to what is known at one origin, and what they forecast."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._series import as_floats
from finmine.forecast._backtest.config import AnyForecaster, BacktestConfig, Member
from finmine.forecast._backtest.data import Observed, TrainingWindow
from finmine.forecast._models.base import BaseForecaster, Forecaster
from finmine.prices import Gaps

_FEWEST_TO_CLUSTER = 30  # days
_MEMORY_TO_CLUSTER = "64MB"  # every thread clusters at its own origin
_LEAST_SHARE = 0.01  # of its least value, below which a positive series is not forecast
_CHOOSE_A_FORM = ("ets", "arima")


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """The members' forecasts from one day, for the series of `recent`, the last days known.

    `points` are members × series × steps, or the last value's alone if the others were not fitted.
    They are the last value where a member `has_failed`.
    """

    recent: Observed
    last: Floats
    missed: Ints
    points: Floats
    has_failed: Flags

    @property
    def day(self) -> int:
        return int(self.recent.days[-1])

    def combined(self, weights: Floats) -> Floats:
        """The mean by members × series of weights: exactly the last value if that has them all."""
        departures = self.points - self.points[0]
        return self.points[0] + (weights[: len(departures), :, None] * departures).sum(axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecast:
    """All that is forecast at an origin, by the `models` at some places among the backtest's.

    `points` are models × series × steps, and `low` and `high` have the levels before those.
    `weights` are members × series, for the last model.
    """

    origin: Origin
    models: Ints
    points: Floats
    low: Floats
    high: Floats
    weights: Floats


def with_combinations(
    origin: Origin, config: BacktestConfig, learned: Floats
) -> tuple[Floats, Floats]:
    """The members' forecasts and then each combination's, with the weights of the last of all."""
    points, shape = [*origin.points], (len(config.members), len(origin.last))
    weights = np.eye(shape[0])[-1, :, None]
    for fixed in config.combinations.values():
        weights = learned
        if fixed is not None:
            weights = np.array([[fixed.get(name, 0.0)] for name in config.members])
        points.append(origin.combined(weights))
    return np.array(points), np.broadcast_to(weights, shape)


@dataclass(frozen=True, eq=False)
class _Fitted:
    """The members of the series at some places of a past, which share a season."""

    places: Ints
    members: Mapping[str, Member]


@dataclass(frozen=True, eq=False)
class FittedMembers:
    """A copy of each member for each season, fitted to a `past`."""

    past: TrainingWindow
    config: BacktestConfig
    parts: Sequence[_Fitted]

    @classmethod
    def of(cls, past: TrainingWindow, config: BacktestConfig) -> Self:
        """Fit them."""
        if past.seasons is None:
            return cls(past, config, [_fit(past, np.arange(len(past.history)), config)])
        parts = []
        for season, cycle in np.unique(past.seasons, axis=0).tolist():
            places = np.flatnonzero((past.seasons == (season, cycle)).all(axis=1))
            parts.append(_fit(past, places, replace(config, season=season, cycle=cycle)))
        return cls(past, config, parts)

    def origin(self, horizon: int) -> Origin:
        """Their forecasts, with the last value where one fails."""
        past = self.past
        points = np.empty((len(self.config.members), len(past.history), horizon))
        for part in self.parts:
            for at, (name, member) in enumerate(part.members.items()):
                forecast = _member_forecast(name, member.model, (len(part.places), horizon))
                if member.on_logs:
                    is_log = past.is_log[part.places]
                    forecast[is_log] = np.exp(forecast[is_log].clip(-700, 700))
                points[at, part.places] = forecast
        has_failed = np.asarray(~np.isfinite(points).all(axis=-1))
        floor = np.where(past.lowest >= 0, _LEAST_SHARE * past.lowest, -np.inf)[:, None]
        points = np.where(has_failed[..., None], past.last[:, None], np.maximum(points, floor))
        return replace(baseline_origin(past, self.config), points=points, has_failed=has_failed)

    def forms(self, origin: Origin) -> dict[str, list[str | None]]:
        """For the members that choose a form, each series' own."""
        forms = {}
        for name, has_failed in zip(self.config.members, origin.has_failed, strict=True):
            models = [(part.places, part.members[name].model) for part in self.parts]
            if name in _CHOOSE_A_FORM and isinstance(models[0][1], Forecaster):
                chosen = np.empty(len(has_failed), object)
                for places, model in models:
                    assert isinstance(model, Forecaster)
                    chosen[places] = model.models_
                forms[name] = np.where(has_failed, "Last value", chosen).tolist()
        return forms


def baseline_origin(past: TrainingWindow, config: BacktestConfig) -> Origin:
    """An origin at which only the last value is forecast."""
    return Origin(
        recent=past.observed.tail(config.horizon + 3 * config.apart + 1),
        last=past.last,
        missed=past.missed,
        points=past.last[None, :, None].repeat(config.horizon, axis=-1),
        has_failed=np.zeros((len(config.members), len(past.last)), bool),
    )


def _fit(past: TrainingWindow, places: Ints, config: BacktestConfig) -> _Fitted:
    needs_clusters = any(member.on_clusters for member in config.members.values())
    clusters = clusters_of(past.logs[places], config.seed) if needs_clusters else None
    fitted = {}
    for name, member in config.members.items():
        model = deepcopy(member.model)
        series = (past.logs if member.on_logs else past.history)[places]
        if isinstance(model, Forecaster):
            model.fit(series, groups=clusters if member.on_clusters else None)
        else:
            if not isinstance(model, BaseForecaster):  # a user's own may know nothing of gaps
                Gaps.between(~np.isnan(series)).fill(series)
            model.fit(series)
        fitted[name] = replace(member, model=model)
    return _Fitted(places, fitted)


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

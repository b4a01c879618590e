"""The work at one origin that needs no other: every member's forecast from one past."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.forecast._forecaster import Forecaster
from finmine.forecast._models import MEMBERS, Plan
from finmine.forecast._past import Past, Record, Source, unlogged
from finmine.forecast._volatility import volatility
from finmine.prices import Gaps

_FEWEST_TO_CLUSTER = 30  # days
_MEMORY_TO_CLUSTER = "64MB"  # every thread clusters at its own origin
_LEAST_SHARE = 0.01  # of its last value, below which a positive series is not forecast


@dataclass(frozen=True, eq=False)
class Origin:
    """`points` are members × series × steps, for the series of `recent`, the last days known."""

    recent: Record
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


def forecast_origin(day: int, source: Source, plan: Plan) -> Origin | None:
    """What the members forecast on a day, or None if nothing can be forecast from it."""
    past = source.past(day, plan.length)
    return None if past is None else from_fitted(past, fit_members(past, plan), plan)


def fit_members(past: Past, plan: Plan) -> dict[str, Forecaster]:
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


def from_fitted(past: Past, fitted: Mapping[str, Forecaster], plan: Plan) -> Origin:
    """The forecasts of models that were fitted to `past`."""
    points = np.array(
        [
            _in_levels(past, model.predict(plan.horizon), MEMBERS[name].on_levels)
            for name, model in fitted.items()
        ]
    )
    recent = past.record.tail(plan.horizon + 3 * plan.every + 1)
    return Origin(recent, past.last, past.missed, past.is_log, volatility(past), points)


def _in_levels(past: Past, forecast: Floats, is_in_levels: bool) -> Floats:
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

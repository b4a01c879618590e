"""What is carried from each origin to the next: the combination's weights and the quantiles."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats
from finmine.forecast._models import Plan
from finmine.forecast._origin import Origin
from finmine.forecast._past import Record, logged, unlogged
from finmine.forecast._quantiles import ErrorQuantiles
from finmine.forecast._weights import LearnedWeights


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


class Learner:
    """Takes origins in order. It learns how one turned out only from what a later one knows."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._weights = LearnedWeights(len(plan.members) - 1, plan.overlap)
        self._quantiles = ErrorQuantiles(len(plan.names), plan.horizon)
        self._waiting: deque[Origin] = deque()
        self._learned = self._weights.weights()

    def forecast(self, origin: Origin) -> Forecast:
        """Combine the members' forecasts at the next origin, and give every model its quantiles."""
        self._learn(origin.recent)
        if None in self._plan.combinations.values():
            before, self._learned = self._learned, self._weights.weights()
            self._quantiles.inherit((self._learned - before).clip(0))
        self._waiting.append(origin)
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

    def _learn(self, known: Record) -> None:
        horizon = self._plan.horizon
        while self._waiting and (known.days > self._waiting[0].day).sum() >= horizon:
            origin = self._waiting.popleft()
            actual = known.after(origin.day, origin.recent.rows, origin.last, horizon)
            if actual is None:
                continue
            scale = np.where(origin.scale > 0, origin.scale, np.nan)[:, None]
            points, _ = self._combine(origin)  # by weights that have yet to learn from it
            actual, points = (logged(x, origin.is_log) / scale for x in (actual, points))
            self._quantiles.add(actual - points)
            self._weights.add(points[1 : len(origin.points)] - points[0], actual - points[0])

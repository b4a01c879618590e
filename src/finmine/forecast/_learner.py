"""What is carried from each origin to the next: the combination's weights and the quantiles."""

from collections import deque
from collections.abc import Iterator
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

    def _learn(self, known: Record) -> None:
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

    def ended(self, known: Record) -> Iterator[tuple[Origin, Floats]]:
        """Take out those that have passed, each with the scaled values that followed it."""
        while self and (known.days > self[0].day).sum() >= self._steps:
            origin = self.popleft()
            actual = known.after(origin.day, origin.recent.rows, origin.last, self._steps)
            if actual is not None:
                yield origin, _scaled(actual, origin)


def _scaled(values: Floats, origin: Origin) -> Floats:
    return logged(values, origin.is_log) / np.where(origin.scale > 0, origin.scale, np.nan)[:, None]

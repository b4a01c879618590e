"""Rolling origins: which days they are, and the forecasts from each in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from finmine._core.errors import require_count
from finmine._core.parallel import parallel_map
from finmine.forecast._learner import Forecast, Learner
from finmine.forecast._models import Plan
from finmine.forecast._origin import forecast_origin
from finmine.forecast._past import Source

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
    def choose(cls, n_series: int, n_days: int, plan: Plan, most: int | None = None) -> "Origins":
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


def walk(source: Source, days: Sequence[int], plan: Plan, learner: Learner) -> Iterator[Forecast]:
    """Forecast from each of some rising days. They are fitted in parallel, and learn in turn."""
    for origin in parallel_map(
        forecast_origin, days, source, plan, description="Backtesting", remote=True
    ):
        if origin is not None:
            yield learner.forecast(origin)

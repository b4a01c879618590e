"""The days from which prices are forecast in a backtest."""

from dataclasses import dataclass

from finmine.forecast._backtest.config import BacktestConfig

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
    def choose(cls, n_series: int, n_days: int, config: BacktestConfig) -> "Origins":
        """The latest origins after the config's history, or after half of the days.

        The choice depends on the shape of the data alone, never on its values.
        """
        if (most := config.origins) is None:
            affordable = (_SLOW_FITS if config.is_slow else _FITS) // n_series
            most = min(max(affordable, _FEWEST_ORIGINS), _MOST_ORIGINS)
        first = max(min(config.length, n_days // 2), _FEWEST_DAYS) - 1
        scored = range(first, n_days - config.horizon, config.apart)[-most:]
        start = scored[0] if scored else min(first, n_days - 1)
        earlier = range(start - config.apart, max(first // 2, _FEWEST_DAYS - 2), -config.apart)
        resume = scored[-1] + config.apart if scored else start
        later = range(resume, n_days - config.weighed_steps, config.apart)
        teaching = min(_WARM_UP, max(most // 2, _FEWEST_ORIGINS // 2))
        return cls(earlier[:teaching][::-1], scored, later[:teaching])

    @property
    def days(self) -> list[int]:
        """All of them, in order."""
        return [*self.warm_up, *self.scored, *self.after]

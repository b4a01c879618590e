"""What is known at an origin. A backtest's models see this, and nothing else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Observed:
    """Series × time with NaN in the gaps, at the positions `rows` and `days` of the whole."""

    rows: Ints
    days: Ints
    values: Floats

    def tail(self, length: int) -> "Observed":
        """The last days, in memory of their own."""
        return Observed(self.rows, self.days[-length:], self.values[:, -length:].copy())

    def after(self, day: int, rows: Ints, last: Floats, horizon: int) -> Floats | None:
        """What followed `day`, in the units in which its values were `last`: rows × horizon.

        A split may have changed the units since. None if some of the days are lacking.
        """
        at = int(np.searchsorted(self.days, day))
        if at + horizon >= len(self.days) or self.days[at] != day:
            return None
        places = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        values = self.values[places, at : at + horizon + 1]
        values[self.rows[places] != rows] = np.nan
        then = values[:, 0]
        return values[:, 1:] * np.divide(last, then, np.ones(len(rows)), where=then != 0)[:, None]


@dataclass(frozen=True, eq=False)
class TrainingWindow:
    """The `observed` values up to an origin, and the same as the models should see it.

    `history` has no suspect jumps. The series that are flagged by `is_log` are modelled as logs.
    `seasons` has each series' season and ARIMA's, unless the settings give one for all.
    """

    observed: Observed
    history: Floats
    is_log: Flags
    seasons: Ints | None = None

    @cached_property
    def missed(self) -> Ints:
        """The days since each series' last value."""
        return np.isnan(self.history[:, ::-1]).argmin(axis=1)

    @cached_property
    def last(self) -> Floats:
        """Each series' last value."""
        return self.history[np.arange(len(self.history)), -1 - self.missed]

    @cached_property
    def logs(self) -> Floats:
        """The history, in logs where it is modelled so."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.is_log[:, None], np.log(self.history), self.history)

    @cached_property
    def lowest(self) -> Floats:
        """Each series' least value."""
        return np.fmin.reduce(self.history, axis=1)

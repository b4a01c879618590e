"""The rhythm of a trading day: how much each bar of intraday prices moves, by its time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.risk._portfolio import Portfolio

_PRIOR_DAYS = 3  # on which every bar moved alike


@dataclass(frozen=True, eq=False)
class Rhythm:
    """A day's first bar holds the whole night's move, and noon is calmer than the close.

    `profiles` is days × times of day: the size of each bar's move over that of the mean bar, on the
    earlier days alone. `day` and `time` place each step in it.
    """

    profiles: Floats
    day: Ints
    time: Ints

    @classmethod
    def of(cls, book: Portfolio) -> Self:
        """That of all the stocks in the file. Bars of a day or longer are all of size 1."""
        ends = book.dates[1:]
        if book.spacing.unit != "bar":
            return cls(np.ones((1, 1)), *np.zeros((2, len(ends)), np.int64))
        midnights = ends.astype("datetime64[D]")
        days, day = np.unique(midnights, return_inverse=True)
        clock = ends - midnights
        times, counts = np.unique(clock, return_counts=True)
        usual = times[2 * counts > counts.max()]  # a special session's bars count as the next
        time = usual.searchsorted(clock).clip(max=len(usual) - 1)

        moves, bars = np.zeros((2, len(days) + 1, len(usual)))
        np.add.at(moves, (day + 1, time), book.dispersion)
        np.add.at(bars, (day + 1, time), 1)
        moves, bars = moves[:-1].cumsum(axis=0), bars[:-1].cumsum(axis=0)
        total = moves.sum(axis=1, keepdims=True)
        in_mean_bars = moves / np.where(total > 0, total, 1) * bars.sum(axis=1, keepdims=True)
        return cls((in_mean_bars + _PRIOR_DAYS) / (bars + _PRIOR_DAYS), day, time)

    @property
    def sizes(self) -> Floats:
        """The size that each step was expected to have."""
        return self.profiles[self.day, self.time]

    def ahead(self, steps: Ints) -> Floats:
        """The size of the move over each number of steps, after each step: steps × past steps."""
        variances = np.cumulative_sum(self.profiles**2, axis=1, include_initial=True)
        nights, last = np.divmod(self.time + 1 + steps[:, None], self.profiles.shape[1])
        passed = variances[self.day, self.time + 1]
        return np.sqrt(nights * variances[self.day, -1] + variances[self.day, last] - passed)

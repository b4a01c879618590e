"""Which seasons the spacing of some dates allows, and whether a series has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Dates, Floats, Ints

LONGEST_SEASON = 400
_UNDATED = (4, 5, 7, 12, 24, 52, 168)
_DAY = np.timedelta64(1, "D")
_FULLEST = 0.5  # of the places on its grid, below which a series is taken as unevenly spaced
# The p-values of a season: that is worth trying, that is worth stating, and that nobody expected.
LENIENT, CLEAR, STRICT = 0.1, 0.01, 1e-5


@dataclass(frozen=True)
class DateSpacing:
    """How far apart a series' values are: `size` of a `unit`, or "step" if that is not known.

    Daily and intraday values fall on the days of the `week` mask, at the seconds in `times`.
    """

    unit: str = "step"
    size: int = 1
    week: str = "1111111"
    times: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, dates: Dates) -> Self:
        """The spacing of rising dates.

        >>> months = np.arange("2020-01", "2022-01", 3, dtype="datetime64[M]")
        >>> spacing = DateSpacing.of(months.astype("datetime64[D]"))
        >>> spacing.noun, spacing.seasons
        ('quarter', (4,))
        """
        if len(dates) < 2:
            return cls()
        gaps = np.sort(np.diff(dates))
        days = float(gaps[(len(gaps) - 1) // 2] / _DAY)
        if days >= 28:
            spacing = cls("month", round(days / 30.4))
        elif days >= 5:
            spacing = cls("week", round(days / 7))
        elif days >= 23 / 24:
            spacing = cls("day", 1, _week_of(dates))
        else:
            times = tuple(np.unique(_seconds(dates)).tolist())
            spacing = cls("second", round(days * 86_400), _week_of(dates), times)
        places = spacing.places(dates)
        is_even = (np.diff(places) > 0).all() and len(dates) >= _FULLEST * (places[-1] + 1)
        return spacing if is_even else cls()

    def places(self, dates: Dates) -> Ints:
        """The steps from the first date to each, counting those that have no value."""
        days = dates.astype("datetime64[D]")
        if self.unit == "step":
            return np.arange(len(dates))
        if self.unit in ("month", "week"):
            days_in_step = self.size * (30.4375 if self.unit == "month" else 7)
            return np.append(0, (np.diff(days) / _DAY / days_in_step).round().cumsum()).astype(int)
        places = np.busday_count(days[0], days, self.week) * len(self.times)
        if self.unit == "second":
            places += np.searchsorted(self.times, _seconds(dates))
        return places - places[0]

    @property
    def seasons(self) -> tuple[int, ...]:
        """The steps in each season that such a series may have, shortest first."""
        in_day, in_week = len(self.times), len(self.times) * self.week.count("1")
        in_year = {"month": 12, "week": 52}.get(self.unit, 0)
        seasons: Sequence[int] = (in_day, in_week)
        if self.unit == "step":
            seasons = _UNDATED
        elif in_year:
            seasons = [in_year // self.size] if in_year % self.size == 0 else []
        return tuple(sorted({season for season in seasons if 1 < season <= LONGEST_SEASON}))

    @property
    def is_known(self) -> bool:
        """Whether the dates tell it."""
        return self.unit != "step"

    @property
    def is_daily_or_finer(self) -> bool:
        """Whether a step is known to be a day or less."""
        return self.unit in ("day", "second")

    @property
    def noun(self) -> str:
        """What one step is called."""
        nouns = {("month", 3): "quarter", ("month", 12): "year", ("second", 3600): "hour"}
        plain = self.unit if self.size == 1 else "bar" if self.unit == "second" else "step"
        return nouns.get((self.unit, self.size), plain)


def _seconds(dates: Dates) -> Ints:
    return (dates - dates.astype("datetime64[D]")).astype("timedelta64[s]").astype(np.int64)


def _week_of(dates: Dates) -> str:
    """The mask of the weekdays that have a value. Monday is first."""
    weekdays = (dates.astype("datetime64[D]").astype(np.int64) + 3) % 7
    return "".join("1" if seen else "0" for seen in np.bincount(weekdays, minlength=7))


def seasons_of(values: Floats, candidates: Sequence[int], significance: float = STRICT) -> Ints:
    """Each series' season among the `candidates`, or 1. `values` are series × time, with NaN.

    The test is an analysis of the variance of the changes by phase. The first candidate must pass
    at the `significance`, and a longer one takes its place only if it clearly explains more.

    >>> time = np.arange(48)
    >>> noise = np.random.default_rng(0).normal(size=(2, 48))
    >>> seasons_of(noise + [[0], [9]] * (time % 12 == 0), (4, 12)).tolist()
    [1, 12]
    """
    from scipy.special import fdtrc

    changes = np.diff(_in_like_sizes(values))
    count = np.count_nonzero(~np.isnan(changes), axis=1)
    seasons, left = np.ones(len(values), np.int64), _unexplained(changes, 1)
    for place, period in enumerate(candidates):
        if 2 * period > values.shape[1]:
            break
        rest = _unexplained(changes, period)
        added, freedom = period - seasons, count - period
        with np.errstate(divide="ignore", invalid="ignore"):
            chance = fdtrc(added, freedom, (left - rest) / added / (rest / freedom))
        limit = significance if place == 0 else STRICT
        wins = (chance < limit) & (count + 1 >= 2 * period) & (left > 1e-20 * count)
        seasons[wins], left[wins] = period, rest[wins]
    return seasons


def _in_like_sizes(values: Floats) -> Floats:
    """Logs of a positive series, whose season grows with it, and any other near 1 in size."""
    with np.errstate(divide="ignore", invalid="ignore"):
        is_positive = np.fmin.reduce(values, axis=1, keepdims=True) > 0
        scaled = values / np.fmax.reduce(np.abs(values), axis=1, keepdims=True)
        return np.where(is_positive, np.log(scaled), scaled)


def _unexplained(changes: Floats, period: int) -> Floats:
    """The sum of squares about the mean of each phase."""
    padded = np.pad(changes, ((0, 0), (-changes.shape[1] % period, 0)), constant_values=np.nan)
    by_phase = padded.reshape(len(changes), -1, period)
    counts = np.maximum(np.count_nonzero(~np.isnan(by_phase), axis=1, keepdims=True), 1)
    means = np.nansum(by_phase, axis=1, keepdims=True) / counts
    return np.nansum((by_phase - means) ** 2, axis=(1, 2))

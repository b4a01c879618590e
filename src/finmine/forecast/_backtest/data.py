"""What is known at an origin. A backtest's models see this, and nothing else.

Prices are cleaned again for each origin, from the days up to it alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.prices import Cleaned, Cleaning, Panel

PRICE_FIELDS = ("close", "open", "high", "low")
FIELDS = (*PRICE_FIELDS, "volume", "amount")
_MOST_MISSED = 5  # days, after which a stock counts as delisted or suspended
_FEWEST_VALUES = 10
_MOST_JUMPS = 3  # a series with more is simply one that jumps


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

    `history` has no suspect jumps. `ranges` are each day's log of high over low, if known.
    """

    observed: Observed
    history: Floats
    ranges: Floats | None = None

    @classmethod
    def of(cls, values: Floats, first_day: int = 0) -> Self:
        """The past of the series that have a value in `values`."""
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        observed = Observed(rows, first_day + np.arange(values.shape[1]), values[rows])
        return cls(observed, observed.values)

    @cached_property
    def missed(self) -> Ints:
        """The days since each series' last value."""
        return np.isnan(self.history[:, ::-1]).argmin(axis=1)

    @cached_property
    def last(self) -> Floats:
        """Each series' last value."""
        return self.history[np.arange(len(self.history)), -1 - self.missed]

    @cached_property
    def is_log(self) -> Flags:
        """Positive series are modelled as logs, so that no forecast or bound is below zero."""
        return np.nanmin(self.history, axis=1) > 0

    @cached_property
    def logs(self) -> Floats:
        """The history, in logs where it can be."""
        return logged(self.history, self.is_log)


class WindowSource(Protocol):
    """Series that can be seen as they were known on any day."""

    def past(self, origin: int, length: int) -> TrainingWindow | None:
        """The `length` days up to and including `origin`, or None if it is no day to start from."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Series × time that need no cleaning."""

    values: Floats

    def past(self, origin: int, length: int) -> TrainingWindow | None:
        start = max(origin + 1 - length, 0)
        past = TrainingWindow.of(self.values[:, start : origin + 1], start)
        return past if len(past.history) else None


def logged(values: Floats, is_log: Flags) -> Floats:
    """… × series × time, with the logs of the flagged series, and NaN for what has none."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(values)
    logs[logs == -np.inf] = np.nan
    return logs if is_log.all() else np.where(is_log[:, None], logs, values)


def unlogged(values: Floats, is_log: Flags) -> Floats:
    """The inverse of `logged`."""
    powers = np.exp(values.clip(-700, 700))
    return powers if is_log.all() else np.where(is_log[:, None], powers, values)


@dataclass(frozen=True, eq=False)
class PriceSource:
    """One `field` of a panel as the files have it. Rows and days are positions in that panel."""

    raw: Panel
    clean: Cleaning
    field: str = "close"

    def past(self, origin: int, length: int) -> TrainingWindow | None:
        start = max(origin + 1 - length, 0)
        try:
            cleaned = self.clean(self.raw.select(days=slice(start, origin + 1)))
        except InputError:  # no stock could be used yet
            return None
        past = training_window(cleaned, self.field, length, start)
        return past if len(past.history) and past.observed.days[-1] == origin else None


def observed_field(
    cleaned: Cleaned, field: str, length: int | None = None, first_day: int = 0
) -> Observed:
    """The real values of a field, adjusted for splits. A day without trade has none."""
    days = slice(-length if length else None, None)
    values = getattr(cleaned.panel, field)[:, days]
    values = np.where(cleaned.observed[:, days] & (values > 0), values, np.nan)
    return Observed(cleaned.stocks, first_day + cleaned.days[days], values)


def unfit_rows(values: Floats) -> dict[int, str]:
    """The rows of a history that cannot be forecast, each with its reason."""
    known, days = ~np.isnan(values), values.shape[1]
    faults = {
        "it has not moved lately": np.fmax.reduce(values, 1) == np.fmin.reduce(values, 1),
        "it has too few recent values": known.sum(axis=1) < min(_FEWEST_VALUES, days // 2),
        "it ends before the others": ~known[:, -_MOST_MISSED - 1 :].any(axis=1),
        "it has no recent value": ~known.any(axis=1),
    }
    return {int(row): why for why, has in faults.items() for row in np.flatnonzero(has)}


def training_window(
    cleaned: Cleaned, field: str, length: int, first_day: int = 0
) -> TrainingWindow:
    """The last `length` days of the stocks that can be forecast from them."""
    observed = observed_field(cleaned, field, length, first_day)
    kept = np.delete(np.arange(len(observed.rows)), list(unfit_rows(observed.values)))
    observed = Observed(observed.rows[kept], observed.days, observed.values[kept])
    if field not in PRICE_FIELDS:
        return TrainingWindow(observed, observed.values)

    # Whether a suspect jump is a split or a crash, it says nothing of the days to come.
    history, jumps = observed.values.copy(), cleaned.suspect[kept, -length:]
    jumps[jumps.sum(axis=1) > _MOST_JUMPS] = False
    for stock, day in zip(*np.nonzero(jumps), strict=True):
        earlier = history[stock, :day]
        if len(known := earlier[~np.isnan(earlier)]) and not np.isnan(history[stock, day]):
            earlier *= history[stock, day] / known[-1]
    high, low = cleaned.panel.high, cleaned.panel.low
    if high is None or low is None:
        return TrainingWindow(observed, history)
    ranges = np.abs(np.log(high[kept, -length:] / low[kept, -length:]))
    return TrainingWindow(observed, history, np.where(np.isnan(history), np.nan, ranges))

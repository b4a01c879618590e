"""What is known at an origin. A backtest's models see this, and nothing else."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Record:
    """Series × time with NaN in the gaps, at the positions `rows` and `days` of the whole."""

    rows: Ints
    days: Ints
    values: Floats

    def tail(self, length: int) -> "Record":
        """The last days, in memory of their own."""
        return Record(self.rows, self.days[-length:], self.values[:, -length:].copy())

    def after(self, day: int, rows: Ints, last: Floats, horizon: int) -> Floats | None:
        """What followed `day`, in the units in which its values were `last`: rows × horizon.

        A split may have changed the units since. None if the record lacks some of the days.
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
class Past:
    """The `record` up to an origin, and the same as the models should see it.

    `history` has no suspect jumps. `ranges` are each day's log of high over low, if known.
    """

    record: Record
    history: Floats
    ranges: Floats | None = None

    @classmethod
    def of(cls, values: Floats, first_day: int = 0) -> Self:
        """The past of the series that have a value in `values`."""
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        record = Record(rows, first_day + np.arange(values.shape[1]), values[rows])
        return cls(record, record.values)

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


class Source(Protocol):
    """Series that can be seen as they were known on any day."""

    def past(self, origin: int, length: int) -> Past | None:
        """The `length` days up to and including `origin`, or None if it is no day to start from."""


@dataclass(frozen=True, eq=False)
class Plain:
    """Series × time that need no cleaning."""

    values: Floats

    def past(self, origin: int, length: int) -> Past | None:
        start = max(origin + 1 - length, 0)
        past = Past.of(self.values[:, start : origin + 1], start)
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

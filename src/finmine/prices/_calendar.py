"""The dates that follow a file's last: trading days, or the data's own step."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Dates, Flags, Ints
from finmine.prices._exchanges import LARGEST, RECENT, exchange_code, holidays_of, matching_exchange

_DAY = np.timedelta64(1, "D")
_MONTH = np.timedelta64(1, "M")
_SESSIONS = 10  # days whose bars show the times of a session


@dataclass(frozen=True, eq=False)
class Schedule:
    """Future `dates`, the `exchange` whose holidays they skip, if any, and the rule in words."""

    dates: Dates
    exchange: str | None
    rule: str


def next_dates(dates: Dates, count: int, exchange: str | None = None) -> Schedule:
    """The `count` dates after rising `dates`, of which there are at least two.

    Daily and intraday bars skip the weekdays that the data skips, and the holidays of `exchange`,
    or of the one whose holidays are the days that the data lacks.

    >>> march = np.arange("2024-03-04", "2024-03-29", dtype="datetime64[D]")
    >>> next_dates(march[np.is_busday(march)], 2, "NYSE").dates.astype(str).tolist()
    ['2024-04-01', '2024-04-02']
    """
    exchange = None if exchange is None else exchange_code(exchange)
    dates = dates[dates >= min(dates[-1] - RECENT, dates[-min(len(dates), 13)])]
    days = np.unique(dates.astype("datetime64[D]"))
    gaps = np.sort(np.diff(dates))
    step = gaps[(len(gaps) - 1) // 2]
    if step >= 28 * _DAY:
        return _by_months(dates, count, round(step / _DAY / 30.4), exchange)
    if step >= 5 * _DAY:
        return _by_weeks(days, count, round(step / _DAY / 7), exchange)

    weekdays = _weekday(days)
    seen = np.bincount(weekdays, minlength=7)
    week = seen > seen.max() / 4
    if len(days) < 10:
        week[:5] = True
    exchange = exchange or (None if week.all() else matching_exchange(days, _mask(week)))
    calendar = _calendar(days[-1], count, _mask(week), exchange)
    later = np.busday_offset(days[-1], np.arange(1, count + 1), "backward", busdaycal=calendar)
    rule = f"the trading days of {LARGEST.get(exchange, exchange)}" if exchange else "every day"
    if not exchange and not week.all():
        rule = "weekdays, since no exchange's holidays match the data's"
    if step >= np.timedelta64(23, "h"):
        return Schedule(later.astype(dates.dtype) + (dates[-1] - days[-1]), exchange, rule)
    bars = (np.append(days[-1], later)[:, None] + _session(dates, days, step)).ravel()
    return Schedule(bars[bars > dates[-1]][:count], exchange, f"the data's own bars, on {rule}")


def _calendar(
    first: np.datetime64, days: int, week: str, exchange: str | None
) -> np.busdaycalendar:
    if exchange is None:
        return np.busdaycalendar(week)
    return np.busdaycalendar(week, holidays_of(exchange, first, first + (2 * days + 40) * _DAY))


def _mask(week: Flags) -> str:
    return "".join(map(str, week.astype(int)))


def _weekday(days: Dates) -> Ints:
    """Monday is 0."""
    return (days.astype(np.int64) + 3) % 7


def _session(dates: Dates, days: Dates, step: np.timedelta64) -> np.ndarray:
    """The times of day that most of the latest days have a bar at."""
    recent = dates[dates >= days[-min(len(days), _SESSIONS)]]
    times, counts = np.unique(recent - recent.astype("datetime64[D]"), return_counts=True)
    if len(days) > 2 and counts.max() > 1:
        return times[2 * counts >= counts.max()]
    if len(days) == 2 and counts.max() > 1:
        return times
    return np.arange((dates[-1] - days[-1]) % step, _DAY, step)  # no session shows: keep the step


def _by_weeks(days: Dates, count: int, weeks: int, exchange: str | None) -> Schedule:
    """The usual weekday. A last bar that a holiday moved, or an unfinished one, is of its week."""
    usual = np.bincount(_weekday(days)).argmax()
    anchor = days[-1] + (usual - _weekday(days[-1:])[0]) * _DAY
    later = anchor + 7 * weeks * np.arange(1, count + 1) * _DAY
    if exchange and usual < 5:
        calendar = _calendar(days[-1], 7 * weeks * count, "1111100", exchange)
        later = np.busday_offset(
            later, 0, "forward" if usual == 0 else "backward", busdaycal=calendar
        )
    return Schedule(
        later, exchange, "weekly, like the data" if weeks == 1 else f"{weeks} weeks apart"
    )


def _by_months(dates: Dates, count: int, months: int, exchange: str | None) -> Schedule:
    """The same day of the month, or its first or last, on a trading day if the data always is."""
    days, month = dates.astype("datetime64[D]"), dates.astype("datetime64[M]")
    later_months = month[-1] + months * np.arange(1, count + 1) * _MONTH
    ends = (later_months + _MONTH).astype("datetime64[D]") - _DAY
    offsets = (days - month).astype(np.int64)
    usual = int(np.median(offsets))
    is_end = np.median(((month + _MONTH) - days).astype(np.int64)) <= 4
    first = offsets.min() if usual <= 3 else usual
    later = (
        ends if is_end else np.minimum(later_months.astype("datetime64[D]") + first * _DAY, ends)
    )
    if np.is_busday(days).all():
        calendar = _calendar(days[-1], 31 * months * count, "1111100", exchange)
        later = np.busday_offset(later, 0, "backward" if is_end else "forward", busdaycal=calendar)
    rule = "monthly, like the data" if months == 1 else f"{months} months apart"
    return Schedule(later, exchange, rule)

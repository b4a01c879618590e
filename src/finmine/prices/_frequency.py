"""Longer bars from shorter ones: days from hours, and weeks or months from days."""

from dataclasses import replace
from typing import Any

import numpy as np

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._settings.cleaning import FREQUENCIES
from finmine.prices._calendar import weekday
from finmine.prices._panel import Panel

_LONGEST_STEP = dict(zip(FREQUENCIES, (4, 10, 45), strict=True))  # days


def bar_starts(dates: Dates, frequency: str) -> Ints:
    """The position of the first of some rising dates in each day, week or month.

    >>> bar_starts(np.arange("2024-03-01", "2024-03-12", dtype="datetime64[D]"), "weekly").tolist()
    [0, 3, 10]
    """
    require_choice("frequency", frequency, FREQUENCIES)
    days = dates.astype("datetime64[D]")
    step = int(np.median(np.diff(days).astype(np.int64))) if len(days) > 1 else 0
    if step > _LONGEST_STEP[frequency]:
        raise InputError(
            f'`frequency="{frequency}"` needs bars that are as short as that, and these are about '
            f"{step} days apart. Choose a longer one, or leave it out."
        )
    return np.unique(bar_of(dates, frequency), return_index=True)[1]


def bar_of(dates: Dates, frequency: str) -> Dates:
    """The first day of each date's day, week or month."""
    days = dates.astype("datetime64[D]")
    if frequency == "weekly":
        return days - weekday(days).astype("timedelta64[D]")
    return days.astype("datetime64[M]").astype(days.dtype) if frequency == "monthly" else days


def resample(panel: Panel, starts: Ints) -> Panel:
    """Join the bars from each of the `starts` to the next. Each is dated by its last day."""
    ends = np.append(starts[1:], len(panel.dates)) - 1
    fields: dict[str, Any] = {
        name: _joined(name, values, starts) for name, values in panel.fields.items()
    }
    return replace(panel, dates=panel.dates[ends].astype("datetime64[D]"), **fields)


def _joined(name: str, values: Floats, starts: Ints) -> Floats:
    if name in {"high", "low"}:
        return (np.fmax if name == "high" else np.fmin).reduceat(values, starts, axis=1)
    is_known, n_days = ~np.isnan(values), values.shape[1]
    if name in {"volume", "amount"}:
        joined = np.add.reduceat(np.where(is_known, values, 0), starts, axis=1)
    else:
        pick, unknown = (np.minimum, n_days - 1) if name == "open" else (np.maximum, 0)
        days = pick.reduceat(np.where(is_known, np.arange(n_days), unknown), starts, axis=1)
        joined = np.take_along_axis(values, days, axis=1)
    return np.where(np.logical_or.reduceat(is_known, starts, axis=1), joined, np.nan)

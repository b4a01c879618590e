"""Prices as they were known on any day: cleaned from the days up to it alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine.forecast._past import Past, Record
from finmine.prices import Cleaned, Panel

PRICE_FIELDS = ("close", "open", "high", "low")
FIELDS = (*PRICE_FIELDS, "volume", "amount")
_MOST_MISSED = 5  # days, after which a stock counts as delisted or suspended
_FEWEST_VALUES = 10
_MOST_JUMPS = 3  # a series with more is simply one that jumps


@dataclass(frozen=True, eq=False)
class Prices:
    """One `field` of a panel as the files have it. Rows and days are positions in that panel."""

    raw: Panel
    clean: Callable[[Panel], Cleaned]
    field: str = "close"

    def past(self, origin: int, length: int) -> Past | None:
        start = max(origin + 1 - length, 0)
        try:
            cleaned = self.clean(self.raw.select(days=slice(start, origin + 1)))
        except InputError:  # no stock could be used yet
            return None
        past = past_of(cleaned, self.field, length, start)
        return past if len(past.history) and past.record.days[-1] == origin else None


def record_of(
    cleaned: Cleaned, field: str, length: int | None = None, first_day: int = 0
) -> Record:
    """The real values of a field, adjusted for splits. A day without trade has none."""
    days = slice(-length if length else None, None)
    values = getattr(cleaned.panel, field)[:, days]
    values = np.where(cleaned.observed[:, days] & (values > 0), values, np.nan)
    return Record(cleaned.stocks, first_day + cleaned.days[days], values)


def unfit(values: Floats) -> dict[int, str]:
    """The rows of a history that cannot be forecast, each with its reason."""
    known, days = ~np.isnan(values), values.shape[1]
    faults = {
        "it has not moved lately": np.fmax.reduce(values, 1) == np.fmin.reduce(values, 1),
        "it has too few recent values": known.sum(axis=1) < min(_FEWEST_VALUES, days // 2),
        "it ends before the others": ~known[:, -_MOST_MISSED - 1 :].any(axis=1),
        "it has no recent value": ~known.any(axis=1),
    }
    return {int(row): why for why, has in faults.items() for row in np.flatnonzero(has)}


def past_of(cleaned: Cleaned, field: str, length: int, first_day: int = 0) -> Past:
    """The last `length` days of the stocks that can be forecast from them."""
    record = record_of(cleaned, field, length, first_day)
    kept = np.delete(np.arange(len(record.rows)), list(unfit(record.values)))
    record = Record(record.rows[kept], record.days, record.values[kept])
    if field not in PRICE_FIELDS:
        return Past(record, record.values)

    # Whether a suspect jump is a split or a crash, it says nothing of the days to come.
    history, jumps = record.values.copy(), cleaned.suspect[kept, -length:]
    jumps[jumps.sum(axis=1) > _MOST_JUMPS] = False
    for stock, day in zip(*np.nonzero(jumps), strict=True):
        earlier = history[stock, :day]
        if len(known := earlier[~np.isnan(earlier)]) and not np.isnan(history[stock, day]):
            earlier *= history[stock, day] / known[-1]
    high, low = cleaned.panel.high, cleaned.panel.low
    if high is None or low is None:
        return Past(record, history)
    ranges = np.abs(np.log(high[kept, -length:] / low[kept, -length:]))
    return Past(record, history, np.where(np.isnan(history), np.nan, ranges))

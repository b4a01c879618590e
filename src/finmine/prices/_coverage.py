"""Which dates the stocks share, and which stocks have enough of them."""

import numpy as np

from finmine._core.arrays import Dates, Flags, Ints
from finmine._core.words import counted, listed
from finmine.prices._gaps import Gaps, first_and_last

_STRAY_SHARE = 0.1  # a date that at most this share of the listed stocks has is a stray
_OVERHANG = 5  # bars by which a minority may start before the rest, or end after them
_HOLIDAY_SHARE = 0.1  # no exchange closes on more of another's weekdays


def shared_days(quoted: Flags, dates: Dates) -> tuple[Flags, list[str]]:
    """Flag the dates to keep, and say which were dropped. Every row of `quoted` has a True."""
    count, n_listed = quoted.sum(axis=0), _listed(quoted)
    busy = np.flatnonzero(2 * n_listed >= n_listed.max())
    start, stop = busy[0], busy[-1] + 1
    is_inside = np.zeros(len(dates), bool)
    is_inside[start:stop] = True
    is_stray = count <= _STRAY_SHARE * np.where(is_inside, n_listed, n_listed.max())

    notes = []
    is_cut = np.zeros(len(dates), bool)
    for end, side in ((slice(start), "before"), (slice(stop, None), "after")):
        if (n_dates := int(np.count_nonzero(count[end]))) > _OVERHANG:
            is_cut[end] = True
            edge = dates[start if side == "before" else stop - 1]
            notes.append(
                f"Most stocks have no prices {side} {edge}, so the study leaves out "
                f"{counted(n_dates, 'date')} with {counted(int(count[end].sum()), 'price')} there."
            )
    if (strays := is_stray & ~is_cut).any():
        notes.append(
            f"Left out {counted(int(strays.sum()), 'date')} on which almost no stock has a price "
            f"({listed(dates[strays].tolist(), most=3)}), with "
            f"{counted(int(count[strays].sum()), 'price')}."
        )
    return ~(is_stray | is_cut), notes


def keeps_own_calendar(priced: Flags) -> Flags:
    """Flag the stocks that trade on several days when most of the others do not."""
    is_unusual = 2 * priced.sum(axis=0) <= _listed(priced)
    return priced[:, is_unusual].sum(axis=1) >= 2


def core_stocks(priced: Flags, dates: Dates, own_calendar: Flags, max_missing: float) -> Flags:
    """Flag the stocks that lack at most `max_missing` of the days, not counting their holidays."""
    n_days = len(dates)
    is_core = (n_days - priced.sum(axis=1)) / n_days <= max_missing
    doubtful = np.flatnonzero(~is_core)
    if not len(doubtful):
        return is_core

    has = priced[doubtful]
    gaps = Gaps.between(has)
    briefly_out = np.zeros_like(has)
    briefly_out[gaps[gaps.is_short].cells()] = True
    count, n_listed = priced.sum(axis=0), _listed(priced)
    at_an_end = np.zeros(n_days, bool)
    at_an_end[:_OVERHANG] = at_an_end[-_OVERHANG:] = True
    is_weekend = ~np.is_busday(dates.astype("datetime64[D]"))

    excused = briefly_out & (2 * count < n_listed)
    excused |= at_an_end & (2 * count < n_listed.max())
    excused |= is_weekend & ~has[:, is_weekend].any(axis=1, keepdims=True)
    briefly_out &= ~excused

    # An exchange that closes on more days than the rest shows as stocks that are out together.
    n_gappy = np.count_nonzero(briefly_out.sum(axis=1) > max_missing * n_days)
    out_together = briefly_out.sum(axis=0) > max(1, n_gappy / 2)
    holidays = (briefly_out & (own_calendar[doubtful, None] | out_together)).sum(axis=1)
    holidays[holidays > _HOLIDAY_SHARE * n_days] = 0

    missing = (~has & ~excused).sum(axis=1) - holidays
    is_core[doubtful] = missing / (missing + has.sum(axis=1)) <= max_missing
    return is_core


def _listed(priced: Flags) -> Ints:
    """For each day, how many stocks are between their first price and their last."""
    first, last = first_and_last(priced)
    bins = priced.shape[1] + 1
    arrivals = np.bincount(first, minlength=bins) - np.bincount(last + 1, minlength=bins)
    return arrivals.cumsum()[:-1]

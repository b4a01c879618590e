"""Which dates the stocks share, which stocks can be studied, and which have enough of the dates."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Dates, Flags, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.prices._gaps import Gaps, first_and_last
from finmine.prices._panel import Panel

_FEWEST_DAYS = 10
_MOST_NEGATIVE = 0.05  # with more, the series is a spread, a rate or a return, and not a price
_STRAY_SHARE = 0.1  # a date that at most this share of the listed stocks has is a stray
_OVERHANG = 5  # bars by which a minority may start before the rest, or end after them
_HOLIDAY_SHARE = 0.1  # no exchange closes on more of another's weekdays


@dataclass(frozen=True, eq=False)
class Selection:
    """The positions of the usable stocks and days, and where those have a price above zero."""

    stocks: Ints
    days: Ints
    priced: Flags
    own_calendar: Flags
    left_out: dict[str, str]
    notes: list[str]


def select_usable(panel: Panel, min_days: int, *, keep_days: bool = False) -> Selection:
    """Leave out the empty, negative, constant and short stocks, and the dates that few have."""
    left_out = dict(panel.excluded)
    is_kept = np.ones(len(panel.tickers), bool)

    def leave_out(is_unfit: Flags, reason: str, figures: Ints) -> None:
        for stock in np.flatnonzero(is_unfit & is_kept):
            left_out[panel.tickers[stock]] = reason.format(figures[stock])
        is_kept[is_unfit] = False
        if not is_kept.any():
            reasons = [f"{ticker} ({why.rstrip('.')})" for ticker, why in sorted(left_out.items())]
            cause = listed(reasons, most=3) or "the input has no prices"
            raise InputError(f"No stock can be used: {cause}. Give prices above zero that move.")

    quoted = np.isfinite(panel.close)
    priced = quoted & (panel.close > 0)
    n_prices, n_negative = priced.sum(axis=1), (panel.close < 0).sum(axis=1)
    is_signed = n_negative > np.maximum(_MOST_NEGATIVE * n_prices, 1)
    leave_out(is_signed, "It is below zero on {:,} days, so it has no returns.", n_negative)
    leave_out(n_prices == 0, "It has no price above zero.", n_prices)
    if n_prices.max() < (fewest := max(2, min(_FEWEST_DAYS, min_days))):
        raise InputError(
            f"No stock has more than {counted(int(n_prices.max()), 'price')}, and at least "
            f"{fewest} are needed. Give a longer history."
        )

    # Stocks too short to be kept have no say in the calendar, unless most are that short.
    has_say = is_kept & (n_prices >= _days_needed(int(n_prices[is_kept].max()), min_days))
    if 2 * has_say.sum() < (is_kept & (n_prices >= fewest)).sum():
        has_say = is_kept
    is_shared, notes = _shared_days(quoted[has_say], panel.dates)
    if keep_days:
        is_shared, notes = np.ones_like(is_shared), []
    own_calendar = np.zeros_like(is_kept)
    own_calendar[is_kept] = _keeps_own_calendar(priced[is_kept])

    priced &= is_shared
    n_prices = priced.sum(axis=1)
    needed = _days_needed(int(n_prices[is_kept].max()), min_days)
    reason = f"It has prices on {{:,}} of the period's days, and {needed:,} are needed."
    leave_out(n_prices < needed, reason, n_prices)
    first = panel.close[np.arange(len(priced)), priced.argmax(axis=1)]
    moves = (priced & (panel.close != first[:, None])).any(axis=1)
    leave_out(~moves, "Its price is constant.", n_prices)

    stocks, days = np.flatnonzero(is_kept), np.flatnonzero(is_shared)
    priced = priced[stocks] if is_shared.all() else priced[stocks].take(days, axis=1)
    return Selection(stocks, days, priced, own_calendar[stocks], left_out, notes)


def _days_needed(n_days: int, min_days: int) -> int:
    """`min_days`, unless the file is too short to ask for that many: then half of its days."""
    needed = min(min_days, n_days * 9 // 10) if n_days >= min_days else n_days // 2
    return max(needed, min(_FEWEST_DAYS, min_days), 2)


def _shared_days(quoted: Flags, dates: Dates) -> tuple[Flags, list[str]]:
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


def _keeps_own_calendar(priced: Flags) -> Flags:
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

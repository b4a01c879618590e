"""Which stocks can be studied at all, and why the others cannot."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.prices._coverage import keeps_own_calendar, shared_days
from finmine.prices._panel import Panel

_FEWEST_DAYS = 10
_MOST_NEGATIVE = 0.05  # with more, the series is a spread, a rate or a return, and not a price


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
    is_shared, notes = shared_days(quoted[has_say], panel.dates)
    if keep_days:
        is_shared, notes = np.ones_like(is_shared), []
    own_calendar = np.zeros_like(is_kept)
    own_calendar[is_kept] = keeps_own_calendar(priced[is_kept])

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

"""Adjustments that somebody has stated: a vendor's adjusted close, or the user's splits."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.prices._cleaned import Change
from finmine.prices._panel import Panel
from finmine.prices._spikes import ABSURD
from finmine.prices._transforms import log_returns

if TYPE_CHECKING:
    import polars as pl

_PRICES = ("open", "high", "low", "close")
_VISIBLE = np.log(1.2)  # a smaller split can hide in an ordinary move


def rescale(panel: Panel, where: tuple[int, slice], factor: float | Floats) -> None:
    """Multiply prices in place, and divide volume, so that the money traded stays as it was."""
    for name, values in panel.fields.items():
        if name in _PRICES:
            values[where] *= factor
        elif name == "volume":
            values[where] /= factor


def use_adjusted(panel: Panel, adjusted: Floats) -> Flags:
    """Follow the vendor's adjusted close in place, up to the last real close. Flag who has one."""
    is_adjusted = np.zeros(len(adjusted), bool)
    every_day = np.arange(len(panel.dates))
    for stock, close in enumerate(panel.close):
        if (adjusted[stock] < 0).any():  # dividends were subtracted, which distorts every return
            continue
        factor = adjusted[stock] / close
        days = np.flatnonzero((factor > 0) & (factor < np.inf))
        if 2 * len(days) <= np.count_nonzero(~np.isnan(close)):
            continue
        # A factor far from its neighbours means that one of that day's two closes is bad.
        is_leap = np.r_[True, np.abs(log_returns(factor[days])) > np.log(ABSURD), True]
        if not len(days := days[~(is_leap[:-1] & is_leap[1:])]):
            continue
        next_known = days[np.searchsorted(days, every_day).clip(max=len(days) - 1)]
        rescale(panel, (stock, slice(None)), factor[next_known] / factor[days[-1]])
        is_adjusted[stock] = True
    return is_adjusted


def split(panel: Panel, stock: int, day: int, ratio: float, reason: str) -> Change:
    """Restate the days before a split in the new shares, in place."""
    earlier = panel.close[stock, :day]
    before = float(earlier[~np.isnan(earlier)][-1])
    rescale(panel, (stock, slice(day)), 1 / ratio)
    shares = Fraction(ratio).limit_denominator(1000)
    terms = f"{shares.numerator}-for-{shares.denominator}"
    reason = f"A {terms} split: {reason}. Earlier prices are restated."
    return Change(stock, day, "split", before, before / ratio, reason)


def use_actions(
    panel: Panel, actions: "pl.DataFrame", is_adjusted: Flags
) -> tuple[list[Change], list[str]]:
    """Apply the user's splits in place, unless the prices show that they are applied already."""
    position = {ticker: stock for stock, ticker in enumerate(panel.tickers)}
    changes, unknown, applied_already = [], set(), []
    for ticker, date, ratio in _checked(actions):
        if (stock := position.get(ticker)) is None:
            unknown.add(ticker)
            continue
        days = np.flatnonzero(~np.isnan(panel.close[stock]))
        at = int(np.searchsorted(panel.dates[days], date))
        if at in (0, len(days)) or ratio == 1:
            continue
        move = np.log(panel.close[stock, days[at]] / panel.close[stock, days[at - 1]])
        is_absent = abs(np.log(ratio)) > _VISIBLE and abs(move) < abs(move + np.log(ratio))
        if is_adjusted[stock] or is_absent:
            applied_already.append(f"{ticker} on {date}")
        else:
            changes.append(split(panel, stock, int(days[at]), ratio, "it is among the actions"))
    notes = []
    if unknown:
        notes.append(
            f"The actions name stocks that are not in the study: {listed(sorted(unknown))}."
        )
    if applied_already:
        notes.append(
            f"Skipped {counted(len(applied_already), 'action')} ({listed(applied_already)}): the "
            "prices are adjusted already, or show no such split on that date."
        )
    return changes, notes


def _checked(actions: "pl.DataFrame") -> Iterable[tuple[str, np.datetime64, float]]:
    """The distinct actions, in order of ticker and date."""
    columns = ["ticker", "date", "ratio"]
    if absent := [name for name in columns if name not in actions.columns]:
        raise InputError(f"The actions lack {listed(absent)}. Give the columns {listed(columns)}.")
    ratios: dict[tuple[str, np.datetime64], float] = {}
    for row, (ticker, date, ratio) in enumerate(actions.select(columns).iter_rows(), start=1):
        day: np.datetime64
        try:
            day, shares = np.datetime64(str(date)[:10], "D"), float(ratio)
        except (TypeError, ValueError):
            day, shares = np.datetime64("NaT", "D"), np.nan
        if ticker is None or np.isnat(day) or not 0 < shares < np.inf:
            raise InputError(
                f"Actions, row {row}: cannot use {ticker}, {date}, {ratio}. Give a ticker, a date "
                "and the new shares for each old one, such as AAPL, 2020-08-31, 4."
            )
        if (other := ratios.setdefault((str(ticker), day), shares)) != shares:
            raise InputError(
                f"Actions, row {row}: {ticker} has two ratios on {day}, {other:g} and {shares:g}. "
                "Keep one, or give their product if both happened."
            )
    return [(*key, ratio) for key, ratio in sorted(ratios.items())]

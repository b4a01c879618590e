"""Telling a split from a crash, by how much likelier one is than the other."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.prices._jumps import ABSURD, Change, Jumps
from finmine.prices._panel import Panel
from finmine.prices._transforms import log_returns

# New shares per old, and a rough guess at how often a stock has such a split in a year.
_YEARLY_RATES = {
    2: 0.03,
    3 / 2: 0.012,
    **dict.fromkeys([3, 4], 0.003),
    **dict.fromkeys([5, 10, 5 / 4, 4 / 3, 1 / 10], 0.001),
    **dict.fromkeys([1 / 2, 1 / 3, 1 / 4, 1 / 5, 1 / 20], 0.0004),
    **dict.fromkeys([5 / 2, 6, 7, 8, 15, 20, 25, 30, 40, 50, 100], 0.0002),
    **dict.fromkeys([1 / n for n in (6, 7, 8, 12, 15, 25, 30, 40, 50, 100)], 0.0002),
}
_RATIOS = np.array(list(_YEARLY_RATES), float)
_RATES = np.array(list(_YEARLY_RATES.values()))
_HABITS = np.array([0.1, 0.3, 1.0, 2.0])  # a market splits this many times as often as the guess

_LIKELY, _STRONG, _OVERWHELMING = 2, 20, 2000  # odds
_NEWS = 0.015  # added to a stock's ordinary move: news can strike the calmest
_EXACT = 4  # ordinary moves between a jump and its ratio, at most
_WITHOUT_VOLUME = 5  # a split is this many times less likely if the volume does not follow
_ROUND_TRIP = 5  # bars
_HALVING, _BEYOND_NEWS = 1.9, 2.9  # ratios, with room for rounding
_SURGE = 3  # times the volume that the new shares explain


def find_splits(jumps: Jumps, panel: Panel, is_raw: Flags) -> tuple[Floats, Flags]:
    """For each jump, the split's ratio or NaN, and whether volume bears it out.

    Only the stocks flagged `is_raw` may hold a split that nobody has told us of.
    """
    years = (panel.dates[-1] - panel.dates[0]) / np.timedelta64(365, "D")
    bars_a_year = min(len(panel.dates) / years, 252)
    ratio, odds = _nearest_ratio(jumps, bars_a_year)

    on_the_day, afterwards = jumps.volumes(panel.volume)
    is_news = on_the_day > _SURGE * np.maximum(ratio, 1)
    days = panel.dates.astype("datetime64[D]")
    is_real = is_news | (days[jumps.day] == days[jumps.previous])
    if bars_a_year > 100:  # the range of a week or a month spans its split
        traded = np.log(jumps.on_the_day(panel.high) / jumps.on_the_day(panel.low))
        is_real |= traded > 0.6 * np.abs(jumps.size)
    odds[is_real | _is_round_trip(jumps) | ~is_raw[jumps.stock]] = 0

    # Falls of a third or less are too common to speak for themselves.
    is_large = np.abs(np.log(ratio)) > np.log(_HALVING)
    has_volume = np.abs(np.log(afterwards / ratio)) < np.abs(np.log(ratio)) / 2
    odds[has_volume & (ratio < 1) & (on_the_day < 1)] *= _STRONG  # no real leap thins the volume
    is_split = is_large & (odds > np.where(has_volume, _STRONG / 2, _OVERWHELMING))

    odds *= _calm_afterwards(jumps, panel.close)
    odds[~has_volume & ~np.isnan(afterwards)] /= _WITHOUT_VOLUME
    stock_years = (~np.isnan(panel.close)).sum(axis=1)[is_raw].sum() * years / len(panel.dates)
    if _may_be_unadjusted(ratio[odds > _LIKELY]):
        is_split |= odds * _splitting_habit(odds, stock_years) > _LIKELY
    return np.where(is_split, ratio, np.nan), has_volume


def _may_be_unadjusted(likely_ratios: Floats) -> bool:
    """Stocks do halve and double on news, so one such ratio says nothing of its file."""
    largest = np.maximum(likely_ratios, 1 / likely_ratios).max(initial=1)
    return len(likely_ratios) >= (1 if largest > _BEYOND_NEWS else 2 if largest > _HALVING else 3)


def _nearest_ratio(jumps: Jumps, bars_a_year: float) -> tuple[Floats, Floats]:
    """The likeliest ratio, and its odds against a real move if the file is unadjusted."""
    own = jumps.size - jumps.market
    ordinary = jumps.ordinary * np.sqrt(jumps.day - jumps.previous)
    off = own[:, None] + np.log(_RATIOS)
    as_split = _RATES * _density(off, ordinary[:, None])
    as_split[np.abs(off) > _EXACT * ordinary[:, None]] = 0
    as_real = bars_a_year * _density(own, np.hypot(ordinary, _NEWS))
    return _RATIOS[as_split.argmax(axis=1)], as_split.max(axis=1) / as_real


def _is_round_trip(jumps: Jumps) -> Flags:
    """Both jumps of a pair that cancel within days, unless they are a change of unit and back."""
    size = np.abs(jumps.size)
    leaves = (np.roll(jumps.stock, -1) == jumps.stock) & (size < np.log(ABSURD))
    leaves &= np.abs(np.roll(jumps.day, -1) - jumps.day) <= _ROUND_TRIP
    leaves &= np.abs(jumps.size + np.roll(jumps.size, -1)) < size / 3
    return leaves | np.roll(leaves, 1)


def _calm_afterwards(jumps: Jumps, close: Floats) -> Floats:
    """How much the next bars favour a split: wild days follow most real news."""
    moves, ordinary = jumps.aftermath(close), jumps.ordinary[:, None]
    wild = np.nanprod(_density(moves, 2.5 * ordinary) / _density(moves, ordinary), axis=1)
    return (0.9 + 0.1 * wild) / (0.3 + 0.7 * wild)


def _density(move: Floats, scale: Floats) -> Floats:
    """Student's t with 4 degrees of freedom, the usual model of daily returns."""
    return 0.375 / scale * (1 + (move / scale) ** 2 / 4) ** -2.5


def _splitting_habit(odds: Floats, stock_years: float) -> float:
    """How often this file's stocks split, beside the guess; 0 unless it is plainly unadjusted.

    Splits are a Poisson process: each exact ratio speaks for an unadjusted file, and each year of
    a stock without one against it.
    """
    evidence = np.log1p(_HABITS[:, None] * odds).sum(axis=1) - _HABITS * _RATES.sum() * stock_years
    return float(_HABITS[evidence.argmax()]) if evidence.max() > np.log(_STRONG) else 0.0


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

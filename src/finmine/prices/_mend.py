"""Mending a panel in place: bad prices and splits."""

import numpy as np

from finmine._core.arrays import Flags
from finmine._core.parallel import spans
from finmine.prices._adjust import split
from finmine.prices._cleaned import Change
from finmine.prices._jumps import Jumps, find_jumps
from finmine.prices._panel import Panel
from finmine.prices._spikes import ABSURD, find_spikes
from finmine.prices._splits import find_splits

_HUGE = np.log(4 / 3)  # a fall of a quarter, or a rise of a third
_UNUSUAL = 4  # ordinary moves; a halving or a doubling is huge for any stock


def mend_jumps(panel: Panel, is_raw: Flags, repair: bool) -> list[Change]:
    """Blank bad prices and restate splits, if asked, and list the huge jumps that remain."""
    jumps = find_jumps(panel.close)
    changes = []
    if repair and len(jumps):
        if changes := _blank_spikes(panel, jumps):
            jumps = find_jumps(panel.close)  # a bad price may have hidden a split
        ratio, has_volume = find_splits(jumps, panel, is_raw)
        for at in np.flatnonzero(~np.isnan(ratio)):
            reason = "the price moved by that ratio" + ", and so did volume" * bool(has_volume[at])
            changes.append(
                split(panel, int(jumps.stock[at]), int(jumps.day[at]), ratio[at], reason)
            )
        jumps = jumps[np.isnan(ratio)]
    if repair:
        changes += _blank_absurd_bars(panel)
    return changes + _suspects(panel, jumps, repair)


def _blank_spikes(panel: Panel, jumps: Jumps) -> list[Change]:
    """Remove each bad close, and the open, high or low that went wrong with it."""
    stocks, days, errors = find_spikes(jumps, panel)
    bad = panel.close[stocks, days]
    for values in (panel.open, panel.high, panel.low, panel.close):
        if values is not None:
            share = values[stocks, days] / bad
            is_wrong = np.where(
                errors > 0, share > np.exp(-errors / 2), share < np.exp(-errors / 2)
            )
            values[stocks[is_wrong], days[is_wrong]] = np.nan
    reason = "A one-day bad price, {:.3g} times its neighbour: filled from the nearest prices."
    return [
        Change(int(stock), int(day), "spike", float(price), np.nan, reason.format(np.exp(error)))
        for stock, day, price, error in zip(stocks, days, bad, errors, strict=True)
    ]


def _blank_absurd_bars(panel: Panel) -> list[Change]:
    """Remove each open, high or low that is out of all proportion to its close."""
    changes = []
    for name in ("open", "high", "low"):
        if (values := getattr(panel, name)) is None:
            continue
        for block in spans(len(values), 64):
            share = values[block] / panel.close[block]
            is_absurd = (share > ABSURD) | ((share < 1 / ABSURD) & (share > 0))
            for cell in np.flatnonzero(is_absurd).tolist():
                stock, day = divmod(block.start * len(panel.dates) + cell, len(panel.dates))
                reason = f"The {name} is {share.flat[cell]:.3g} times the close: replaced."
                changes.append(
                    Change(stock, day, "spike", values[stock, day], np.nan, reason, name)
                )
                values[stock, day] = np.nan
    return changes


def _suspects(panel: Panel, jumps: Jumps, repair: bool) -> list[Change]:
    jumps = jumps[np.abs(jumps.size) > np.clip(_UNUSUAL * jumps.ordinary, _HUGE, np.log(1.9))]
    why = "no strong sign of a split or a bad price" if repair else "repairs are off"
    changes = []
    for stock, previous, day in np.transpose([jumps.stock, jumps.previous, jumps.day]).tolist():
        before, after = panel.close[stock, [previous, day]].tolist()
        reason = f"A move of {after / before - 1:+.0%}, left as it is: {why}."
        changes.append(Change(stock, day, "suspect", before, after, reason))
    return changes

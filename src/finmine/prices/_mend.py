"""Mending a panel in place: bad prices, splits and gaps."""

import numpy as np

from finmine._core.arrays import Flags
from finmine.prices._adjust import split
from finmine.prices._cleaned import Change
from finmine.prices._gaps import Gaps
from finmine.prices._jumps import Jumps, find_jumps
from finmine.prices._panel import Panel
from finmine.prices._spikes import find_spikes
from finmine.prices._splits import find_splits

_HUGE = np.log(4 / 3)  # a fall of a quarter, or a rise of a third
_UNUSUAL = 4  # ordinary moves; a halving or a doubling is huge for any stock


def mend_jumps(panel: Panel, is_raw: Flags, repair: bool) -> list[Change]:
    """Blank the bad prices and restate the splits, if asked, and list the huge jumps that remain."""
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
    return changes + _suspects(panel, jumps, repair)


def fill_gaps(panel: Panel, observed: Flags, is_core: Flags) -> None:
    """Fill every gap of the core stocks, and the short inner ones of the others."""
    gaps = Gaps.between(observed)
    gaps = gaps[is_core[gaps.stock] | gaps.is_short]
    gaps.fill(panel.close)
    close, filled = panel.close, gaps.cells()
    is_blank = np.isnan(close)

    for values in (panel.volume, panel.amount):
        if values is not None:
            holes = Gaps.between((values >= 0) & (values < np.inf))
            values[holes[holes.length == holes.n_days].stock] = np.nan
            holes.fill(values)
            values[is_blank] = np.nan

    # A missing open is the close, and a missing high or low the further of the two.
    for values, further in ((panel.open, None), (panel.high, np.fmax), (panel.low, np.fmin)):
        if values is not None:
            is_known = (values > 0) & (values < np.inf)
            has_field = is_known.any(axis=1)
            values[~has_field] = np.nan
            holes = Gaps.between(is_known | is_blank)
            cells = holes[has_field[holes.stock]].cells()
            values[cells] = close[cells]
            values[is_blank] = np.nan
            if further is not None:
                if panel.open is not None:
                    values[cells] = further(close[cells], panel.open[cells])
                widened = further(values[filled], close[filled])
                values[filled] = np.where(has_field[filled[0]], widened, np.nan)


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
    reason = (
        "A one-day bad price, {:.3g} times the next or last one: filled from the nearest prices."
    )
    return [
        Change(int(stock), int(day), "spike", float(price), np.nan, reason.format(np.exp(error)))
        for stock, day, price, error in zip(stocks, days, bad, errors, strict=True)
    ]


def _suspects(panel: Panel, jumps: Jumps, repair: bool) -> list[Change]:
    jumps = jumps[np.abs(jumps.size) > np.clip(_UNUSUAL * jumps.ordinary, _HUGE, np.log(1.9))]
    why = "no strong sign of a split or a bad price" if repair else "repairs are off"
    changes = []
    for stock, previous, day in np.transpose([jumps.stock, jumps.previous, jumps.day]).tolist():
        before, after = panel.close[stock, [previous, day]].tolist()
        reason = f"A move of {after / before - 1:+.0%}, left as it is: {why}."
        changes.append(Change(stock, day, "suspect", before, after, reason))
    return changes

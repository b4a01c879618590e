"""From prices as the files have them to prices that a study can use."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.prices._adjust import use_actions, use_adjusted
from finmine.prices._cleaned import Change, Cleaned
from finmine.prices._coverage import core_stocks
from finmine.prices._fill import fill_gaps
from finmine.prices._mend import mend_jumps
from finmine.prices._panel import Panel
from finmine.prices._usable import Selection, select_usable

if TYPE_CHECKING:
    import polars as pl

MAX_MISSING = 0.04


def clean(
    panel: Panel,
    *,
    max_missing: float = MAX_MISSING,
    min_days: int = 60,
    repair: bool = True,
    keep_days: bool = False,
    actions: "pl.DataFrame | None" = None,
) -> Cleaned:
    """Leave out the stocks that cannot be used, adjust for splits, and fill the gaps.

    A stock that lacks more than `max_missing` of the days, holidays apart, is kept but is not
    core. One with under `min_days` prices is left out; a short file asks only for half of its
    days. `actions` has the columns `ticker`, `date` and `ratio` (new shares for each old one).
    With `repair=False` no price is judged to be a split or bad: gaps are still filled, and the
    file's adjusted close and the actions still apply. `panel` is not changed, and nothing outside
    it is used, so cleaning `panel.select(days=slice(t))` knows the past alone. Dates that few
    stocks have are dropped, unless `keep_days` says that the calendar is already settled.

    >>> days = np.arange("2024-03-01", "2024-03-13", dtype="datetime64[D]")
    >>> close = np.array([[10, 11, 0, 12, 12.1, 1220, 12.3, 12.2, 12.4, 12.3, 12.5, 12.4]])
    >>> clean(Panel(["A"], days, close)).repairs["kind", "before", "after"].rows()
    [('gap', 0.0, 11.5), ('spike', 1220.0, 12.2)]
    """
    if not 0 <= max_missing <= 1:
        raise InputError(f"max_missing cannot be {max_missing}. Give a share, such as 0.04 for 4%.")
    source = _with_close(panel)
    usable = select_usable(source, min_days, keep_days=keep_days)
    notes = list(usable.notes)
    work = _copy(source, usable)
    is_core = core_stocks(usable.priced, work.dates, usable.own_calendar, max_missing)

    is_adjusted = np.zeros(len(work.tickers), bool)
    if source.adjusted is not None:
        is_adjusted = use_adjusted(work, _cut(source.adjusted, usable.stocks, usable.days))
    changes: list[Change] = []
    if actions is not None:
        changes, skipped = use_actions(work, actions, is_adjusted)
        notes += skipped
    is_raw = ~is_adjusted
    is_raw[[change.stock for change in changes]] = False
    changes += mend_jumps(work, is_raw, repair)

    observed = ~np.isnan(work.close)
    n_figures = fill_gaps(work, observed, is_core)
    suspect = np.zeros_like(observed)
    for change in changes:
        suspect[change.stock, change.day] |= change.kind == "suspect"
    notes += _summary(work, observed, is_core, is_adjusted, changes)
    if n_figures:
        figures = counted(n_figures, "missing figure")
        notes.append(f"Filled {figures} of open, high, low or volume on days that have a close.")
    return Cleaned(
        panel=work,
        observed=observed,
        is_core=is_core,
        suspect=suspect,
        notes=tuple(notes),
        source=source,
        stocks=usable.stocks,
        days=usable.days,
        _changes=changes,
        _left_out=usable.left_out,
    )


def _with_close(panel: Panel) -> Panel:
    """Where a stock has only an adjusted close, that is its close."""
    lacks = np.isnan(panel.close).all(axis=1, keepdims=True)
    if panel.adjusted is None or not lacks.any():
        return panel
    return replace(panel, close=np.where(lacks, panel.adjusted, panel.close))


def _copy(panel: Panel, usable: Selection) -> Panel:
    """The usable part in arrays of its own, with NaN for every close that is not a price."""
    fields: dict[str, Any] = {
        name: _cut(values, usable.stocks, usable.days)
        for name, values in panel.fields.items()
        if name != "adjusted"
    }
    fields["close"][~usable.priced] = np.nan
    tickers = [panel.tickers[stock] for stock in usable.stocks.tolist()]
    return replace(panel, tickers=tickers, dates=panel.dates[usable.days], adjusted=None, **fields)


def _cut(values: Floats, stocks: Ints, days: Ints) -> Floats:
    if days[-1] - days[0] + 1 == len(days):  # whole rows copy several times faster
        part = values[stocks, days[0] : days[-1] + 1]
    else:
        part = values[stocks].take(days, axis=1)
    return np.ascontiguousarray(part, dtype=np.float64)


def _summary(
    panel: Panel, observed: Flags, is_core: Flags, is_adjusted: Flags, changes: list[Change]
) -> list[str]:
    kinds = Counter(change.kind for change in changes)
    n_filled = np.count_nonzero(~np.isnan(panel.close)) - np.count_nonzero(observed)
    n_filled -= sum(change.kind == "spike" and change.field == "close" for change in changes)
    partial = [panel.tickers[stock] for stock in np.flatnonzero(~is_core)]
    sentences = [
        (int(is_adjusted.sum()), "stock", "Used the file's adjusted close for {}."),
        (kinds["split"], "split", "Restated the prices before {}."),
        (kinds["spike"], "one-day bad price", "Replaced {}."),
        (int(n_filled), "missing price", "Filled {} from the nearest prices."),
        (kinds["suspect"], "huge jump", "Left {} unchanged, listed as suspect."),
    ]
    notes = [sentence.format(counted(count, noun)) for count, noun, sentence in sentences if count]
    if partial:
        count = counted(len(partial), "stock")
        notes.append(f"Too many days are missing for {count} to shape groups: {listed(partial)}.")
    return notes

"""Runs of days with no value, and filling them, in one array or in every field of a panel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.prices._panel import Panel

SHORT_GAP = 10  # bars: the longest holiday of any large exchange, with its weekends


@dataclass(frozen=True, eq=False)
class Gaps:
    """Run `i` covers the days `start[i]` up to `stop[i]` of the row `stock[i]`."""

    stock: Ints
    start: Ints
    stop: Ints
    n_days: int

    @classmethod
    def between(cls, known: Flags) -> Self:
        """Every run of False in stocks × days, in order."""
        n_days = known.shape[1]
        rows = np.flatnonzero(~known.all(axis=1))
        edges = np.flatnonzero(np.diff(known[rows], prepend=np.True_, append=np.True_))
        row, day = np.divmod(edges, n_days + 1)
        return cls(rows[row[::2]], day[::2], day[1::2], n_days)

    def __getitem__(self, keep: Flags) -> Self:
        return type(self)(self.stock[keep], self.start[keep], self.stop[keep], self.n_days)

    @property
    def length(self) -> Ints:
        return self.stop - self.start

    @property
    def is_inner(self) -> Flags:
        """Whether a run has a value on both sides."""
        return (self.start > 0) & (self.stop < self.n_days)

    @property
    def is_short(self) -> Flags:
        """Whether a run is an inner one that a holiday could explain."""
        return self.is_inner & (self.length <= SHORT_GAP)

    def cells(self) -> tuple[Ints, Ints]:
        """The stock and the day of every cell in the runs."""
        length = self.length
        days = np.arange(length.sum()) + np.repeat(self.stop - length.cumsum(), length)
        return np.repeat(self.stock, length), days

    def fill(self, values: Floats) -> None:
        """Draw a straight line across each run, in place; at either end, a level one."""
        runs = self[self.length < self.n_days]
        left = np.where(runs.start > 0, runs.start - 1, runs.stop)
        right = np.where(runs.stop < self.n_days, runs.stop, left)
        first = values[runs.stock, left]
        slope = (values[runs.stock, right] - first) / np.maximum(right - left, 1)
        stock, day = runs.cells()
        run = np.repeat(np.arange(len(left)), runs.length)
        values[stock, day] = first[run] + slope[run] * (day - left[run])


def first_and_last(known: Flags) -> tuple[Ints, Ints]:
    """The first and the last True day of each row."""
    return known.argmax(axis=1), known.shape[1] - 1 - known[:, ::-1].argmax(axis=1)


def listed_days(known: Flags) -> Flags:
    """Flag the days from each row's first True to its last."""
    first, last = first_and_last(known)
    days = np.arange(known.shape[1])
    return (first[:, None] <= days) & (days <= last[:, None]) & known.any(axis=1, keepdims=True)


def fill_gaps(panel: Panel, observed: Flags, is_core: Flags) -> int:
    """Fill every gap of the core stocks and the short inner ones of the others, in place.

    Returns how many other figures were missing on days that have a real close.
    """
    close, gaps = panel.close, Gaps.between(observed)
    gaps = gaps[is_core[gaps.stock] | gaps.is_short]
    gaps.fill(close)
    filled, is_blank = gaps.cells(), np.isnan(close)
    n_figures = 0

    for values in (panel.volume, panel.amount):
        if values is not None:
            is_known = (values >= 0) & (values < np.inf)
            is_known[filled] &= values[filled] > 0  # a row of zeros is a row with no figures
            n_figures += observed[_holes(values, is_known, is_blank)].sum()
            Gaps.between(is_known).fill(values)
            values[is_blank] = np.nan

    # A missing open is the close, and a missing high or low the further of the two.
    for values, further in ((panel.open, None), (panel.high, np.fmax), (panel.low, np.fmin)):
        if values is not None:
            holes = _holes(values, (values > 0) & (values < np.inf), is_blank)
            n_figures += observed[holes].sum()
            values[holes] = close[holes]
            values[is_blank] = np.nan
            if further is not None:
                bound = further(values[filled], close[filled])
                values[filled] = np.where(np.isnan(values[filled]), np.nan, bound)
                if panel.open is not None:
                    values[holes] = further(close[holes], panel.open[holes])
    return int(n_figures)


def _holes(values: Floats, is_known: Flags, is_blank: Flags) -> tuple[Ints, Ints]:
    """The cells to fill. A stock with no figure at all lacks the field, and is set to NaN."""
    lacks_field = np.asarray(~is_known.any(axis=1))
    values[lacks_field] = np.nan
    return Gaps.between(is_known | is_blank | lacks_field[:, None]).cells()

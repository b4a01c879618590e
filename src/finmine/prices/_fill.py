"""Filling the holes in every field of a panel, so that each bar is whole."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.prices._gaps import Gaps
from finmine.prices._panel import Panel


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

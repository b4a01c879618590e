"""Rows that are one loan several times over. A model tested on one must not have seen another."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints

_FEW_COPIES = 0.02
_SAMPLE = 2000
_CHANCE_TWINS = 0.01


def shared_ids(ranks: Floats) -> Ints:
    """A number from 0 for each id, given as its rank from 1. Each missing id is one of its own.

    >>> shared_ids(np.array([2, np.nan, 1, 2, np.nan])).tolist()
    [1, 2, 0, 1, 3]
    """
    missing = np.isnan(ranks)
    return np.where(missing, np.nanmax(ranks, initial=0) + missing.cumsum(), ranks).astype(int) - 1


def copied_rows(values: Floats, is_bad: Flags) -> Ints:
    """A number from 0 for each row of a sorted table (columns × rows), which copies share.

    Oversampling makes such copies. In a table of a few coarse columns, different loans are alike by
    chance, as new ones will be, and each row keeps a number of its own.
    """
    is_copy = np.arange(len(is_bad)) > 0
    for column in values:
        above, below = column[:-1], column[1:]
        is_copy[1:] &= (above == below) | (np.isnan(above) & np.isnan(below))
    are_few = all(is_copy[rows].sum() <= _FEW_COPIES * rows.sum() for rows in (is_bad, ~is_bad))
    if are_few or _chance_twins(values) > _CHANCE_TWINS:
        return np.arange(len(is_bad))
    return np.cumsum(~is_copy) - 1


def _chance_twins(values: Floats) -> float:
    """How many other rows would equal a row if the columns were independent."""
    rows = values.shape[1]
    sample = values[:, :: max(1, rows // _SAMPLE)]
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in sample)
    return rows * float(np.prod([(share**2).sum() for share in shares]))

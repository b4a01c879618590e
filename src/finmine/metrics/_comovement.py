"""Whether the members of a group move together, beside what chance would give."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.parallel import spans

_BLOCK = 256


@dataclass(frozen=True)
class GroupCorrelation:
    """Mean correlations of returns. Each is NaN when it has no pair to average.

    `within` is over the `pairs` pairs of stocks that share a group. `random` is its expectation
    when the same stocks are dealt at random into groups of the same sizes: every pair is then as
    likely as any other to share a group, so it is the mean over all pairs.
    """

    within: float
    random: float
    pairs: int


def within_group_correlation(
    returns: ArrayLike, labels: ArrayLike, *, min_days: int = 3
) -> GroupCorrelation:
    """The mean Pearson correlation of stocks in the same group, and of random groups.

    `returns` is stocks × days, with NaN in the gaps. A pair is judged on the days that both
    have, and skipped if those are under `min_days` or one of them stands still. Labels are
    numbers or text, and stocks labelled -1 are left out.

    >>> returns = [[1, 2, 3], [2, 4, 6], [3, 2, 1], [6, 4, 2]]
    >>> found = within_group_correlation(returns, [0, 0, 1, 1])
    >>> round(found.within, 2), round(found.random, 2)
    (1.0, -0.33)
    """
    values, names = np.asarray(returns, dtype=np.float64), np.asarray(labels)
    if values.ndim != 2 or names.shape != values.shape[:1]:
        raise InputError("Give returns as stocks × days, and one label for each stock.")
    values, groups = values[names != -1], np.unique(names[names != -1], return_inverse=True)[1]
    within, overall, pairs, all_pairs = 0.0, 0.0, 0, 0
    for rows in spans(len(values), _BLOCK):
        correlations = _on_shared_days(values[rows], values[rows.start :], min_days)
        judged = np.triu(np.isfinite(correlations), 1)
        together = judged & (groups[rows, None] == groups[rows.start :])
        within, pairs = within + correlations[together].sum(), pairs + int(together.sum())
        overall, all_pairs = overall + correlations[judged].sum(), all_pairs + int(judged.sum())
    return GroupCorrelation(
        within=float(within / pairs) if pairs else np.nan,
        random=float(overall / all_pairs) if all_pairs else np.nan,
        pairs=pairs,
    )


def _on_shared_days(first: Floats, second: Floats, min_days: int) -> Floats:
    """Correlate each row of `first` with each of `second`, or give NaN where that cannot be."""
    has_x, has_y = np.isfinite(first).astype(np.float64), np.isfinite(second).astype(np.float64)
    x, y = np.where(has_x, first, 0.0), np.where(has_y, second, 0.0)
    days, sum_x, sum_y = has_x @ has_y.T, x @ has_y.T, has_x @ y.T
    square_x, square_y = days * (x**2 @ has_y.T), days * (has_x @ (y**2).T)
    spread_x, spread_y = square_x - sum_x**2, square_y - sum_y**2
    moves = (spread_x > 1e-12 * square_x) & (spread_y > 1e-12 * square_y) & (days >= min_days)
    return (days * (x @ y.T) - sum_x * sum_y) / np.sqrt(
        np.where(moves, spread_x * spread_y, np.nan)
    )

"""How far each series is likely to move next: the scale of its intervals."""

import numpy as np

from finmine._core.arrays import Floats
from finmine.forecast._past import Past

_MEMORIES = np.array([[0.8], [0.97]])  # a day's weight beside the next's: quick, and slow
_OUTLYING = 6  # mean moves, at which a single day's move is cut off
_CROWD = 20  # series that are enough to show how nervous the whole market is
_OWN_SHARE, _CROWD_SHARE = 0.65, 0.15


def volatility(past: Past) -> Floats:
    """The expected size of each series' next move, in logs if it is positive.

    It blends the mean absolute move with a recent one. How recent days compare with all is read
    from the moves, from the days' ranges if there are any, and from the typical series.
    """
    logs = past.logs
    moves = np.abs(np.diff(logs))
    if (is_sparse := np.isnan(moves).all(axis=1)).any():
        moves[is_sparse] = _across_gaps(logs[is_sparse])
    usual, lately = _usual_and_lately(moves)
    if past.ranges is not None:
        usual_range, by_range = _usual_and_lately(past.ranges)
        lately = np.where(usual_range > usual / 2, (lately + 2 * by_range) / 3, lately)
    crowd = np.median(lately) if len(lately) >= _CROWD else 1.0
    return usual * (1 + _OWN_SHARE * (lately - 1) + _CROWD_SHARE * (crowd - 1))


def _usual_and_lately(sizes: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and how many times that its recent values are."""
    known = ~np.isnan(sizes)
    sizes, count = np.where(known, sizes, 0), np.maximum(known.sum(axis=1), 1)
    moving = np.maximum(np.count_nonzero(sizes, axis=1), 1)
    for _ in range(2):  # a huge move raises the mean that it is first held against
        np.minimum(sizes, (_OUTLYING * sizes.sum(axis=1) / moving)[:, None], out=sizes)
    usual, weights = sizes.sum(axis=1) / count, _MEMORIES ** np.arange(sizes.shape[1])[::-1]
    recent, expected = weights @ sizes.T, usual * (weights @ known.T)
    ratios = np.divide(recent, expected, np.ones_like(recent), where=expected > 0)
    return usual, ratios.mean(axis=0)


def _across_gaps(logs: Floats) -> Floats:
    """A day's share of each move, for series that never have values on two days running."""
    moves = np.full((len(logs), logs.shape[1] - 1), np.nan)
    for row, values in zip(moves, logs, strict=True):
        days = np.flatnonzero(~np.isnan(values))
        row[days[1:] - 1] = np.abs(np.diff(values[days])) / np.sqrt(np.diff(days))
    return moves

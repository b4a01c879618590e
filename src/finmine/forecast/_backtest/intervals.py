"""Prediction intervals: each series' volatility, times a pooled quantile of the scaled errors."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats
from finmine.forecast._backtest.data import TrainingWindow

_MEMORIES = np.array([[0.8], [0.97]])  # a day's weight beside the next's: quick, and slow
_OUTLYING = 6  # mean moves, at which a single day's move is cut off
_CROWD = 20  # series that are enough to show how nervous the whole market is
_OWN_SHARE, _CROWD_SHARE = 0.65, 0.15

# Errors are counted in bins of equal width in logs, so memory does not grow with their number.
_EDGES = np.geomspace(1e-3, 1e4, 401)
_WIDTH = np.log(_EDGES[1] / _EDGES[0])
_FORGETTING, _MANY_SERIES = (
    0.02,
    100,
)  # the share forgotten at each origin that brings so many series
_SIZE_PRIOR, _SHAPE_PRIOR = 5, 25  # how many errors each guess is worth
_MEDIAN = 0.7407  # of the absolute value of Student's t with 4 degrees of freedom; its mean is 1


def volatility(past: TrainingWindow) -> Floats:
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


class ErrorQuantiles:
    """For each model and step, how many volatilities the errors stay within.

    While the errors are few, as they are for one stock, two guesses make up for them: that they
    are of a random walk's size, and that they have the fat tails of daily returns. Old origins
    fade as fast as the number of series can afford.
    """

    def __init__(self, n_models: int, horizon: int) -> None:
        self._walk = _fat_tailed(np.sqrt(np.arange(1, horizon + 1)))
        self._counts = np.zeros((n_models, *self._walk.shape))

    def add(self, errors: Floats) -> None:
        """Count the known ones of models × series × steps."""
        models, steps, bins = self._counts.shape
        places = np.log(np.abs(errors).clip(_EDGES[0], _EDGES[-2]) / _EDGES[0]) / _WIDTH
        places += bins * np.arange(models * steps).reshape(models, 1, steps)
        known = places[~np.isnan(places)].astype(np.int64)
        self._counts *= 1 - _FORGETTING * min(errors.shape[1] / _MANY_SERIES, 1)
        self._counts += np.bincount(known, minlength=self._counts.size).reshape(models, steps, bins)

    def inherit(self, shares: Floats) -> None:
        """Replace shares of the last model's errors by those of each of the first models.

        As a combination's weight moves to a member, its errors become more like that member's.
        """
        members = np.tensordot(shares, self._counts[: len(shares)], 1)
        self._counts[-1] = (1 - shares.sum()) * self._counts[-1] + members

    def at(self, levels: Sequence[float]) -> Floats:
        """Levels × models × steps, for levels in percent."""
        median = _quantiles(self._counts + _SIZE_PRIOR * self._walk, [50])[0]
        return _quantiles(self._counts + _SHAPE_PRIOR * _fat_tailed(median / _MEDIAN), levels)


def _fat_tailed(mean: Floats) -> Floats:
    """The share in each bin of Student's t with 4 degrees of freedom, at each mean size."""
    edges = _EDGES / mean[..., None]
    sine = edges / np.sqrt(4 + edges**2)
    return np.diff(sine * (3 - sine**2) / 2).clip(0)


def _quantiles(counts: Floats, levels: Sequence[float]) -> Floats:
    running = counts.cumsum(axis=-1)
    wanted = np.reshape(levels, (-1, 1, 1, 1)) / 100 * running[..., -1:]
    bins = np.clip((wanted - running + counts) / np.maximum(counts, 1e-100), 0, 1).sum(axis=-1)
    return _EDGES[0] * np.exp(_WIDTH * bins)

"""Quantiles of scaled errors, pooled over series and over the origins so far."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats

# Errors are counted in bins of equal width in logs, so memory does not grow with their number.
_EDGES = np.geomspace(1e-3, 1e4, 401)
_WIDTH = np.log(_EDGES[1] / _EDGES[0])
_FORGETTING, _CROWD = 0.02, 100  # the share forgotten at each origin that brings so many series
_SIZE_PRIOR, _SHAPE_PRIOR = 5, 25  # how many errors each guess is worth
_MEDIAN = 0.7407  # of the absolute value of Student's t with 4 degrees of freedom; its mean is 1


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
        self._counts *= 1 - _FORGETTING * min(errors.shape[1] / _CROWD, 1)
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

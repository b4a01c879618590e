"""Quantiles of scaled errors, pooled over series and over the origins so far."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats

# Errors are counted in bins of equal width in logs, so memory does not grow with their number.
_EDGES = np.geomspace(1e-3, 1e4, 641)
_WIDTH = np.log(_EDGES[1] / _EDGES[0])
_PRIOR_ERRORS = 20
_FORGETTING, _CROWD = 0.02, 100  # the share forgotten at each origin that brings so many series


class ErrorQuantiles:
    """For each model and step, how many volatilities the errors stay within.

    Until the errors are many, a random walk's fat-tailed ones stand in for a few of them. Old
    origins fade as fast as the number of series can afford.
    """

    def __init__(self, n_models: int, horizon: int) -> None:
        edges = _EDGES / np.sqrt(np.arange(1, horizon + 1))[:, None]
        # Student's t with 4 degrees of freedom, whose mean absolute value is 1.
        sine = edges / np.sqrt(4 + edges**2)
        self._prior = np.diff(sine * (3 - sine**2) / 2)
        self._counts = np.zeros((n_models, *self._prior.shape))

    def add(self, errors: Floats) -> None:
        """Count the known ones of models × series × steps."""
        models, steps, bins = self._counts.shape
        places = np.log(np.abs(errors).clip(_EDGES[0], _EDGES[-2]) / _EDGES[0]) / _WIDTH
        places += bins * np.arange(models * steps).reshape(models, 1, steps)
        known = places[~np.isnan(places)].astype(np.int64)
        self._counts *= 1 - _FORGETTING * min(errors.shape[1] / _CROWD, 1)
        self._counts += np.bincount(known, minlength=self._counts.size).reshape(models, steps, bins)

    def at(self, levels: Sequence[float]) -> Floats:
        """Levels × models × steps, for levels in percent."""
        seen = self._counts.sum(axis=-1, keepdims=True)
        counts = self._counts + _PRIOR_ERRORS**2 / (_PRIOR_ERRORS + seen) * self._prior
        running = counts.cumsum(axis=-1)
        wanted = np.reshape(levels, (-1, 1, 1, 1)) / 100 * running[..., -1:]
        bins = np.clip((wanted - running + counts) / np.maximum(counts, 1e-300), 0, 1).sum(axis=-1)
        return _EDGES[0] * np.exp(_WIDTH * bins)

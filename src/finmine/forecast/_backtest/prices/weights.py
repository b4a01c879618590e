"""Weights for prices, learned from earlier origins and shrunk toward the last value."""

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.kernel import kernel
from finmine.metrics import standard_error

_FEWEST_ORIGINS = 6  # that share no days
_CONFIDENCE = 0.99
_OUTLYING = 3.0  # scaled moves, beyond which a forecast counts for less


class LearnedWeights:
    """Least squares on the models' departures from the last value, pooled over series and steps.

    Weights are not negative, and the last value takes what they leave of 1. The evidence for a
    model is how its departures go with the real moves. Stocks move together, so its standard error
    comes from the differences between origins. Evidence that chance could explain is void, and the
    rest shrinks by its doubt.
    """

    def __init__(self, n_models: int, overlap: int) -> None:
        self._gram, self._overlap = np.zeros((n_models, n_models)), overlap
        self._evidence: list[Floats] = []
        self._sizes: list[Floats] = []

    def add(self, departures: Floats, moves: Floats) -> None:
        """Learn from one origin: models × series × steps and series × steps, both scaled."""
        walk = np.sqrt(np.arange(1, moves.shape[1] + 1))
        known = ~np.isnan(moves + departures.sum(axis=0))
        if not known.any():
            return
        departures, moves = (departures / walk)[:, known], (moves / walk)[known]
        size = np.abs(np.vstack([departures, moves])).max(axis=0)
        trust = _OUTLYING / np.maximum(size, _OUTLYING)
        departures, moves = departures * trust, moves * trust
        gram = departures @ departures.T / len(moves)
        self._gram += gram
        self._sizes.append(gram.diagonal())
        self._evidence.append(departures @ moves / len(moves))

    def weights(self) -> Floats:
        """The last value's weight, and then each model's."""
        from scipy.special import stdtrit

        weights = np.append(1.0, np.zeros(len(self._gram)))
        if (apart := len(self._evidence) / (self._overlap + 1)) < _FEWEST_ORIGINS:
            return weights
        history, sizes = np.array(self._evidence), np.array(self._sizes)
        limit = stdtrit(apart - 1, _CONFIDENCE)
        is_clear = history.mean(axis=0) > limit * standard_error(history, self._overlap)
        if is_clear.any():
            history, sizes, kept = (
                history[:, is_clear],
                sizes[:, is_clear],
                np.append(True, is_clear),
            )
            mean = history.mean(axis=0)
            # Evidence that varies only as the departures' size does is no cause for doubt.
            doubt = limit * standard_error(
                history - mean / sizes.mean(axis=0) * sizes, self._overlap
            )
            gram = np.pad(self._gram / len(history), (1, 0))[np.ix_(kept, kept)]
            weights[kept] = _on_simplex(gram, np.append(0, mean - doubt**2 / mean), weights[kept])
        return weights


@kernel
def _on_simplex(gram: Floats, evidence: Floats, weights: Floats) -> Floats:
    """Minimise w·gram·w / 2 − evidence·w, by moving weight within one pair at a time."""
    k = len(weights)
    for _ in range(200):
        for i in range(k):
            for j in range(i):
                slope = evidence[i] - evidence[j]
                for other in range(k):
                    slope -= (gram[i, other] - gram[j, other]) * weights[other]
                step = slope / (gram[i, i] + gram[j, j] - 2 * gram[i, j] + 1e-12)
                step = min(max(step, -weights[i]), weights[j])
                weights[i] += step
                weights[j] -= step
    return weights

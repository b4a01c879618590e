"""Logistic regression on rows that are known only by their bins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats
from finmine._core.kernel import kernel
from finmine.binning import Bins, Outcomes


@dataclass(frozen=True, eq=False)
class Slope:
    """Minus the log likelihood at some effects, with its gradient and Hessian."""

    loss: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Each row's bins, as places in one vector of effects on the log odds of bad.

    Place 0 is the intercept, and `spans` gives the places of each variable's bins.
    """

    places: NDArray[np.uint16]
    spans: list[slice]
    is_bad: Flags
    weight: Floats

    @classmethod
    def of(cls, variables: Sequence[tuple[Bins, Floats]], outcomes: Outcomes) -> Self:
        """From each variable's bins and encoded values."""
        rows = len(outcomes.is_bad)
        starts = np.cumsum([1, *(len(bins) for bins, _ in variables)]).tolist()
        spans = [slice(start, end) for start, end in pairwise(starts)]
        places = np.zeros((len(variables) + 1, rows), np.uint16)
        for (bins, values), span, out in zip(variables, spans, places[1:], strict=True):
            out[:] = bins.look_up(values, np.arange(span.start, span.stop, dtype=np.float64))
        weight = np.ones(rows) if outcomes.weight is None else outcomes.weight
        return cls(np.ascontiguousarray(places.T), spans, outcomes.is_bad, weight)

    @property
    def size(self) -> int:
        """The length of a vector of effects."""
        return self.spans[-1].stop if self.spans else 1

    def slope(self, effects: Floats) -> Slope:
        """One pass over the rows."""
        gradient, half = np.zeros(self.size), np.zeros((self.size, self.size))
        loss = _accumulate(self.places, self.is_bad, self.weight, effects, gradient, half)
        return Slope(loss, gradient, half + np.triu(half, 1).T)

    def intercept(self, effects: Floats) -> float:
        """The intercept at which the other effects predict as many bads as there are."""
        others = sum((effects[column] for column in self.places.T[1:]), np.zeros(len(self.is_bad)))
        goods, bads = np.bincount(self.is_bad, self.weight)
        odds, intercept = np.exp(-others), math.log(bads / goods)
        for _ in range(50):
            bad = 1 / (1 + odds * math.exp(-intercept))
            expected = self.weight * bad
            step = (bads - expected.sum()) / (expected * (1 - bad)).sum()
            intercept += min(max(step, -1.0), 1.0)
            if abs(step) < 1e-4:
                break
        return float(intercept)


@kernel
def _accumulate(
    places: NDArray[np.uint16],
    is_bad: Flags,
    weight: Floats,
    effects: Floats,
    gradient: Floats,
    half: Floats,
) -> float:
    """Add every row to the gradient and to the Hessian's upper half, and give the loss."""
    loss = 0.0
    for row in range(len(places)):
        bins, log_odds = places[row], 0.0
        for place in bins:
            log_odds += effects[place]
        lesser = math.exp(-abs(log_odds))
        bad = (1.0 if log_odds > 0 else lesser) / (1.0 + lesser)
        loss += weight[row] * (math.log(1.0 + lesser) + max(log_odds, 0.0) - is_bad[row] * log_odds)
        error, curvature = weight[row] * (bad - is_bad[row]), weight[row] * bad * (1.0 - bad)
        for first in range(len(bins)):
            gradient[bins[first]] += error
            crossings = half[bins[first]]
            for second in range(np.uint64(first), np.uint64(len(bins))):
                crossings[bins[second]] += curvature
    return loss

"""A series' shape: what is left when its level and its scale are taken out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.stored import State
from finmine.cluster._labels import Rows, as_rows, each
from finmine.prices import z_normalize


@dataclass(frozen=True)
class Shapes:
    """z-normalises each series, and each of its variables, on the days that it has."""

    @classmethod
    def fit(cls, series: Rows) -> Self:
        """There is nothing to learn."""
        return cls()

    def transform(self, series: Rows) -> Rows:
        """The same series with mean 0 and deviation 1. NaN stays."""
        rows = as_rows(series)
        return z_normalize(rows) if rows.ndim == 2 else each(_normalized, rows)

    def to_state(self) -> State:
        """What a model file keeps."""
        return {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The transform that `to_state` described."""
        return cls()


def _normalized(series: Floats) -> Floats:
    return z_normalize(np.atleast_2d(series.T)).T.reshape(series.shape)

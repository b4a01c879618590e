"""Series from a file, made ready to compare."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.words import counted
from finmine.io import SeriesSet


@dataclass(frozen=True, eq=False)
class Filled:
    """The `usable` series, those that have values, with their gaps filled.

    >>> filled = Filled.of(SeriesSet(np.array([[1, np.nan, 3], [np.nan] * 3]), None))
    >>> filled.X[0].tolist(), filled.usable.tolist()
    ([1.0, 2.0, 3.0], [True, False])
    """

    X: Floats | list[Floats]
    usable: Flags
    notes: tuple[str, ...]

    @classmethod
    def of(cls, series: SeriesSet) -> Self:
        if isinstance(series.X, np.ndarray) and np.isfinite(series.X).all():
            return cls(series.X, np.ones(len(series.X), dtype=bool), series.notes)
        usable = np.array([np.isfinite(values).any(axis=0).all() for values in series.X])
        kept = [series.X[row] for row in np.flatnonzero(usable)]
        gaps = sum(int((~np.isfinite(values)).sum()) for values in kept)
        note = f"Filled {counted(gaps, 'missing value')} from the steps on each side."
        return cls([_bridged(values) for values in kept], usable, (*series.notes, *[note][:gaps]))


def _bridged(values: Floats) -> Floats:
    filled, steps = values.copy(), np.arange(len(values))
    for variable in filled.reshape(len(values), -1).T:
        known = np.isfinite(variable)
        variable[:] = np.interp(steps, steps[known], variable[known])
    return filled

"""Any collection of series as one array of series × time × variables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine._core.words import counted
from finmine._series import PackedSeries, canonical_order, pack, require_squarable
from finmine.rules import require_few_classes

_MOST_STEPS = 10_000_000


@dataclass(frozen=True)
class SeriesShape:
    """The steps and variables of a model's series. If it `stretches`, any length will do.

    >>> SeriesShape.of([[0, 2], [0, 1, 4], [5, 5, 5]]).conform([[0, 4]])[..., 0].tolist()
    [[0.0, 2.0, 4.0]]
    """

    length: int
    variables: int
    stretches: bool

    @classmethod
    def of(cls, X: Any) -> Self:
        """Series that differ in length are stretched to the median length."""
        series = pack(X, "X")
        lengths = np.sort(series.lengths)
        return cls(int(lengths[len(lengths) // 2]), series.variables, series.is_ragged)

    def conform(self, X: Any) -> Floats:
        """The series as series × time × variables, in this shape."""
        series = pack(X, "X")
        if series.variables != self.variables:
            raise InputError(
                f"The series have {counted(series.variables, 'variable')}, and the model is "
                f"about {self.variables}. Give the variables that it was learnt from."
            )
        others = series.lengths[series.lengths != self.length]
        if not len(others):
            return series.values.reshape(-1, self.length, self.variables)
        if not self.stretches:
            raise InputError(
                f"A series has {counted(others[0], 'step')}, and the model is about series of "
                f"{self.length:,}. Give series of that length."
            )
        return self._stretched(series)

    def _stretched(self, series: PackedSeries) -> Floats:
        places = np.linspace(0, series.lengths - 1, self.length, axis=1)
        before, after = (
            series.values[series.starts[:-1, None] + side(places).astype(np.int64)]
            for side in (np.floor, np.ceil)
        )
        return before + (places % 1)[..., None] * (after - before)

    def to_state(self) -> State:
        return {"length": self.length, "variables": self.variables, "stretches": self.stretches}

    @classmethod
    def from_state(cls, state: State) -> Self:
        shape = cls(int(state["length"]), int(state["variables"]), bool(state["stretches"]))
        if not 0 < shape.length <= _MOST_STEPS or shape.variables < 1:
            raise ValueError("the series have an impossible shape")
        return shape


def training_set(
    X: Any, labels: NDArray[Any], shape: SeriesShape
) -> tuple[Floats, Ints, NDArray[Any], Ints]:
    """The series in canonical order, each one's place in the classes, those, and its row in X."""
    series = shape.conform(X)
    require_squarable(series, "X")
    classes, y = np.unique(labels, return_inverse=True)
    if len(y) != len(series):
        raise InputError(f"There are {len(series):,} series, and {len(y):,} labels.")
    require_few_classes(len(classes))
    order = canonical_order(series, classes=y)
    return series[order], y[order], classes, order

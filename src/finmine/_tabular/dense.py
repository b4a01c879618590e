"""A mixed table as a complete, scaled matrix, for learners that use distances or gradients."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import require_choice
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Columns, EncodedTable

Scaling: TypeAlias = Literal["standard", "range", "rank", "none"]
_KNOTS = 33


@dataclass(frozen=True)
class _Scaled:
    """A number less `centre`, over `spread`. With `knots`, it is first turned into its rank."""

    fill: float
    centre: float
    spread: float
    marks_missing: bool
    knots: Floats
    ranks: Floats

    @classmethod
    def learn(cls, values: Floats, scaling: Scaling) -> Self:
        known = np.sort(values[~np.isnan(values)])  # sorted, so that sums ignore the row order
        knots = ranks = np.empty(0)
        if not len(known) or (known[0] == known[-1] and scaling != "none"):
            return cls(0.0, 0.0, np.inf, 0 < len(known) < len(values), knots, ranks)
        fill = float(known[len(known) // 2])
        if scaling == "rank":
            # The steps crowd towards both ends, where a few rare values often carry the signal.
            steps = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
            knots = np.unique(known[np.round(steps * (len(known) - 1)).astype(np.int64)])
            below = known.searchsorted(knots, "left") + known.searchsorted(knots, "right")
            share = np.clip(below / (2 * len(known)), 0.002, 0.998)
            ranks = share**0.14 - (1 - share) ** 0.14  # Tukey's lambda: close to a normal score
            known = _ranked(known, knots, ranks)
        centre, spread = 0.0, 1.0
        if scaling == "range":
            centre, spread = known[0], known[-1] - known[0]
        elif scaling != "none":
            centre, spread = known.mean(), known.std() or 1.0
        return cls(fill, float(centre), float(spread), len(known) < len(values), knots, ranks)

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def write(self, values: Floats, out: NDArray[Any]) -> None:
        if (missing := np.isnan(values)).any():
            values = np.where(missing, self.fill, values)
        if len(self.knots):
            values = _ranked(values, self.knots, self.ranks)
        out[:, 0] = (values - self.centre) / self.spread
        if self.marks_missing:
            out[:, 1] = missing

    def to_state(self) -> State:
        numbers = np.array([self.fill, self.centre, self.spread, self.marks_missing])
        return {"numbers": numbers, "knots": self.knots, "ranks": self.ranks}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fill, centre, spread, marks = stored_array(state, "numbers", np.float64, 4).tolist()
        knots = stored_array(state, "knots", np.float64, None)
        ranks = stored_array(state, "ranks", np.float64, len(knots))
        return cls(fill, centre, spread, bool(marks), knots, ranks)


def _ranked(values: Floats, knots: Floats, ranks: Floats) -> Floats:
    """Interpolate between the knots. A flag has only two, and so needs no search."""
    if len(knots) != 2:
        return np.interp(values, knots, ranks)
    return ranks[0] + (values.clip(*knots) - knots[0]) / (knots[1] - knots[0]) * np.ptp(ranks)


@dataclass(frozen=True)
class _OneHot:
    """A flag for each of the `codes`, where -2 is missing. Any other category has none set."""

    codes: Ints

    @classmethod
    def learn(cls, values: Floats, most: int) -> Self:
        counts = np.bincount(np.nan_to_num(values, nan=-2).astype(np.int64) + 2)
        commonest = np.argsort(-counts, kind="stable")[:most]
        return cls(np.sort(commonest[counts[commonest] > 0]) - 2)

    @property
    def width(self) -> int:
        return len(self.codes)

    def write(self, values: Floats, out: NDArray[Any]) -> None:
        out[:] = np.nan_to_num(values, nan=-2)[:, None] == self.codes

    def to_state(self) -> State:
        return {"codes": self.codes}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(stored_array(state, "codes", np.int64, None))


@dataclass(frozen=True)
class DenseEncoder:
    """How an encoded table becomes rows × features, with nothing missing.

    A missing number takes the median, and sets a flag if the training table had such gaps.
    Only the `max_categories` commonest categories of a column get a flag, so the width is bounded.

    >>> table = {"age": [20, 60, None], "job": ["a", "b", "a"]}
    >>> encoded = Columns.learn(table).encode(table)
    >>> DenseEncoder.learn(encoded, "range").matrix(encoded).tolist()
    [[0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0]]
    """

    parts: tuple[_Scaled | _OneHot, ...]

    @classmethod
    def learn(
        cls, table: EncodedTable, scaling: Scaling = "standard", max_categories: int = 32
    ) -> Self:
        """Scale by mean and deviation, to 0-1, by normal scores (robust to outliers), or not."""
        require_choice("scaling", scaling, get_args(Scaling))
        parts = (
            _OneHot.learn(values, max_categories)
            if column.is_categorical
            else _Scaled.learn(values, scaling)
            for column, values in zip(table.columns, table.values, strict=True)
        )
        return cls(tuple(parts))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def sources(self) -> Ints:
        """The column behind each feature."""
        return np.repeat(np.arange(len(self.parts)), [part.width for part in self.parts])

    def matrix(self, table: EncodedTable, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """The table as a C-contiguous matrix of rows × `width`."""
        out = np.empty((len(table), self.width), dtype, order="F")
        start = 0
        for part, values in zip(self.parts, table.values, strict=True):
            part.write(values, out[:, start : start + part.width])
            start += part.width
        return np.ascontiguousarray(out)

    def to_state(self) -> State:
        return {"parts": [part.to_state() for part in self.parts]}

    @classmethod
    def from_state(cls, state: State, columns: Columns) -> Self:
        parts = (
            _OneHot.from_state(part) if column.is_categorical else _Scaled.from_state(part)
            for column, part in zip(columns, state["parts"], strict=True)
        )
        return cls(tuple(parts))

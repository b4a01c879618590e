"""The training rows of a nearest-neighbour model, in an order that owes nothing to the file's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._series import PackedSeries, as_floats, pack
from finmine.distance import WARPS, Window
from finmine.neighbors._best import Neighbors
from finmine.neighbors._search import Search
from finmine.neighbors._space import (
    SERIES_METRICS,
    Z_NORMALIZE,
    TableSpace,
    is_table,
    learn_space,
    z_normalized,
)

_LEFT_OUT, _LEFT_OUT_WARPED = 20_000, 2_000  # enough rows to choose k and calibrate an interval


@dataclass(frozen=True)
class Likeness:
    """What makes two rows alike. `KNNClassifier` explains each setting."""

    metric: str = "euclidean"
    window: Window = None
    p: float = 2
    scale: str = "auto"
    categorical: Sequence[str | int] | None = None


@dataclass(frozen=True, eq=False)
class Members:
    """Member i is row `rows[i]` of the training set.

    The rows are sorted by their contents and then shuffled in a fixed way. So the search's rule
    for ties favours no row, class or value, and the first members are a fair sample.
    """

    search: Search
    space: TableSpace | None
    rows: Ints
    normalizes: bool

    @classmethod
    def learn(cls, X: Any, y: NDArray[Any], likeness: Likeness) -> Self:
        """`y` is floats for outcomes, or whole numbers from 0 for classes."""
        space, points = learn_space(X, likeness.metric, likeness.scale, likeness.categorical)
        series = pack(points, "X")
        if len(series) != len(y):
            raise InputError(f"X has {len(series):,} rows, but y has {len(y):,}.")
        rows = _fair_order(series, y)
        normalizes = likeness.scale == Z_NORMALIZE
        members = (z_normalized(series) if normalizes else series).take(rows)
        search = Search(members, metric=likeness.metric, window=likeness.window, p=likeness.p)
        return cls(search, space, rows, normalizes)

    def __len__(self) -> int:
        return len(self.rows)

    def nearest(self, X: Any, k: int, n_jobs: int | None = None) -> Neighbors:
        """The k nearest members of each new row or series."""
        points = self._without_gaps(X) if self.space is None else self.space.points(X)
        if self.normalizes:
            points = z_normalized(pack(points, "X"))
        return self.search.nearest(points, k, n_jobs)

    def left_out(self, k: int, n_jobs: int | None = None) -> Neighbors:
        """The k nearest other members of the first members: all, unless there are very many."""
        most = _LEFT_OUT_WARPED if self.search.metric in WARPS else _LEFT_OUT
        return self.search.nearest_others(k, n_jobs, first=most)

    def _without_gaps(self, X: Any) -> Any:
        """A bare array that had no gaps in training may yet have some later."""
        if self.search.metric in SERIES_METRICS or self.normalizes or not is_table(X):
            return X
        table, known = as_floats(X, "X"), self.search.members.values.reshape(len(self), -1)
        if table.shape[1:] != known.shape[1:] or np.isfinite(table).all():
            return table
        return np.where(np.isfinite(table), table, np.median(known, axis=0))

    def to_state(self) -> State:
        space = None if self.space is None else self.space.to_state()
        return {
            "search": self.search.to_state(),
            "space": space,
            "rows": self.rows,
            "z_normalize": self.normalizes,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        search = Search.from_state(state["search"])
        space = None if state["space"] is None else TableSpace.from_state(state["space"])
        rows = stored_array(state, "rows", np.int64, len(search), within=range(len(search)))
        return cls(search, space, rows, bool(state["z_normalize"]))


def _fair_order(series: PackedSeries, y: NDArray[Any]) -> Ints:
    if np.ptp(series.lengths):
        pieces = np.split(series.values + 0.0, series.starts[1:-1])
        contents = np.array([piece.tobytes() for piece in pieces], dtype=object)
    else:
        table = series.values.reshape(len(series), -1) + 0.0  # one zero, not two
        contents = table.view(f"V{table[0].nbytes}").ravel()
    places = np.unique(contents, return_inverse=True)[1]
    if y.dtype.kind == "i":  # a class is known by the rows that it holds, whatever its label
        y = np.bincount(y, np.random.default_rng(0).integers(1, 2**26, len(y))[places])[y]
    return np.lexsort((y, places))[np.random.default_rng(0).permutation(len(y))]

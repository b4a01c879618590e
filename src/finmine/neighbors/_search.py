"""The one neighbour search. It picks a way by the metric, and never holds a full matrix."""

from functools import cached_property
from numbers import Integral
from typing import Any, Protocol, Self

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.parallel import parallel_map
from finmine._core.simd import LANES
from finmine._core.stored import State, stored_array
from finmine._series import PackedSeries, pack, require_same_variables
from finmine.distance import METRICS, MetricParams, Window, empty_matrix, require_window
from finmine.neighbors._best import Neighbors
from finmine.neighbors._bounded import BoundedSearch
from finmine.neighbors._boxes import BoxSearch
from finmine.neighbors._scans import RowScan, WarpScan


class _Way(Protocol):
    def divide(self, queries: PackedSeries) -> tuple[Any, list[Ints]]:
        """The queries in the form that `find` takes, and their rows in blocks."""

    def find(self, block: Ints, queries: Any, k: int) -> Neighbors:
        """The neighbours of one block of the queries."""


class Search:
    """An exact search among `members`, under any metric of `pairwise`, with the same settings.

    Members and queries take the forms that `pairwise` does, and nothing is scaled. Of equally near
    members, the lower row comes first.

    >>> search = Search([[0, 3, 0, 0], [5, 5, 5, 5], [0, 0, 4, 0]], metric="dtw", window=1)
    >>> found = search.nearest([[0, 4, 0, 0]], k=2)
    >>> found.indices.tolist(), found.distances.tolist()
    ([[2, 0]], [[0.0, 1.0]])
    >>> search.nearest_others().indices.tolist()
    [[2], [2], [0]]
    """

    def __init__(
        self, members: Any, *, metric: str = "euclidean", window: Window = None, **settings: Any
    ) -> None:
        require_choice("metric", metric, METRICS)
        require_window(window)
        self.members, self.metric = pack(members, "training data"), metric
        self.settings = MetricParams(window, **settings)
        self._general: _Way
        if warp := METRICS[metric].warp:
            self._general = WarpScan(self.members, window, warp)
        elif prepare := METRICS[metric].prepare:
            prepared = prepare(self.members, self.settings)
            if prepared.term is None:
                self._general = RowScan(self.members, prepared)
            else:
                self._general = BoxSearch(self.members, prepared, prepared.term)

    def __len__(self) -> int:
        return len(self.members)

    def nearest(self, queries: Any, k: int = 1, n_jobs: int | None = None) -> Neighbors:
        """The k nearest members of each query."""
        require_k(k, len(self))
        asked = pack(queries, "X")
        require_same_variables(asked, self.members)
        distances = empty_matrix(len(asked), k)
        indices = np.empty(distances.shape, np.int64)
        way = self._bounded if self._bounds_pay(asked, k) else self._general
        prepared, blocks = way.divide(asked)
        answers = parallel_map(
            _find,
            blocks,
            way,
            prepared,
            int(k),
            n_jobs=n_jobs,
            description="Finding neighbours",
            remote=True,
        )
        for answer, block in zip(answers, blocks, strict=True):
            indices[block], distances[block] = answer
        return Neighbors(indices, distances)

    def nearest_others(
        self, k: int = 1, n_jobs: int | None = None, *, first: int | None = None
    ) -> Neighbors:
        """The k nearest other members of each member, or of the `first` so many.

        A member is left out by its row, so a duplicate of it is a neighbour like any other.
        """
        require_k(k, len(self) - 1)
        count = len(self) if first is None else min(first, len(self))
        indices, distances = self.nearest(self.members.take(np.arange(count)), k + 1, n_jobs)
        others = indices != np.arange(count)[:, None]
        others[others.all(axis=1), -1] = False
        return Neighbors(indices[others].reshape(count, k), distances[others].reshape(count, k))

    def to_state(self) -> State:
        settings = {name: np.asarray(value).tolist() for name, value in vars(self.settings).items()}
        members = {"values": self.members.values, "starts": self.members.starts}
        return {"metric": self.metric, "settings": settings, **members}

    @classmethod
    def from_state(cls, state: State) -> Self:
        values = stored_array(state, "values", np.float64, None, None)
        starts = stored_array(state, "starts", np.int64, None, within=range(len(values) + 1))
        if starts[0] != 0 or starts[-1] != len(values) or (np.diff(starts) < 0).any():
            raise ValueError("starts do not divide the values")
        return cls(PackedSeries("", values, starts), metric=state["metric"], **state["settings"])

    def _bounds_pay(self, queries: PackedSeries, k: int) -> bool:
        lengths = np.concatenate([queries.lengths, self.members.lengths])
        return self.metric == "dtw" and not np.ptp(lengths) and len(self) > 4 * (k + LANES)

    @cached_property
    def _bounded(self) -> _Way:
        return BoundedSearch(self.members, self.settings.window)


def _find(block: Ints, way: _Way, queries: Any, k: int) -> Neighbors:
    return way.find(block, queries, k)


def require_k(k: object, most: int) -> None:
    """Refuse a number of neighbours that is not whole, or cannot be had."""
    if not isinstance(k, Integral) or isinstance(k, bool) or not 1 <= int(k) <= most:
        raise InputError(
            f"k cannot be {k!r}, with {most:,} rows to choose from. "
            "Give a whole number, from 1 up to that many."
        )

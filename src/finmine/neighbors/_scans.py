"""Searches that measure every member, a block at a time, for the metrics with no useful bound."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.parallel import spans
from finmine._series import PackedSeries
from finmine.distance import Banded, PreparedMetric, Warp, Window, banded
from finmine.neighbors._best import Neighbors, none_yet, offer

_QUERIES, _MEMBERS = 128, 512  # a block of distances that stays in the cache


class RowScan:
    """The members, as the rows that a metric compares."""

    def __init__(self, members: PackedSeries, metric: PreparedMetric) -> None:
        self._metric, self._rows = metric, metric.rows(members)

    def divide(self, queries: PackedSeries) -> tuple[Floats, list[Ints]]:
        return self._metric.rows(queries), _runs(np.arange(len(queries)), _QUERIES)

    def find(self, block: Ints, queries: Floats, k: int) -> Neighbors:
        best, rows = none_yet(len(block), k), queries[block]
        for members in _runs(np.arange(len(self._rows)), _MEMBERS):
            _offer_all(best, members, self._metric.measure(rows, self._rows[members]))
        return best


class WarpScan:
    """The members of a DTW search. Series of like length share a block."""

    def __init__(self, members: PackedSeries, window: Window, warp: Warp) -> None:
        self._members, self._window, self._warp = banded(members, window), window, warp

    def divide(self, queries: PackedSeries) -> tuple[Banded, list[Ints]]:
        return banded(queries, self._window), _runs(np.argsort(queries.lengths), _QUERIES // 4)

    def find(self, block: Ints, queries: Banded, k: int) -> Neighbors:
        best = none_yet(len(block), k)
        for members in _runs(np.argsort(self._members.lengths), _MEMBERS):
            _offer_all(best, members, self._warp(queries, block, self._members, members))
        return best


def _runs(rows: Ints, size: int) -> list[Ints]:
    return [rows[span] for span in spans(len(rows), size)]


@kernel(_nrt=False)
def _offer_all(best: Neighbors, members: Ints, distances: Floats) -> None:
    for query in range(len(distances)):
        for m in range(len(members)):
            if not distances[query, m] > best.distances[query, -1]:
                offer(best, query, members[m], distances[query, m])

"""What every search shares: the nearest members so far, and rows laid out for a vector kernel."""

from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.simd import LANES, empty_vectors

NOBODY = np.iinfo(np.int64).max


class Neighbors(NamedTuple):
    """The nearest members of each query, the nearest first.

    Attributes
    ----------
    indices : ndarray of int
        Rows of the members, queries × k.
    distances : ndarray
        Their distances, queries × k.
    """

    indices: Ints
    distances: Floats

    def first(self, k: int) -> "Neighbors":
        """Only the k nearest of each query."""
        return Neighbors(self.indices[:, :k], self.distances[:, :k])

    def of(self, queries: Ints) -> "Neighbors":
        """Only those of some queries."""
        return Neighbors(self.indices[queries], self.distances[queries])


def none_yet(queries: int, k: int) -> Neighbors:
    """Places that any member will take."""
    return Neighbors(np.full((queries, k), NOBODY), np.full((queries, k), np.inf))


@kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def offer(best: Neighbors, query: int, member: int, distance: float) -> None:
    """Put a member in its place, if it has one. Of equally near members, the lower row leads."""
    indices, distances, one = best.indices[query], best.distances[query], np.uint64(1)
    place = np.uint64(len(indices) - 1)  # unsigned, so that no index is checked for its sign
    if (distance, member) > (distances[place], indices[place]):
        return
    while place > 0 and (distance, member) < (distances[place - one], indices[place - one]):
        indices[place], distances[place] = indices[place - one], distances[place - one]
        place -= one
    indices[place], distances[place] = member, distance


def tiled(rows: Floats, multiple: int = LANES) -> Floats:
    """Rows a lane each, so that a kernel measures a whole vector of them at once.

    Vector `t × columns + c` holds column c of the rows of tile t.
    The last row is repeated until the count of rows is a `multiple`.
    """
    count, columns = rows.shape
    if extra := -count % multiple:
        rows = np.concatenate([rows, np.repeat(rows[-1:], extra, axis=0)])
    tiles = empty_vectors(rows.size // LANES)
    tiles.reshape(-1, columns, LANES)[:] = rows.reshape(-1, LANES, columns).mT
    return tiles

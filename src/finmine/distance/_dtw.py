"""A matrix of DTW distances, cut into blocks that keep every lane and every core busy."""

from collections.abc import Iterator

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map, spans
from finmine.distance._band import Window
from finmine.distance._lanes import Banded, banded, warp_distances
from finmine.distance._series import Packed
from finmine.distance._vector import LANES

_BLOCK_CELLS = 2**27  # some 10 ms: long beside a block's overhead, short beside a person's wait
_COPY_CELLS = 32  # copying a step into a tile takes about as long as this many cells


def dtw_matrix(x: Packed, y: Packed | None, window: Window, n_jobs: int | None) -> Floats:
    """DTW from each series of x to each of y, or to each of x."""
    distances = np.zeros((len(x), len(x if y is None else y)))
    swapped = False
    if y is not None and len(x) > len(y):  # the lanes go to the side that can fill them
        x, y, swapped = y, x, True
    rows = banded(x, window)
    columns = rows if y is None else banded(y, window)
    blocks = list(_blocks(rows, columns, triangle=y is None))
    answers = parallel_map(
        _warp_block, blocks, rows, columns, n_jobs=n_jobs, description="Measuring distances"
    )
    for answer, (queries, candidates) in zip(answers, blocks, strict=True):
        _place(answer, queries, candidates, not swapped, swapped or y is None, distances)
    return distances


@kernel
def _place(
    block: Floats, queries: Ints, candidates: Ints, upright: bool, mirrored: bool, matrix: Floats
) -> None:
    """Copy a block into the matrix. For short series, NumPy's indexing would rival DTW itself."""
    for q, query in enumerate(queries):
        for c, candidate in enumerate(candidates):
            if upright:
                matrix[query, candidate] = block[q, c]
            if mirrored:
                matrix[candidate, query] = block[q, c]


def _warp_block(block: tuple[Ints, Ints], x: Banded, y: Banded) -> Floats:
    return warp_distances(x, block[0], y, block[1])


def _blocks(x: Banded, y: Banded, triangle: bool) -> Iterator[tuple[Ints, Ints]]:
    """Queries and candidates of each block, the heaviest first.

    Series of like length share a tile, so that little of it is padding. In a triangle, a tile
    meets only the queries before its last series, and the part-filled tile meets the fewest.
    """
    queries, candidates = (np.argsort(side.lengths, kind="stable") for side in (x, y))
    n, radius = int(x.lengths.mean()), int(x.radii.mean())
    stop = len(candidates)
    while stop > (1 if triangle else 0):
        longest = candidates[stop - 1]
        m = int(y.lengths[longest])
        width = min(m, 2 * max(radius, int(y.radii[longest])) + abs(m - n) + 1)
        pair_cells = (n * width + _COPY_CELLS) * x.variables
        met = queries[: stop - 1] if triangle else queries
        tile_cells = LANES * (len(met) * pair_cells + _COPY_CELLS * m * x.variables)
        tiles = 1 if triangle else max(1, _BLOCK_CELLS // 4 // tile_cells)
        start = max(0, stop - tiles * LANES)
        for span in spans(len(met), max(1, _BLOCK_CELLS // (LANES * pair_cells))):
            yield met[span], candidates[start:stop]
        stop = start

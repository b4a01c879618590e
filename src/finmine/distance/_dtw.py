"""A matrix of DTW distances, cut into blocks that keep every lane and every core busy."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.parallel import parallel_map, spans
from finmine._core.simd import LANES
from finmine.distance._band import Window
from finmine.distance._lanes import Banded, banded, warp_distances
from finmine.distance._long_pair import long_pair_distances
from finmine.distance._per_step import per_step_distances
from finmine.distance._series import Packed

Warp: TypeAlias = Callable[[Banded, Ints, Banded, Ints], Floats]

WARPS: Mapping[str, Warp] = {"dtw": warp_distances, "dtw_per_step": per_step_distances}

_LONG_DIAGONAL = 64
_BLOCK_CELLS = 2**27  # some 10 ms: long beside a block's overhead, short beside a person's wait
_COPY_CELLS = 32  # copying a step into a tile takes about as long as this many cells


def fill_with_dtw(
    distances: Floats, metric: str, x: Packed, y: Packed | None, window: Window, n_jobs: int | None
) -> None:
    """Fill a matrix of zeros with the distance from each series of x to each of y, or of x."""
    swapped = False
    if y is not None and len(x) > len(y):  # the lanes go to the side that can fill them
        x, y, swapped = y, x, True
    rows = banded(x, window)
    columns = rows if y is None else banded(y, window)
    if metric == "dtw" and _few_and_long(rows, columns):
        warp: Warp = long_pair_distances
        pairs = combinations(range(len(x)), 2) if y is None else np.ndindex(len(x), len(y))
        blocks = [(np.array([i]), np.array([j])) for i, j in pairs]
    else:
        warp, blocks = WARPS[metric], list(_blocks(rows, columns, triangle=y is None))
    answers = parallel_map(
        _warp_block,
        blocks,
        warp,
        rows,
        columns,
        n_jobs=n_jobs,
        description="Measuring distances",
        remote=True,
    )
    for answer, (queries, candidates) in zip(answers, blocks, strict=True):
        _place(answer, queries, candidates, not swapped, swapped or y is None, distances)


def _few_and_long(x: Banded, y: Banded) -> bool:
    """Whether an anti-diagonal fills more lanes than the candidates would."""
    diagonal = min(x.lengths.min(), y.lengths.min(), max(x.radii.max(), y.radii.max()))
    few = len(y.lengths) <= max(2, LANES // 4)
    return bool(few and x.variables == 1 and diagonal >= _LONG_DIAGONAL)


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


def _warp_block(block: tuple[Ints, Ints], warp: Warp, x: Banded, y: Banded) -> Floats:
    return warp(x, block[0], y, block[1])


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

"""Running a kernel over a set of series, with one series in each lane of a vector."""

from collections.abc import Callable
from typing import Any

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.parallel import parallel_map, spans
from finmine._core.simd import LANES, empty_vectors

_BLOCK = 256


def by_lanes(kernel: Callable[..., None], X: Floats, n_columns: int, *arguments: Any) -> Floats:
    """The table, as columns × series, that a kernel makes of series × time × variables.

    `kernel(series, *arguments, out)` reads variables × time × lanes, and writes columns × lanes.
    """
    table = np.empty((n_columns, len(X)))
    _, length, variables = X.shape

    def fill(block: slice) -> None:
        series = empty_vectors(variables * length).reshape(variables, length, LANES)
        series.fill(0)
        out = empty_vectors(n_columns)
        for start in range(block.start, block.stop, LANES):
            count = min(LANES, block.stop - start)
            series[..., :count] = X[start : start + count].T
            kernel(series, *arguments, out)
            table[:, start : start + count] = out[:, :count]

    list(parallel_map(fill, spans(len(X), _BLOCK)))
    return table

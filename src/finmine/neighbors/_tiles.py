"""Rows laid out a lane each, so that a kernel measures a whole vector of them at once."""

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.simd import LANES, empty_vectors


def tiled(rows: Floats, multiple: int = LANES) -> Floats:
    """Vector `t × columns + c` holds column c of the rows of tile t.

    The last row is repeated until the count of rows is a `multiple`.
    """
    count, columns = rows.shape
    if extra := -count % multiple:
        rows = np.concatenate([rows, np.repeat(rows[-1:], extra, axis=0)])
    tiles = empty_vectors(rows.size // LANES)
    tiles.reshape(-1, columns, LANES)[:] = rows.reshape(-1, LANES, columns).mT
    return tiles

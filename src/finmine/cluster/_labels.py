"""What the methods share: their checks, and the numbering of groups."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine._series import as_floats


def numbered(labels: ArrayLike) -> Ints:
    """Renumber groups from 0 by falling size, then by their first row. -1 stays.

    >>> numbered([7, -1, 3, 5, 3]).tolist()
    [1, -1, 0, 2, 0]
    """
    old = np.asarray(labels)
    grouped = old >= 0
    _, first_rows, codes, sizes = np.unique(
        old[grouped], return_index=True, return_inverse=True, return_counts=True
    )
    new = np.full(len(old), -1, dtype=np.int64)
    new[grouped] = np.lexsort((first_rows, -sizes)).argsort()[codes]
    return new


def require_k(k: object, n: int) -> None:
    """Refuse a number of groups that n items cannot fill."""
    if not isinstance(k, Integral) or not 1 <= int(k) <= n:
        raise InputError(
            f"`k` cannot be {k} for {counted(n, 'series', 'series')}. "
            f"Give a whole number from 1 to {n}, or leave it out."
        )


def as_square(matrix: ArrayLike) -> Floats:
    """A matrix of distances or similarities, as the kernels take it."""
    square = as_floats(matrix, "The matrix")
    if square.ndim != 2 or not 0 < len(square) == square.shape[1] or not np.isfinite(square).all():
        raise InputError("Give a square matrix of finite numbers, with a row for each item.")
    return square

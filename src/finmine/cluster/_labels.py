"""Group labels that depend on the data, and not on the order of its rows."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted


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


def data_order(rows: Floats | Sequence[Floats]) -> Ints:
    """An order of the rows that their values alone decide.

    Working in this order makes every tie, sum and random draw the same however the rows came.
    A weighted sum leads, so that rounding in the last digit seldom changes the order.
    """
    sums = np.array([(row.ravel() * np.arange(1, row.size + 1)).sum() for row in rows])
    _, codes, counts = np.unique(sums, return_inverse=True, return_counts=True)
    tied, ranks = np.flatnonzero(counts[codes] > 1).tolist(), np.zeros(len(sums), dtype=np.int64)
    ranks[sorted(tied, key=lambda row: rows[row].tobytes())] = np.arange(len(tied))
    return np.lexsort((ranks, sums))


def require_k(k: object, n: int) -> None:
    """Refuse a number of groups that n items cannot fill."""
    if not isinstance(k, Integral) or not 1 <= int(k) <= n:
        raise InputError(
            f"k cannot be {k} for {counted(n, 'series', 'series')}. "
            f"Give a whole number from 1 to {n}, or leave it out."
        )


Rows: TypeAlias = NDArray[Any]
"""Series × time (× variables), or an array of objects that holds series of unequal lengths."""


def as_rows(data: Any) -> Rows:
    """An array, a frame or a list of series, in a form that an index can select from.

    >>> as_rows([[1, 2], [3, 4]]).shape, as_rows([[1, 2], [3, 4, 5]]).shape
    ((2, 2), (2,))
    """
    try:
        series = data if isinstance(data, list | tuple) else np.asarray(data)
        if isinstance(series, np.ndarray) and series.ndim > 1:
            rows = np.ascontiguousarray(series, dtype=np.float64)
        else:
            rows = _stacked(np.asarray(one, dtype=np.float64) for one in series)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The series hold something other than numbers ({error}). "
            "Leave out names and dates, and give one series a row."
        ) from None
    if not len(rows) or any(row.ndim not in (1, 2) or not row.size for row in rows):
        raise InputError("Give one series a row, as series × time or series × time × variables.")
    return rows


def each(function: Callable[[Floats], Floats], rows: Rows) -> Rows:
    """Apply a function to every row."""
    return _stacked(map(function, rows))


def as_square(matrix: ArrayLike) -> Floats:
    """A matrix of distances or similarities, as the kernels take it."""
    square = np.require(matrix, np.float64, ["C", "W"])
    if square.ndim != 2 or not 0 < len(square) == square.shape[1] or not np.isfinite(square).all():
        raise InputError("Give a square matrix of finite numbers, with a row for each item.")
    return square


def require_finite(rows: Rows) -> None:
    """Refuse series with gaps."""
    if rows.ndim > 1 and np.isfinite(rows).all():
        return
    for index, row in enumerate(rows):
        if not np.isfinite(row).all():
            raise InputError(
                f"Series {index} has a missing or infinite value. Fill it, or leave the series "
                "out and place it afterwards with nearest_group."
            )


def _stacked(series: Iterable[Floats]) -> Rows:
    rows = list(series)
    if len({row.shape for row in rows}) > 1:
        return np.fromiter(rows, dtype=object, count=len(rows))
    return np.array(rows)

"""The data of each stock or series as one row, whatever its shape."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import InputError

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

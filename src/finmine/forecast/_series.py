"""The door through which series come in, and the checks that the forecasters share."""

from typing import Any

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError


def as_series(Y: Any) -> Floats:
    """A copy as series × time, with NaN for all that is not finite. Unequal series end together.

    >>> as_series([[1, 2, 3], [4, np.inf]]).tolist()
    [[1.0, 2.0, 3.0], [nan, 4.0, nan]]
    """
    if hasattr(Y, "toarray"):
        raise InputError("Sparse input cannot be forecast. Pass a dense array.")
    if isinstance(Y, list | tuple) and len(Y) and all(np.ndim(row) == 1 for row in Y):
        length = max(map(len, Y))
        Y = [[np.nan] * (length - len(row)) + list(row) for row in Y]
    given = _from_frame(Y) if hasattr(Y, "columns") else np.asarray(Y)
    if given.dtype.kind in "cMm":
        raise InputError("Complex data not supported, and nor are dates. Pass real numbers.")
    try:
        values = np.array(given, dtype=np.float64, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The series hold more than numbers ({error}). Pass a row for each series, without "
            "its name or its dates."
        ) from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"Expected series × time, not an array of shape {given.shape}.")
    values[np.isinf(values)] = np.nan
    return values


def _from_frame(frame: Any) -> np.ndarray:
    """A row for each series. Where the rows are dated, it is the columns that are series."""
    if (index := getattr(frame, "index", None)) is None:  # Polars, whose dates are a column
        dates = [column.name for column in frame if column.dtype.is_temporal()]
        return np.asarray(frame.sort(dates).drop(dates)).T if dates else np.asarray(frame)
    if index.inferred_type in ("datetime64", "datetime", "date", "period"):
        frame = frame.sort_index().T
    return np.where(frame.isna(), np.nan, frame)

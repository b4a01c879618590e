"""Columns that give the outcome away."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

_FEWEST_ROWS = 30
_ROWS_A_VALUE = 10  # with fewer, a value's rows could share their outcome by luck


def restates(values: pl.Series, y: NDArray[Any]) -> bool:
    """Whether a column is the classes under other names: a value for each, and a class for each.

    >>> import numpy as np
    >>> restates(pl.Series(["paid", "lost"] * 20), np.array([0, 1] * 20))
    True
    """
    return y.dtype.kind != "f" and settles(values, y) and values.n_unique() == len(set(y.tolist()))


def settles(values: pl.Series, y: NDArray[Any]) -> bool:
    """Whether a column's few values each have one class, or its numbers rank as the outcomes do."""
    if len(y) < _FEWEST_ROWS:
        return False
    pairs = pl.DataFrame({"value": values, "outcome": y})
    if y.dtype.kind != "f":
        distinct = values.n_unique()
        return distinct * _ROWS_A_VALUE <= len(y) and pairs.n_unique() == distinct
    if not values.dtype.is_numeric() or values.null_count():
        return False
    return bool(abs(pairs.select(pl.corr("value", "outcome", method="spearman")).item()) > 0.99999)

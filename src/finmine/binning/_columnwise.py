"""Reading a frame one column at a time, since encoding all of it costs more than binning it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from finmine._core.arrays import Floats
from finmine._tabular.columns import Column, Columns
from finmine._tabular.frames import as_frame


def is_plain_frame(table: Any) -> bool:
    """Whether the table is a pandas or Polars frame with some cells, and no name twice."""
    if not (hasattr(table, "columns") and hasattr(table, "shape")):
        return False
    return all(table.shape) and len(set(table.columns)) == table.shape[1]


def can_read_columnwise(columns: Columns, table: Any) -> bool:
    """Whether the table is a plain frame that has every one of the columns by name."""
    return columns.named and is_plain_frame(table) and set(table.columns) >= set(columns.names)


def columnwise(columns: Columns, table: Any) -> Iterable[Floats]:
    """Each column's encoded values. An infinity stays, and the bins take it for missing."""
    return (_values(column, table[column.name]) for column in columns)


def _values(column: Column, cells: Any) -> Floats:
    if column.kind == "number" and str(cells.dtype).lower().startswith(("int", "uint", "float")):
        numbers = cells.to_numpy()
        if numbers.dtype.kind in "iuf":
            return numbers.astype(np.float64, copy=False)
    return column.read(as_frame({column.name: cells}).to_series())[0]

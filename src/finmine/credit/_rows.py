"""What a caller gives for each row beside the table: outcomes, groups and times."""

from collections.abc import Sized

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._series import as_floats
from finmine._tabular.frames import as_column
from finmine.metrics import checked_labels


def as_outcomes(labels: ArrayLike, name: str) -> Floats:
    """1.0 for bad, 0.0 for good, and NaN where the label is missing."""
    outcomes = as_floats(labels, f"`{name}`")
    if outcomes.ndim != 1:
        raise InputError(f"`{name}` has the shape {outcomes.shape}. Give one value for each row.")
    checked_labels(outcomes[~np.isnan(outcomes)], name=name)
    return outcomes


def optional_column(values: ArrayLike | None, rows: int, name: str) -> pl.Series | None:
    """The keyword of this `name` as a column, under its own name if it has one."""
    if values is None:
        return None
    cells = as_column(values, str(getattr(values, "name", None) or name.removesuffix("s")))
    require_rows(cells, rows, name)
    return cells


def require_rows(values: Sized, rows: int, name: str) -> None:
    """Refuse a keyword that has not one value for each row."""
    if len(values) != rows:
        raise InputError(f"The table has {rows:,} rows, and `{name}` has {len(values):,}.")

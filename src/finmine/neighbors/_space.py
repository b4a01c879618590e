"""The space in which neighbours are sought: series as they are, and tables as scaled numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast, get_args

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_choice
from finmine._core.stored import State
from finmine._series import PackedSeries
from finmine._tabular.columns import Columns, EncodedTable, has_names
from finmine._tabular.dense import DenseEncoder, Scaling
from finmine.prices import z_normalize

SERIES_METRICS = ("dtw", "dtw_per_step", "eros", "cross_correlation")
"""These need steps in order, so whatever they are given is taken as series."""
Z_NORMALIZE = "z_normalize"
SCALES = ("auto", *get_args(Scaling), Z_NORMALIZE)

_SCALE_FOR = {
    **dict.fromkeys(("dice", "jaccard", "matching"), "range"),  # flags must stay 0 and 1
    **dict.fromkeys(("correlation", "spearman"), "none"),  # these scale each row instead
}


@dataclass(frozen=True)
class TableSpace:
    """Categories become flags, a gap takes the median and sets a flag, and numbers are scaled."""

    columns: Columns
    dense: DenseEncoder
    scale: str

    def points(self, table: Any) -> Floats:
        """The table as rows × features."""
        encoded = table if isinstance(table, EncodedTable) else self.columns.encode(table)
        if encoded.columns != self.columns:
            raise InputError("The table was encoded for other columns than the model's.")
        return self.dense.matrix(encoded)

    def to_state(self) -> State:
        dense = self.dense.to_state()
        return {"columns": self.columns.to_state(), "dense": dense, "scale": self.scale}

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns = Columns.from_state(state["columns"])
        return cls(columns, DenseEncoder.from_state(state["dense"], columns), str(state["scale"]))


def learn_space(
    X: Any, metric: str, scale: str, categorical: Sequence[str | int] | None
) -> tuple[TableSpace | None, Any]:
    """The space of a training set, or None where it needs none, and its points in that space."""
    require_choice("scale", scale, SCALES)
    asks_for_table = scale not in ("auto", "none", Z_NORMALIZE) or categorical is not None
    if metric in SERIES_METRICS or scale == Z_NORMALIZE or not is_table(X):
        if asks_for_table:
            raise InputError(
                "Scaling and categories are for the columns of a table, and these are series. "
                f"Leave them out, or give the scale {Z_NORMALIZE} if only their shapes count."
            )
        return None, X
    if not asks_for_table and _is_plain(X):
        return None, X
    encoded = X if isinstance(X, EncodedTable) else Columns.learn(X, categorical).encode(X)
    if not encoded.values.size:
        raise InputError("The table is empty. Give at least one row and one column.")
    if scale == "auto":
        mixed = encoded is X or _is_named(X) or encoded.columns.is_categorical.any()
        scale = _SCALE_FOR.get(metric, "standard") if mixed else "none"
    space = TableSpace(encoded.columns, DenseEncoder.learn(encoded, cast(Scaling, scale)), scale)
    return space, space.points(encoded)


def z_normalized(series: PackedSeries) -> PackedSeries:
    """Each variable of each series with mean 0 and deviation 1, or all 0 if it is constant."""
    pieces = np.split(series.values, series.starts[1:-1])
    values = np.concatenate([z_normalize(piece.T).T for piece in pieces])
    return replace(series, values=np.ascontiguousarray(values))


def is_table(X: Any) -> bool:
    """Whether X may be rows × columns: not series of unequal lengths or of several variables."""
    if isinstance(X, list | tuple):
        return len({np.shape(item) for item in X}) <= 1 and not (X and np.ndim(X[0]) > 1)
    return getattr(X, "ndim", 2) <= 2


def _is_named(X: Any) -> bool:
    return has_names(X) and not (hasattr(X, "iloc") and X.columns.dtype.kind == "i")


def _is_plain(X: Any) -> bool:
    if isinstance(X, EncodedTable) or _is_named(X):
        return False
    array = np.asarray(X)
    return array.dtype.kind in "biuf" and bool(np.isfinite(array).all())

"""The rows or series that a nearest-neighbour model keeps, and how they are scaled and ordered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast, get_args

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.stored import State, stored_array
from finmine._core.words import counted
from finmine._series import PackedSeries, as_floats, canonical_order, pack
from finmine._tabular.columns import Columns, EncodedTable, has_names
from finmine._tabular.dense import DenseEncoder, Scaling
from finmine.distance import METRICS, Metric, Window
from finmine.neighbors._best import Neighbors
from finmine.neighbors._search import Search
from finmine.prices import z_normalize

Z_NORMALIZE = "z_normalize"
_SCALES = ("auto", *get_args(Scaling), Z_NORMALIZE)

_LEFT_OUT, _LEFT_OUT_WARPED = 20_000, 2_000  # enough rows to choose k and calibrate an interval
_LIKE_SPREADS = 3  # in 23 sets of the UCR archive, adjacent steps differ by 2.8 times at most


@dataclass(frozen=True)
class NeighborParams:
    """What makes two rows alike. `KNNClassifier` explains each setting."""

    metric: str = "euclidean"
    window: Window = None
    p: float = 2
    scale: str = "auto"
    categorical: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, METRICS)
        require_choice("scale", self.scale, _SCALES)

    @property
    def needs_series(self) -> bool:
        """Whether the metric or the scale makes sense only for steps in time."""
        return METRICS[self.metric].needs_order or self.scale == Z_NORMALIZE

    @property
    def needs_table(self) -> bool:
        """Whether the scale or the categories make sense only for the columns of a table."""
        return self.scale not in ("auto", "none", Z_NORMALIZE) or self.categorical is not None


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


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Member i is row `rows[i]` of the training set.

    The rows are sorted by their contents and then shuffled in a fixed way. So the search's rule
    for ties favours no row, class or value, and the first members are a fair sample.
    """

    search: Search
    space: TableSpace | None
    rows: Ints
    normalizes: bool

    @classmethod
    def learn(cls, X: Any, y: NDArray[Any], params: NeighborParams) -> Self:
        """`y` is floats for outcomes, or whole numbers from 0 for classes."""
        space, points = _learn_space(X, params)
        series = pack(points, "X")
        if len(series) != len(y):
            raise InputError(f"X has {len(series):,} rows, but y has {len(y):,}.")
        order = (
            canonical_order(series, classes=y)
            if y.dtype.kind == "i"
            else canonical_order(series, y)
        )
        rows = order[np.random.default_rng(0).permutation(len(y))]
        normalizes = params.scale == Z_NORMALIZE
        members = (_z_normalized(series) if normalizes else series).take(rows)
        search = Search(members, metric=params.metric, window=params.window, p=params.p)
        return cls(search, space, rows, normalizes)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def metric(self) -> Metric:
        """What is known of the search's metric."""
        return METRICS[self.search.metric]

    @property
    def scale(self) -> str:
        """How the columns or the series were scaled."""
        if self.space is not None:
            return self.space.scale
        return Z_NORMALIZE if self.normalizes else "none"

    @property
    def title(self) -> str:
        """The distance in a sentence, such as "DTW with a band of 10%"."""
        title, window = self.metric.title, self.search.settings.window
        if self.metric.warps:
            title += f" with {_band_in_words(window)}"
        return f"{title} on z-normalised series" if self.normalizes else title

    def nearest(self, X: Any, k: int, n_jobs: int | None = None) -> Neighbors:
        """The k nearest members of each new row or series."""
        points = self._without_gaps(X) if self.space is None else self.space.points(X)
        return self.search.nearest(self.as_compared(points), k, n_jobs)

    def as_compared(self, series: Any) -> Any:
        """New series, z-normalised if the members are."""
        return _z_normalized(pack(series, "X")) if self.normalizes else series

    def left_out(self, k: int, n_jobs: int | None = None) -> Neighbors:
        """The k nearest other members of the first members: all, unless there are very many."""
        most = _LEFT_OUT_WARPED if self.metric.warps else _LEFT_OUT
        return self.search.nearest_others(k, n_jobs, first=most)

    def _without_gaps(self, X: Any) -> Any:
        """Fill the gaps of a bare array that had none in training, as a `TableSpace` would."""
        if self.metric.needs_order or self.normalizes or not is_table(X):
            return X
        table, known = as_floats(X, "X"), self.search.members.values.reshape(len(self), -1)
        if table.shape[1:] != known.shape[1:] or np.isfinite(table).all():
            return table
        return np.where(np.isfinite(table), table, np.sort(known, axis=0)[len(known) // 2])

    def to_state(self) -> State:
        space = None if self.space is None else self.space.to_state()
        return {
            "search": self.search.to_state(),
            "space": space,
            "rows": self.rows,
            "z_normalize": self.normalizes,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        search = Search.from_state(state["search"])
        space = None if state["space"] is None else TableSpace.from_state(state["space"])
        rows = stored_array(state, "rows", np.int64, len(search), within=range(len(search)))
        return cls(search, space, rows, bool(state["z_normalize"]))


def is_table(X: Any) -> bool:
    """Whether X may be rows × columns: not series of unequal lengths or of several variables."""
    if isinstance(X, PackedSeries):
        return False
    if isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1:
        X = list(X)
    if isinstance(X, list | tuple):
        return len({np.shape(item) for item in X}) <= 1 and not (X and np.ndim(X[0]) > 1)
    return getattr(X, "ndim", 2) <= 2


def unmasked(X: Any) -> Any:
    """A table with NaN for its masked cells, since a conversion would drop the mask."""
    rows = X if isinstance(X, list | tuple) else [X]
    if is_table(X) and any(map(np.ma.isMaskedArray, rows)):
        return as_floats(np.ma.array(X), "X")
    return X


def _learn_space(X: Any, params: NeighborParams) -> tuple[TableSpace | None, Any]:
    """The space of a training set, or None where it needs none, and its points in that space."""
    if params.needs_series or not is_table(X):
        if params.needs_table:
            raise InputError(
                "Scaling and categories are for the columns of a table, and these are series. "
                f'Leave them out, or give `scale="{Z_NORMALIZE}"` if only their shapes count.'
            )
        return None, X
    may_stay = not params.needs_table and _is_complete_array(X)
    if may_stay and (params.scale == "none" or _share_a_unit(as_floats(X, "X").T)):
        return None, X
    table = X if isinstance(X, EncodedTable) else Columns.learn(X, params.categorical).encode(X)
    if not table.values.size:
        raise InputError("The table is empty. Give at least one row and one column.")
    scale = params.scale
    if scale == "auto":
        are_numbers = all(column.kind == "number" for column in table.columns)
        is_left = are_numbers and _share_a_unit(table.values)
        scale = "none" if is_left else METRICS[params.metric].default_scale
    space = TableSpace(table.columns, DenseEncoder.learn(table, cast(Scaling, scale)), scale)
    return space, space.points(table)


def _is_complete_array(X: Any) -> bool:
    if isinstance(X, EncodedTable) or has_names(X):
        return False
    array = np.asarray(X)
    return array.ndim == 2 and array.dtype.kind in "biuf" and bool(np.isfinite(array).all())


def _share_a_unit(columns: Floats) -> bool:
    """Whether each column that varies has much the spread of the next, as a series' steps do."""
    if not columns.size:
        return True
    varying = columns[np.fmax.reduce(columns, axis=1) > np.fmin.reduce(columns, axis=1)]
    with np.errstate(all="ignore"):  # numbers too large to square are refused later
        jumps = np.abs(np.diff(np.log(np.nanstd(varying, axis=1))))
    return not (jumps > np.log(_LIKE_SPREADS)).any()


def _z_normalized(series: PackedSeries) -> PackedSeries:
    """Each variable of each series with mean 0 and deviation 1, or all 0 if it is constant."""
    pieces = np.split(series.values, series.starts[1:-1])
    values = np.concatenate([z_normalize(piece.T).T for piece in pieces])
    return replace(series, values=np.ascontiguousarray(values))


def _band_in_words(window: Window) -> str:
    if window is None or (isinstance(window, float) and window == 1):
        return "no band"
    size = f"{100 * window:g}%" if 0 < window < 1 else counted(int(window), "step")
    return f"a band of {size}"

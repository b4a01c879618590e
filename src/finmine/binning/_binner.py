"""The transformer that replaces each value by its bin's weight of evidence."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.stored import State
from finmine._tabular.columns import Column, Columns
from finmine._tabular.estimator import TableEstimator, class_labels
from finmine._tabular.examples import row_weights
from finmine._tabular.frames import as_frame
from finmine._tabular.outcomes import bad_class
from finmine.binning._bins import Binned
from finmine.binning._constraints import Constraints, Special, categorical_among, constraints_for
from finmine.binning._search import METHODS, MISSING_RULES, BinSearch
from finmine.binning._tally import Outcomes


class WOEBinner(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Bin every column of a table, and encode it by weight of evidence. In `y`, 1 is bad.

    Categories merge in the order of their weights. A bin that training left empty weighs 0, which
    is the average.

    Parameters
    ----------
    method : {"optimal", "mdlp"}, default="optimal"
        "optimal" finds the bins of greatest information value whose risk is monotone or turns once.
        "mdlp" cuts by entropy for as long as that shortens the description of the classes.
    max_bins : int, optional
        The most ordinary bins of a variable. Special codes and missing cells come on top.
    min_share : float, default=0.05
        The least share of the rows in an ordinary bin.
    missing : {"bin", "mode"}, default="bin"
        Whether missing cells have a bin of their own, or are read as the commonest value.
    special : float, sequence or mapping, optional
        Codes such as 999 that each get a bin: for every numeric column, or by column. Evident
        codes get one anyway, unless a column's constraints say `"special": []`.
    categorical : sequence of str or int, optional
        Columns of numbers that are really categories, by name or place.
    constraints : mapping, optional
        By column, any of fixed `cuts`, `groups` of categories, `special` codes, and the `direction`
        of the risk: `{"age": {"cuts": [25, 40], "direction": "decreasing"}}`. The other directions
        are "increasing", "monotone", "peak", "valley" and "auto". An `order` lists categories
        from the safest.
    bad : str or number, optional
        The label of the bad loans. By default it is the greater of two numbers, or the text that
        says so, as "bad" or "Charged Off" do. Text that says nothing is refused.

    Attributes
    ----------
    variables_ : list of Binned
        Each column's bins, with their goods and bads.
    iv_ : dict of str to float
        Each column's information value.
    columns_ : Columns
        The name, kind and categories of each training column.

    References
    ----------
    Siddiqi (2006), Credit Risk Scorecards, Wiley.

    Fayyad and Irani (1993), "Multi-interval discretization of continuous-valued attributes for
    classification learning", IJCAI.

    Examples
    --------
    >>> ages = {"age": [20, 21, 22, 23, 40, 41, 42, 43]}
    >>> binner = WOEBinner(min_share=0.5).fit(ages, [1, 1, 0, 1, 0, 0, 1, 0])
    >>> binner.table()["bin", "count", "bad_rate"].rows()
    [('< 30', 4, 0.75), ('>= 30', 4, 0.25), ('(missing)', 0, None)]
    >>> binner.transform({"age": [30, None]}).round(2).tolist()
    [[1.1], [0.0]]
    """

    variables_: list[Binned]

    def __init__(
        self,
        method: str = "optimal",
        *,
        max_bins: int | None = None,
        min_share: float = 0.05,
        missing: str = "bin",
        special: Special | None = None,
        categorical: Sequence[str | int] | None = None,
        constraints: Constraints | None = None,
        bad: Any = None,
    ) -> None:
        self.method = method
        self.max_bins = max_bins
        self.min_share = min_share
        self.missing = missing
        self.special = special
        self.categorical = categorical
        self.constraints = constraints
        self.bad = bad

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins of a table of rows × columns."""
        require_choice("method", self.method, METHODS)
        labels = class_labels(y)
        categorical = categorical_among(self.categorical, self.constraints)
        if _is_plain_frame(X):
            self.columns_ = Columns.learn(X, categorical)
        else:
            self._learn_columns(X, categorical)
        columns, rows = self._columns_of(X)
        if len(labels) != rows:
            raise InputError(f"The table has {rows:,} rows, but {len(labels):,} labels.")
        weight = None if sample_weight is None else row_weights(sample_weight, rows)
        classes = _classes(labels)
        is_bad = labels == classes[bad_class(classes, self.bad, getattr(y, "name", None))]
        search = checked_search(is_bad, weight, self.max_bins, self.min_share, self.missing)
        fixed = constraints_for(self.columns_, self.constraints, self.special, missing=self.missing)
        self.variables_ = [
            search.bins(column, values, constraint, self.method)
            for column, values, constraint in zip(self.columns_, columns, fixed, strict=True)
        ]
        return self

    def transform(self, X: Any) -> Floats:
        """The weight of evidence of every cell, as rows × columns."""
        values, rows = self._columns_of(X)
        evidence = np.empty((len(self.variables_), rows))
        for variable, column, out in zip(self.variables_, values, evidence, strict=True):
            variable.bins.look_up(column, variable.woe, out)
        return evidence.T

    def codes(self, X: Any) -> Ints:
        """Each cell's bin, as rows × columns: a row number in its variable's `table`."""
        columns = zip(self._columns_of(X)[0], self.variables_, strict=True)
        return np.array([variable.bins.codes(values) for values, variable in columns]).T

    @property
    def iv_(self) -> dict[str, float]:
        """The information value of each column."""
        check_is_fitted(self, "variables_")
        return {variable.name: variable.iv for variable in self.variables_}

    def table(self, variable: str | None = None) -> pl.DataFrame:
        """The bins of one variable or of all: counts, bad rate, `woe` and part of the `iv`."""
        check_is_fitted(self, "variables_")
        if variable is not None:
            require_choice("variable", variable, self.columns_.names)
        tables = [one.table() for one in self.variables_ if variable in (None, one.name)]
        return pl.concat(tables, how="vertical_relaxed")

    def _columns_of(self, X: Any) -> tuple[Iterable[Floats], int]:
        """Each column's encoded values, and the number of rows."""
        if hasattr(self, "columns_") and can_read_columnwise(self.columns_, X):
            return columnwise(self.columns_, X), len(X)
        table = self._encode(X).with_infinities()
        return table.values, len(table)

    def to_state(self) -> State:
        check_is_fitted(self, "variables_")
        variables = [variable.to_state() for variable in self.variables_]
        return {"columns": self.columns_.to_state(), "variables": variables}

    @classmethod
    def from_state(cls, state: State) -> Self:
        binner = cls()
        binner.columns_ = Columns.from_state(state["columns"])
        stored = zip(state["variables"], binner.columns_, strict=True)
        binner.variables_ = [Binned.from_state(variable, column) for variable, column in stored]
        return binner


def checked_search(
    is_bad: Flags, weight: Floats | None, max_bins: Any, min_share: Any, missing: str
) -> BinSearch:
    """A search for bins, once the labels and the limits are known to allow one."""
    require_choice("missing", missing, MISSING_RULES)
    if max_bins is not None:
        require_count("max_bins", max_bins, least=2)
    if not (isinstance(min_share, Real) and 0 <= float(min_share) <= 0.5):
        raise InputError(f"`min_share` cannot be {min_share!r}. Give a share from 0 to 0.5.")
    weighed = is_bad if weight is None else is_bad[weight > 0]
    if weighed.all() or not weighed.any():
        raise InputError("`y` holds one class only. Give both goods (0) and bads (1).")
    most = None if max_bins is None else int(max_bins)
    return BinSearch(Outcomes.weighted(is_bad, weight), most, float(min_share), missing)


def _classes(labels: NDArray[Any]) -> NDArray[Any]:
    """The first three distinct labels, sorted. Sorting all rows would take as long as binning."""
    found: list[Any] = []
    while len(labels) and len(found) < 3:
        found.append(labels[0])
        labels = labels[labels != labels[0]]
    return np.sort(np.array(found, labels.dtype))


def _is_plain_frame(table: Any) -> bool:
    """Whether the table is a pandas or Polars frame with some cells, and no name twice."""
    if not (hasattr(table, "columns") and hasattr(table, "shape")):
        return False
    return all(table.shape) and len(set(table.columns)) == table.shape[1]


def can_read_columnwise(columns: Columns, table: Any) -> bool:
    """Whether the table is a plain frame that has every one of the columns by name."""
    return columns.named and _is_plain_frame(table) and set(table.columns) >= set(columns.names)


def columnwise(columns: Columns, table: Any) -> Iterable[Floats]:
    """Each column's encoded values in turn: encoding a whole frame costs more than binning it."""
    return (_values(column, table[column.name]) for column in columns)


def _values(column: Column, cells: Any) -> Floats:
    if column.kind == "number" and str(cells.dtype).lower().startswith(("int", "uint", "float")):
        numbers = cells.to_numpy()
        if numbers.dtype.kind in "iuf":
            return numbers.astype(np.float64, copy=False)
    return column.read(as_frame({column.name: cells}).to_series(), infinite=True)[0]

"""The scikit-learn side of an estimator on mixed tables. Importing this loads scikit-learn."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Columns, EncodedTable, has_names
from finmine._tabular.examples import TrainingTable
from finmine._tabular.frames import as_column, as_frame


class TableEstimator(BaseEstimator):
    """Takes NumPy, pandas and Polars tables with text, dates and gaps, and keeps `columns_`."""

    columns_: Columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self.columns_.named:
            raise AttributeError("The estimator was fitted on columns without names.")
        return np.array(self.columns_.names, dtype=object)

    def _learn_columns(
        self, X: Any, categorical: Sequence[str | int] | None = None
    ) -> EncodedTable:
        """Set `columns_` from the training table, and encode it."""
        X = _checked(X)
        columns = Columns.learn(X, categorical)
        table = columns.encode(X)
        if not table.values.size:
            raise InputError("The table is empty. Give at least one row and one column.")
        self.columns_ = columns
        return table

    def _encode(self, X: Any) -> EncodedTable:
        """Encode a later table. One that these columns have encoded already passes through."""
        check_is_fitted(self, "columns_")
        if isinstance(X, EncodedTable):
            if X.columns != self.columns_:
                raise InputError("The table was encoded for other columns than the model's.")
            return X
        X = _checked(X)
        if not has_names(X) and X.shape[1] != len(self.columns_):
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(self.columns_)} features as input."
            )
        return self.columns_.encode(X)

    def _require_at_least(self, **least: float) -> None:
        """Refuse a setting that is not a number, or is below its least value."""
        for name, bound in least.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and float(value) >= bound):
                raise InputError(f"`{name}` cannot be {value!r}. Give a number from {bound} up.")


class TableClassifier(ClassifierMixin, TableEstimator):
    """A storable classifier. A subclass writes the four methods that are left open here.

    Its constructor may take `categorical`, the columns of numbers that are really categories.
    """

    classes_: NDArray[Any]
    _tie_order: Ints
    _only_counts: ClassVar[bool] = False

    def _fit(self, examples: TrainingTable) -> None:
        raise NotImplementedError

    def _probabilities(self, table: EncodedTable) -> Floats:
        raise NotImplementedError

    def _fitted_state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """The reverse of `_fitted_state`. `columns_` and `classes_` are set already."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : array, data frame or dict of columns
            Rows × columns. It may hold numbers, text, dates and gaps.
        y : array-like
            The class of each row, with none missing.
        sample_weight : array-like, optional
            A weight counts as that many copies of its row. Weights that average under 1 are
            scaled up to average 1.

        Returns
        -------
        self
            The fitted classifier.
        """
        labels = class_labels(y)
        table = self._learn_columns(X, getattr(self, "categorical", None))
        return self.fit_examples(TrainingTable.of(table, labels, sample_weight, self._only_counts))

    def fit_examples(self, examples: TrainingTable) -> Self:
        """Learn from rows that are encoded already, as the members of an ensemble do."""
        self.columns_, self.classes_ = examples.table.columns, examples.classes
        self._tie_order = examples.commonest_first
        self._fit(examples)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : array, data frame or dict of columns
            Rows with the training table's columns, which are matched by name if both have names.

        Returns
        -------
        ndarray
            Rows × `classes_`.
        """
        return self._probabilities(self._encode(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row. A tie goes to the commoner class.

        Parameters
        ----------
        X : array, data frame or dict of columns
            Rows with the training table's columns, which are matched by name if both have names.

        Returns
        -------
        ndarray
            A label for each row.
        """
        best = self.predict_proba(X)[:, self._tie_order].argmax(axis=1)
        return self.classes_[self._tie_order[best]]

    def to_state(self) -> State:
        check_is_fitted(self, "columns_")
        settings = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        settings.pop("n_jobs", None)  # it suits one machine, and changes no answer
        return {
            "settings": settings,
            "columns": self.columns_.to_state(),
            "classes": self.classes_.tolist(),
            "tie_order": self._tie_order,
            "fitted": self._fitted_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls()
        known = model.get_params().keys() & state["settings"].keys()
        model.set_params(**{name: state["settings"][name] for name in known})
        model.columns_ = Columns.from_state(state["columns"])
        model.classes_ = np.array(state["classes"])
        count = len(model.classes_)
        model._tie_order = stored_array(state, "tie_order", np.int64, count, within=range(count))
        model._restore(state["fitted"])
        return model


def class_labels(y: Any) -> NDArray[Any]:
    """The labels as a flat array, checked to be classes with none missing."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    if np.ma.is_masked(y):
        masked = np.count_nonzero(y.mask)
        raise InputError(f"y is masked in {masked:,} of its rows. Leave those rows out.")
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "fO" and (gaps := as_column(labels).null_count()):
        raise InputError(f"y is missing (NaN) in {gaps:,} of its rows. Leave those rows out.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("y holds infinity, which is no class. Leave those rows out.")
    check_classification_targets(labels)
    return labels


def _checked(X: Any) -> Any:
    if hasattr(X, "iloc") and any(dtype == "category" for dtype in X.dtypes):
        return X  # a Polars copy would forget which columns of numbers are categories
    if has_names(X):
        return as_frame(X)
    checked = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    # scikit-learn drops a mask, and with it the fact that those cells are missing.
    rows = X if isinstance(X, list | tuple) else [X]
    return np.ma.array(X) if any(map(np.ma.isMaskedArray, rows)) else checked

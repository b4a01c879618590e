"""The scikit-learn face of the nearest-neighbour models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, column_or_1d

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._series import as_floats
from finmine._tabular.columns import EncodedTable, has_names
from finmine._tabular.estimator import class_labels
from finmine.distance import METRICS, Window
from finmine.neighbors._best import Neighbors
from finmine.neighbors._models import Estimates, NeighborClassifier, NeighborRegressor
from finmine.neighbors._selection import LeaveOneOut
from finmine.neighbors._training_set import NeighborParams, is_table, unmasked

Fitted = TypeVar("Fitted", NeighborClassifier, NeighborRegressor)


class _KNN(BaseEstimator, Generic[Fitted]):
    _kind: ClassVar[Any]
    _model: Fitted
    scores_: Floats

    def __init__(
        self,
        k: int | str = "auto",
        *,
        metric: str = "euclidean",
        window: Window = None,
        weights: str = "uniform",
        p: float = 2,
        scale: str = "auto",
        categorical: Sequence[str | int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.k, self.metric, self.window, self.weights = k, metric, window, weights
        self.p, self.scale, self.categorical, self.n_jobs = p, scale, categorical, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes_tables = self.metric not in METRICS or not METRICS[self.metric].needs_order
        tags.input_tags.allow_nan = tags.input_tags.string = takes_tables
        tags.input_tags.three_d_array = True
        return tags

    @property
    def k_(self) -> int:
        """The number of neighbours, as given or as chosen."""
        return self._model.k

    @property
    def scale_(self) -> str:
        """How the columns or the series were scaled, as given or as chosen."""
        return self._model.members.scale

    @property
    def n_features_in_(self) -> int:
        members = self._model.members
        longest = int(members.search.members.lengths.max())
        return longest if members.space is None else len(members.space.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        space = self._model.members.space
        if space is None or not space.columns.named:
            raise AttributeError("The estimator was not fitted on columns with names.")
        return np.array(space.columns.names, dtype=object)

    def neighbors(self, X: Any) -> Neighbors:
        """The rows of the training set behind each prediction, and their distances."""
        indices, distances = self._nearest(X)
        return Neighbors(self._model.members.rows[indices], distances)

    def to_state(self) -> State:
        check_is_fitted(self)
        settings = {name: np.asarray(value).tolist() for name, value in self.get_params().items()}
        return {"settings": settings, "model": self._model.to_state(), "scores": self.scores_}

    @classmethod
    def from_state(cls, state: State) -> Self:
        estimator = cls(**state["settings"])
        estimator._model = cls._kind.from_state(state["model"])
        estimator.scores_ = stored_array(state, "scores", np.float64, None)
        return estimator

    def _fit(self, X: Any, y: NDArray[Any]) -> LeaveOneOut | None:
        params = NeighborParams(self.metric, self.window, self.p, self.scale, self.categorical)
        chooses = isinstance(self.k, str) and self.k == "auto"
        self._model = self._kind.fit(_checked(X), y, params, self.weights, 1 if chooses else self.k)
        if not chooses or len(y) == 1:
            return None
        left_out = LeaveOneOut.of(self._model, n_jobs=self.n_jobs)
        self._model = replace(self._model, k=left_out.best_k)
        return left_out

    def _nearest(self, X: Any) -> Neighbors:
        check_is_fitted(self)
        X = _checked(X)
        any_length = self._model.members.metric.needs_order
        if isinstance(X, np.ndarray) and X.shape[1:2] != (self.n_features_in_,) and not any_length:
            raise InputError(
                f"X has {X.shape[-1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self._model.members.nearest(X, self._model.k, self.n_jobs)


class KNNClassifier(ClassifierMixin, _KNN[NeighborClassifier]):
    """The class that most of the k nearest training rows have, for tables or for series.

    A table may hold text, dates and gaps. A tied vote goes to the class of the nearest row.
    `select_neighbors` chooses the metric too.

    Parameters
    ----------
    k : int or "auto", default "auto"
        How many neighbours. "auto" takes the best of 1 to 50 by leave-one-out. Beyond 20,000 rows
        (2,000 under DTW), a fixed sample of that size is left out in turn.
    metric : str, default "euclidean"
        One of `finmine.distance.METRICS`.
    window : int, float or None, default None
        How far DTW may shift a series: an int is steps, and a float is a share of the length.
    weights : {"uniform", "distance", "exponential"}, default "uniform"
        A neighbour at distance d counts 1, 1 / d or exp(-d).
    p : float, default 2
        The power of "minkowski".
    scale : {"auto", "standard", "range", "rank", "z_normalize", "none"}, default "auto"
        "standard", "range" and "rank" scale each column, and "z_normalize" each series. "auto"
        leaves series as they are, and also columns of numbers in one unit, where none has over
        three times the spread of the one beside it. It scales any other table as suits the metric.
    categorical : list of str or int, optional
        The names or places of columns whose numbers are codes.
    draw : bool, default False
        Whether `predict` draws each class at random, in proportion to the vote.
    random_state : int or None, default 0
        The seed of those draws.
    n_jobs : int, optional
        How many threads to use. The default is every core. No answer depends on it.

    Attributes
    ----------
    k_ : int
        The number of neighbours, as given or as chosen.
    scale_ : str
        The scale, as given or as chosen.
    scores_ : ndarray
        With `k="auto"`, the leave-one-out accuracy of k = 1, 2, 3 and so on.
    classes_ : ndarray
        The classes, sorted.
    n_features_in_ : int
        The columns of the table, or the steps of the longest series.
    feature_names_in_ : ndarray
        The names of the columns, if they had any.

    References
    ----------
    Cover and Hart (1967). Nearest neighbor pattern classification. IEEE Transactions on Information
    Theory 13(1), 21-27.

    Examples
    --------

    >>> bumps = [[0, 2, 0, 0], [0, 0, 2, 0], [0, -2, 0, 0], [0, 0, -2, 0]]
    >>> model = KNNClassifier(metric="dtw").fit(bumps, ["up", "up", "down", "down"])
    >>> model.k_, model.predict([[0, 0, 0, 3, 0]]).tolist()
    (1, ['up'])
    """

    _kind = NeighborClassifier

    def __init__(
        self,
        k: int | str = "auto",
        *,
        metric: str = "euclidean",
        window: Window = None,
        weights: str = "uniform",
        p: float = 2,
        scale: str = "auto",
        categorical: Sequence[str | int] | None = None,
        draw: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.k, self.metric, self.window, self.weights = k, metric, window, weights
        self.p, self.scale, self.categorical, self.n_jobs = p, scale, categorical, n_jobs
        self.draw, self.random_state = draw, random_state

    @property
    def classes_(self) -> NDArray[Any]:
        return self._model.classes

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows or series of X, with their classes."""
        left_out = self._fit(X, class_labels(y))
        self.scores_ = np.empty(0) if left_out is None else 1 - left_out.losses.mean(axis=0)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, as rows × `classes_`."""
        neighbors = self._nearest(X)
        return self._model.vote(neighbors).shares

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row or series."""
        neighbors = self._nearest(X)
        if not self.draw:
            return self._model.predict(neighbors)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        return self.classes_[self._model.draw(neighbors, rng)]


class KNNRegressor(RegressorMixin, _KNN[NeighborRegressor]):
    """The mean outcome of the k nearest training rows, with an error bar and an interval.

    It takes series, or a table that may hold text, dates and gaps.

    Parameters
    ----------
    k : int or "auto", default "auto"
        How many neighbours. "auto" takes the best of 1 to 50 by leave-one-out. Beyond 20,000 rows
        (2,000 under DTW), a fixed sample of that size is left out in turn.
    metric : str, default "euclidean"
        One of `finmine.distance.METRICS`.
    window : int, float or None, default None
        How far DTW may shift a series: an int is steps, and a float is a share of the length.
    weights : {"uniform", "distance", "exponential"}, default "uniform"
        A neighbour at distance d counts 1, 1 / d or exp(-d).
    p : float, default 2
        The power of "minkowski".
    scale : {"auto", "standard", "range", "rank", "z_normalize", "none"}, default "auto"
        "standard", "range" and "rank" scale each column, and "z_normalize" each series. "auto"
        leaves series as they are, and also columns of numbers in one unit, where none has over
        three times the spread of the one beside it. It scales any other table as suits the metric.
    categorical : list of str or int, optional
        The names or places of columns whose numbers are codes.
    n_jobs : int, optional
        How many threads to use. The default is every core. No answer depends on it.

    Attributes
    ----------
    k_ : int
        The number of neighbours, as given or as chosen.
    scale_ : str
        The scale, as given or as chosen.
    scores_ : ndarray
        With `k="auto"`, the leave-one-out mean squared error of k = 1, 2, 3 and so on.
    n_features_in_ : int
        The columns of the table, or the steps of the longest series.
    feature_names_in_ : ndarray
        The names of the columns, if they had any.

    Examples
    --------

    >>> model = KNNRegressor(k=3).fit([[1], [2], [3], [9]], [10, 20, 30, 90])
    >>> model.predict([[2]]).tolist(), model.error_bar([[2]]).tolist()
    ([20.0], [10.0])
    """

    _kind = NeighborRegressor

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows or series of X, with their outcomes."""
        if y is None:
            raise InputError("A regressor requires y to be passed, but the target y is None.")
        y = as_floats(y, "y") if np.ma.isMaskedArray(y) else y
        y = check_array(column_or_1d(y, warn=True), dtype=float, ensure_2d=False, input_name="y")
        self.scores_ = np.empty(0)
        if (left_out := self._fit(X, y)) is not None:
            self.scores_ = left_out.losses.mean(axis=0)
            self._model = self._model.calibrated(left_out.neighbors)
        return self

    def predict(self, X: Any) -> Floats:
        """The prediction for each row or series."""
        return self._estimates(X).predictions

    def error_bar(self, X: Any) -> Floats:
        """sqrt(Σ (yᵢ - ŷ)² / (k - 1)) over the neighbours of each row, and NaN for k = 1."""
        return self._estimates(X).error_bars

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """Bounds, low and high, for a share `level` of outcomes, calibrated by leave-one-out."""
        estimates = self._estimates(X)
        self._model = self._model.calibrated(n_jobs=self.n_jobs)
        return self._model.calibrate().interval(estimates, level)

    def _estimates(self, X: Any) -> Estimates:
        neighbors = self._nearest(X)
        return self._model.estimate(neighbors)


def _checked(X: Any) -> Any:
    X = unmasked(X)
    if not issparse(X) and (has_names(X) or isinstance(X, EncodedTable) or not is_table(X)):
        return X
    if isinstance(X, list | tuple) and X and np.asarray(X[0]).dtype.kind in "UO":
        X = np.array(X, dtype=object)  # or NumPy would turn numbers and None into text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")

"""scikit-learn's tree ensembles, for mixed tables, and kept as a storable `Forest`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from finmine._core.arrays import Floats, Ints
from finmine._core.parallel import thread_count
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine.tree._forest import Forest
from finmine.tree._imported import from_boosting, from_random_forest

_MOST_FLAGS = 32
_MOST_CATEGORIES = 255
_CHECKED_ROWS = 200
_LARGEST_SINGLE = 1e30  # scikit-learn sums the cells in single precision


class _Ensemble(TableClassifier):
    forest_: Forest

    def _grow(self, table: EncodedTable, y: Ints, weights: Floats | None) -> Forest:
        """A forest for the classes 0, 1 …, all of which are in `y`."""
        raise NotImplementedError

    def _fit(self, examples: TrainingTable) -> None:
        order = examples.commonest_first
        present = order[: np.count_nonzero(examples.class_weights)]
        rows = np.flatnonzero(examples.weights)
        weights = examples.weights[rows]
        y = np.argsort(order)[examples.y[rows]]
        forest = self._grow(examples.table.take(rows), y, None if all(weights == 1) else weights)
        absent = 0.0 if forest.combine == "mean" else -1e3
        values = np.full((len(forest.values), len(order)), absent)
        values[:, present] = forest.values[:, : len(present)]
        self.forest_ = replace(forest, values=values)

    def _probabilities(self, table: EncodedTable) -> Floats:
        return self.forest_.probabilities(table)

    def _fitted_state(self) -> State:
        return {"forest": self.forest_.to_state()}

    def _restore(self, state: State) -> None:
        self.forest_ = Forest.from_state(state["forest"], self.columns_, len(self.classes_))


class RandomForest(_Ensemble):
    """A random forest. Each tree draws at most `max_rows` rows, which bounds time and file size.

    The 32 commonest categories of a column each get a flag.

    >>> loans = {"home": ["own", "rent", None] * 30}
    >>> RandomForest().fit(loans, [0, 1, 1] * 30).predict({"home": ["Own", None]}).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_trees: int = 100,
        *,
        max_depth: int | None = None,
        min_leaf: int = 5,
        max_rows: int | None = None,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.max_rows = max_rows
        self.categorical = categorical
        self.random_state = random_state

    def _grow(self, table: EncodedTable, y: Ints, weights: Floats | None) -> Forest:
        self._require_at_least(n_trees=1, min_leaf=1)
        features = [
            (index, code)
            for index, column in enumerate(table.columns)
            for code in (
                _commonest(table.values[index], _MOST_FLAGS) if column.is_categorical else [np.nan]
            )
        ]
        X = np.empty((len(table), len(features)), np.float32, order="F")
        for place, (index, code) in enumerate(features):
            values = table.values[index].clip(-_LARGEST_SINGLE, _LARGEST_SINGLE)
            X[:, place] = np.where(np.isnan(values + code), values, values == code)
        model = RandomForestClassifier(
            self.n_trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            max_samples=self.max_rows if (self.max_rows or len(y)) < len(y) else None,
            n_jobs=thread_count(),
            random_state=self.random_state,
        ).fit(X, y, weights)
        return from_random_forest(model, *map(np.array, zip(*features, strict=True)))


class BoostedTrees(_Ensemble):
    """Gradient boosted trees. Above 10,000 rows, a tenth is held out to stop the rounds early.

    A split looks at a `feature_share` of the columns, and `l2` shrinks the leaves. Beyond a
    column's 255 commonest categories, the rest count as missing.

    >>> loans = {"home": ["own", "rent", None] * 30}
    >>> BoostedTrees().fit(loans, [0, 1, 1] * 30).predict({"home": ["Own", None]}).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_trees: int = 100,
        *,
        learning_rate: float = 0.1,
        max_depth: int | None = None,
        max_leaves: int = 31,
        min_leaf: int = 20,
        l2: float = 0.0,
        feature_share: float = 1.0,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.l2 = l2
        self.feature_share = feature_share
        self.categorical = categorical
        self.random_state = random_state

    def _grow(self, table: EncodedTable, y: Ints, weights: Floats | None) -> Forest:
        self._require_at_least(n_trees=1, learning_rate=0, max_leaves=2, min_leaf=1, l2=0)
        categorical, X = table.columns.is_categorical, table.values.copy()
        for values, is_categorical in zip(X, categorical, strict=True):
            if is_categorical:
                values[~np.isin(values, _commonest(values, _MOST_CATEGORIES))] = np.nan
            if np.isnan(values).all():
                values[:] = 0  # scikit-learn cannot bin a column with no value
        model = HistGradientBoostingClassifier(
            max_iter=self.n_trees,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaves,
            min_samples_leaf=self.min_leaf,
            l2_regularization=self.l2,
            max_features=float(self.feature_share),
            categorical_features=categorical,
            early_stopping="auto" if np.bincount(y).min() >= 100 else False,
            random_state=self.random_state,
        ).fit(X.T, y, weights)
        forest, sample = from_boosting(model), table.take(np.arange(min(len(y), _CHECKED_ROWS)))
        if not np.allclose(forest.probabilities(sample), model.predict_proba(X.T[: len(sample)])):
            raise RuntimeError("This version of scikit-learn keeps its trees in an unknown form.")
        return forest


def _commonest(codes: Floats, most: int) -> Floats:
    """The codes of at most `most` categories, and of at least one."""
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=1)
    kept = np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts), 1, most)]
    return kept.astype(np.float64)

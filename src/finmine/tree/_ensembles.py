"""scikit-learn's tree ensembles on mixed tables, converted to a `Forest` that needs no pickle."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from threadpoolctl import threadpool_limits

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.parallel import thread_count
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine.tree._forest import LEAF, Forest

_MOST_FLAGS = 32
_MOST_CATEGORIES = 255
_CHECKED_ROWS = 200
_LARGEST_SINGLE = 1e30  # scikit-learn sums the cells in single precision


class _Ensemble(TableClassifier):
    n_jobs: int | None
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
        return self.forest_.probabilities(table, self.n_jobs)

    def _fitted_state(self) -> State:
        return {"forest": self.forest_.to_state()}

    def _restore(self, state: State) -> None:
        self.forest_ = Forest.from_state(state["forest"], self.columns_, len(self.classes_))


class RandomForest(_Ensemble):
    """scikit-learn's random forest, for tables with text and gaps, and storable without pickle.

    The 32 commonest categories of a column each get a flag.

    Parameters
    ----------
    n_trees : int, default=100
        The number of trees.
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_leaf : int, default=5
        The fewest rows in a leaf.
    max_rows : int, optional
        The most rows that a tree draws, which bounds the time and the size of the model.
    categorical : sequence of str or int, optional
        The columns of numbers that are really categories, by name or by position.
    random_state : int or None, default=0
        The seed for the draws of rows and columns.
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Attributes
    ----------
    forest_ : Forest
        The fitted model as flat arrays.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.
    columns_ : Columns
        The name, the type and the categories of each training column.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45(1), 5-32.

    Examples
    --------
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
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.max_rows = max_rows
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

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
            n_jobs=thread_count(self.n_jobs),
            random_state=self.random_state,
        ).fit(X, y, weights)
        return from_random_forest(model, *map(np.array, zip(*features, strict=True)))


class BoostedTrees(_Ensemble):
    """scikit-learn's histogram gradient boosting, for tables with text and gaps, and storable.

    Above 10,000 rows, a tenth is held out to stop the rounds early. Beyond a column's 255
    commonest categories, the rest count as missing.

    Parameters
    ----------
    n_trees : int, default=100
        The most rounds of boosting.
    learning_rate : float, default=0.1
        The factor by which each tree's values are shrunk.
    max_depth : int, optional
        The most splits from the root to a leaf.
    max_leaves : int, default=31
        The most leaves of a tree.
    min_leaf : int, default=20
        The fewest rows in a leaf.
    l2 : float, default=0.0
        The L2 penalty on the values of the leaves.
    feature_share : float, default=1.0
        The share of the columns that each split looks at.
    categorical : sequence of str or int, optional
        The columns of numbers that are really categories, by name or by position.
    random_state : int or None, default=0
        The seed for the held-out rows and the draws of columns.
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Attributes
    ----------
    forest_ : Forest
        The fitted model as flat arrays.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.
    columns_ : Columns
        The name, the type and the categories of each training column.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of
    Statistics 29(5), 1189-1232.

    Examples
    --------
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
        n_jobs: int | None = None,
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
        self.n_jobs = n_jobs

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
        )
        with _openmp_threads(self.n_jobs):
            model.fit(X.T, y, weights)
            expected = model.predict_proba(X.T[:_CHECKED_ROWS])
        forest, sample = from_boosting(model), table.take(np.arange(min(len(y), _CHECKED_ROWS)))
        if not np.allclose(forest.probabilities(sample), expected):
            raise RuntimeError("This version of scikit-learn keeps its trees in an unknown form.")
        return forest


def _openmp_threads(n_jobs: int | None) -> AbstractContextManager[Any]:
    """Limit scikit-learn's boosting, which has no `n_jobs`. None keeps the limit in force."""
    return nullcontext() if n_jobs is None else threadpool_limits(thread_count(n_jobs), "openmp")


def _commonest(codes: Floats, most: int) -> Floats:
    """The codes of at most `most` categories, and of at least one."""
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=1)
    kept = np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts), 1, most)]
    return kept.astype(np.float64)


def from_random_forest(
    model: Any, sources: Ints | None = None, codes: Floats | None = None
) -> Forest:
    """The trees of a `RandomForestClassifier`.

    Feature i is column `sources[i]`: the number itself if `codes[i]` is NaN, and else a flag for
    that category. By default each feature is a column of numbers.
    """
    sources = np.arange(model.n_features_in_) if sources is None else sources
    codes = np.full(len(sources), np.nan) if codes is None else codes
    trees = []
    for tree in (member.tree_ for member in model.estimators_):
        splits = tree.children_left >= 0
        features, cuts = tree.feature[splits], tree.threshold[splits]
        left, right = tree.children_left[splits], tree.children_right[splits]
        is_flag = ~np.isnan(codes[features])
        nodes = _nodes(
            splits,
            sources[features],
            np.ones(len(cuts), np.int64),
            np.where(is_flag, left, right),
            np.where(tree.missing_go_to_left[splits], left, right),
        )
        tests = np.where(is_flag, codes[features], _before_rounding(cuts))
        targets = np.where(is_flag & (cuts < 1), right, left)
        trees.append(_tree(nodes, tests, targets, tree.value[:, 0] * ~splits[:, None], "mean"))
    return Forest.joined(trees)


def from_boosting(model: Any) -> Forest:
    """The trees of a `HistGradientBoostingClassifier` whose categories, if any, are codes.

    scikit-learn has no public view of these trees, so compare the two models' predictions.
    """
    columns, categories = np.arange(model.n_features_in_), []
    if model.is_categorical_ is not None:  # it then moves the categories to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        categories = [codes[~np.isnan(codes)] for codes in encoder.categories_]
    n_classes = max(2, len(model.classes_))
    trees = []
    for round_, predictors in enumerate(model._predictors):
        for output, predictor in enumerate(predictors):
            values = np.zeros((len(predictor.nodes), n_classes))
            start = model._baseline_prediction[0, output] if round_ == 0 else 0.0
            values[:, 1 if n_classes == 2 else output] = predictor.nodes["value"] + start
            trees.append(_boosted_tree(predictor, values, columns, categories))
    return Forest.joined(trees)


def _boosted_tree(
    predictor: Any, values: Floats, columns: Ints, categories: list[Floats]
) -> Forest:
    splits = predictor.nodes["is_leaf"] == 0
    own = predictor.nodes[splits]
    missing = np.where(own["missing_go_to_left"], own["left"], own["right"])
    # An unknown category goes with the missing ones, so only those that go the other way are named.
    targets = np.where(own["is_categorical"], own["left"] + own["right"] - missing, own["left"])
    tests = list(own["num_threshold"][:, None])
    for place in np.flatnonzero(own["is_categorical"]):
        node = own[place]
        codes = categories[node["feature_idx"]]
        words, bits = np.divmod(np.arange(len(codes)), 32)
        goes_left = predictor.raw_left_cat_bitsets[node["bitset_idx"]][words] >> bits & 1
        tests[place] = codes[goes_left != node["missing_go_to_left"]]
    n_tests = np.array([len(each) for each in tests], np.int64)
    otherwise = np.where(own["is_categorical"], missing, own["right"])
    nodes = _nodes(splits, columns[own["feature_idx"]], n_tests, otherwise, missing)
    all_tests = np.concatenate([np.empty(0), *tests])
    return _tree(nodes, all_tests, targets.repeat(n_tests), values * ~splits[:, None], "log_odds")


def _nodes(splits: Flags, columns: Ints, n_tests: Ints, otherwise: Ints, missing: Ints) -> Ints:
    nodes = np.tile([LEAF, 0, 0, 0, 0], (len(splits), 1))
    stops = n_tests.cumsum()
    nodes[splits] = np.column_stack([columns, stops - n_tests, stops, otherwise, missing])
    return nodes


def _tree(nodes: Ints, tests: Floats, targets: Ints, values: Floats, combine: Any) -> Forest:
    root = np.zeros(1, np.int32)
    return Forest(root, nodes.astype(np.int32), tests, targets.astype(np.int32), values, combine)


def _before_rounding(cuts: Floats) -> Floats:
    """The forest rounds values to single precision: the greatest that then still pass each cut."""
    below = cuts.astype(np.float32)
    below = np.where(below > cuts, np.nextafter(below, np.float32(-np.inf)), below)
    with np.errstate(over="ignore"):
        halfway = below.astype(np.float64) / 2 + np.nextafter(below, np.float32(np.inf)) / 2.0
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)

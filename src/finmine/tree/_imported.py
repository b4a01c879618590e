"""Fitted scikit-learn ensembles as a `Forest`, which can be stored without pickle."""

from typing import Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.tree._forest import LEAF, Forest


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

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from finmine._tabular.folds import (
    fold_splits,
    latest_holdout,
    random_splits,
    stratified_folds,
    stratified_holdout,
)


def labels(seed, n_rows=203):
    return np.random.default_rng(seed).choice(3, n_rows, p=[0.6, 0.3, 0.1])


@pytest.mark.parametrize("seed", range(8))
def test_folds_are_those_of_scikit_learn(seed):
    y, n_folds = labels(seed), 2 + seed
    expected = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y)
    for ours, theirs in zip(fold_splits(stratified_folds(y, n_folds, seed)), expected, strict=True):
        np.testing.assert_array_equal(ours.train, theirs[0])
        np.testing.assert_array_equal(ours.test, theirs[1])


def test_fewer_rows_than_folds_are_each_scored_once():
    splits = fold_splits(stratified_folds(np.array([1, 0, 1]), 5, seed=0))
    assert sorted(split.test.tolist() for split in splits) == [[0], [1], [2]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("make", "size"), [(stratified_folds, 4), (stratified_holdout, 0.3)])
def test_a_group_stays_together_however_the_classes_are_spelled(make, size, seed):
    y = labels(seed)
    groups = np.random.default_rng(seed).permutation(len(y)) // 3
    part = make(y, size, seed, groups)
    assert all(len(set(part[groups == group])) == 1 for group in set(groups))
    assert all(set(y[part == value]) == {0, 1, 2} for value in set(part))
    np.testing.assert_array_equal(part, make(np.array(["z", "a", "m"])[y], size, seed, groups))


def test_a_holdout_takes_its_share_of_each_class_but_never_all():
    y = np.repeat([0, 1, 2], [100, 10, 1])
    assert np.bincount(y, stratified_holdout(y, 0.7, seed=0)).tolist() == [70, 7, 0]


def test_random_splits_take_the_stated_rows_of_each_class():
    y = labels(0)
    splits = random_splits(y, 3, train_size=5, test_size=4, seed=0)
    assert len({tuple(split.train) for split in splits}) == 3
    for train, test in splits:
        assert np.bincount(y[train]).tolist() == [5, 5, 5]
        assert np.bincount(y[test]).tolist() == [4, 4, 4]
        assert not set(train) & set(test)


def test_the_latest_rows_are_held_out_in_whole_times():
    time = np.array([3.0, 1, 2, 3, 1, 2, 2, 1, 3, 1])
    np.testing.assert_array_equal(latest_holdout(time, 0.25), time == 3)

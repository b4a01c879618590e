"""Ways to hold series out, each of which keeps the classes in proportion."""

from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Ints


class Split(NamedTuple):
    """The rows to learn from, and the rows to score."""

    train: Ints
    test: Ints


def folds(y: Ints, count: int, seed: int) -> list[Split]:
    """Every row is scored once.

    >>> [len(test) for _, test in folds(np.array([0, 0, 0, 1, 1, 1]), 3, seed=0)]
    [2, 2, 2]
    """
    dealt = np.concatenate(_shuffled_classes(y, np.random.default_rng(seed)))
    tests = [np.sort(dealt[fold::count]) for fold in range(min(count, len(y)))]
    return [Split(np.setdiff1d(dealt, test), test) for test in tests]


def random_splits(
    y: Ints, count: int, train_size: float, test_size: int | None, seed: int
) -> list[Split]:
    """Of each class, `train_size` rows (or that share) to learn, and `test_size` or the rest."""
    rng, splits = np.random.default_rng(seed), []
    for _ in range(count):
        train, test = [], []
        for rows in _shuffled_classes(y, rng):
            size = max(round(train_size * len(rows)), 1) if train_size < 1 else int(train_size)
            train.append(rows[:size])
            test.append(rows[size:][:test_size])
        splits.append(Split(np.sort(np.concatenate(train)), np.sort(np.concatenate(test))))
    return splits


def by_first_row(y: Ints) -> Ints:
    """The classes in the order in which they appear, which their spelling cannot change."""
    return y[np.sort(np.unique(y, return_index=True)[1])]


def _shuffled_classes(y: Ints, rng: np.random.Generator) -> list[Ints]:
    return [rng.permutation(np.flatnonzero(y == label)) for label in by_first_row(y)]

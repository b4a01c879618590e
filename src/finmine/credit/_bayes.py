"""Naive Bayes on a table of numbers and categories."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.columns import Encoded
from finmine._core.estimator import TableClassifier
from finmine._core.examples import Examples
from finmine._core.stored import State, stored_array

_LEAST_VARIANCE = 1e-9
"""As a share of the column's variance over all classes."""


class NaiveBayes(TableClassifier):
    """Takes the columns as independent within each class, and numbers as Gaussian.

    A category's probability in a class is the m-estimate `(n_c + m p) / (n + m)`, where p is its
    share of all rows. A class's variance is likewise drawn towards the column's by `m` rows. That a
    cell is missing is evidence too, if training had such gaps. An unseen category is none.

    >>> loans = {"home": ["own", "own", "own", "rent"], "age": [50, 41, 23, 25]}
    >>> model = NaiveBayes().fit(loans, ["good", "good", "bad", "bad"])
    >>> model.predict({"home": ["rent", "boat"], "age": [None, 47]}).tolist()
    ['bad', 'good']
    """

    def __init__(self, m: float = 2.0, *, categorical: Sequence[str | int] | None = None) -> None:
        self.m = m
        self.categorical = categorical

    def _fit(self, examples: Examples) -> None:
        self._require_at_least(m=0)
        self._log_prior = _log(examples.class_weights / examples.weights.sum())
        self._evidence, self._gaussians = [], []
        for column, values in zip(self.columns_, examples.table.values, strict=True):
            slots = _slots(values, column.is_categorical)
            self._evidence.append(_evidence(slots, _n_slots(column.keys), examples, self.m))
            numbers = np.full(len(values), np.nan) if column.is_categorical else values
            self._gaussians.append(_gaussians(numbers, examples, self.m))

    def _probabilities(self, table: Encoded) -> Floats:
        scores = np.repeat(self._log_prior[:, None], len(table), axis=1)
        parts = zip(self.columns_, table.values, self._evidence, self._gaussians, strict=True)
        for column, values, evidence, gaussians in parts:
            if evidence.any():
                scores += evidence.take(_slots(values, column.is_categorical), axis=1)
            if gaussians.any():
                means, deviations = gaussians[:, :, None]
                distances = np.clip((values - means) / deviations, -1e6, 1e6)
                scores -= np.where(np.isnan(values), 0, distances**2 / 2 + np.log(deviations))
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def _fitted_state(self) -> State:
        pairs = zip(self._evidence, self._gaussians, strict=True)
        columns = [{"evidence": evidence, "gaussians": gaussians} for evidence, gaussians in pairs]
        return {"log_prior": self._log_prior, "columns": columns}

    def _restore(self, state: State) -> None:
        n_classes = len(self.classes_)
        self._log_prior = stored_array(state, "log_prior", np.float64, n_classes)
        self._evidence, self._gaussians = [], []
        for column, part in zip(self.columns_, state["columns"], strict=True):
            shape = n_classes, _n_slots(column.keys)
            self._evidence.append(stored_array(part, "evidence", np.float64, *shape))
            self._gaussians.append(stored_array(part, "gaussians", np.float64, 2, n_classes))


def _slots(values: Floats, categorical: bool) -> Ints:
    """0 for a missing cell, 1 for any number or an unseen category, and then the categories."""
    if categorical:
        return np.nan_to_num(values, nan=-2).astype(np.int64) + 2
    return (~np.isnan(values)).astype(np.int64)


def _n_slots(keys: Sequence[str]) -> int:
    return len(keys) + 2


def _evidence(slots: Ints, n_slots: int, examples: Examples, m: float) -> Floats:
    """The log probability of each slot in each class, or 0 for a slot that training never met."""
    n_classes = len(examples.classes)
    counts = np.bincount(examples.y * n_slots + slots, examples.weights, n_classes * n_slots)
    counts = counts.reshape(n_classes, n_slots)
    overall = counts.sum(axis=0) / counts.sum()
    sizes = np.maximum(counts.sum(axis=1, keepdims=True) + m, 1e-300)
    return np.where((overall > 0) & (overall < 1), _log((counts + m * overall) / sizes), 0.0)


def _gaussians(values: Floats, examples: Examples, m: float) -> Floats:
    """The classes' means and deviations, or zeros if the column has no two different numbers."""
    n_classes = len(examples.classes)
    known = ~np.isnan(values) & (examples.weights > 0)
    values, y, weights = values[known], examples.y[known], examples.weights[known]
    if not len(values) or values.min() == values.max():
        return np.zeros((2, n_classes))
    unit = np.abs(values).max()  # in this unit no square overflows
    centre = np.average(values / unit, weights=weights)
    values = values / unit - centre
    spread = np.average(values**2, weights=weights)
    sizes = np.maximum(np.bincount(y, weights, n_classes), 1e-300)
    means = np.bincount(y, weights * values, n_classes) / sizes
    squares = np.bincount(y, weights * (values - means[y]) ** 2, n_classes)
    variances = np.maximum((squares + m * spread) / (sizes + m), _LEAST_VARIANCE * spread)
    return unit * np.array([centre + means, np.sqrt(variances)])


def _log(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, 1e-300))

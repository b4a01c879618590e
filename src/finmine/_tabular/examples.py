"""Labelled rows, ready for any learner, in a form that owes nothing to their order."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._series import canonical_order
from finmine._tabular.columns import EncodedTable

Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class TrainingTable:
    """An encoded table, with each row's class (a place in `classes`) and weight.

    A weight counts as that many copies of its row. An ensemble therefore draws a sample with
    `reweighted(times_drawn)`, and its members share whatever the first of them `prepared`.
    """

    table: EncodedTable
    y: Ints
    weights: Floats
    classes: NDArray[Any]
    _prepared: dict[Any, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, table: EncodedTable, labels: Any, weights: Any = None, counting: bool = False
    ) -> Self:
        """Put the rows in canonical order, and leave out those of weight 0.

        A learner that only does `counting` is spared the sort, unless the order could still show:
        in the rounding of weights, or in a tie between classes.
        """
        classes = np.unique(labels)
        y = classes.searchsorted(labels)
        weights = row_weights(weights, len(table))
        if len(y) != len(table):
            raise InputError(f"The table has {len(table):,} rows, but {len(y):,} labels.")
        if counting and (weights == 1).all() and len(set(np.bincount(y))) == len(classes):
            return cls(table, y, weights, classes)
        rows = canonical_order(table.values.T, weights, classes=y)
        rows = rows if weights.all() else rows[weights[rows] > 0]
        return cls(table.take(rows), y[rows], weights[rows], classes)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def class_weights(self) -> Floats:
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def commonest_first(self) -> Ints:
        """The classes by falling weight. Equals go by their first rows, never by their labels."""
        first = np.full(len(self.classes), len(self))
        np.minimum.at(first, self.y, np.arange(len(self)))
        return np.lexsort((first, -self.class_weights))

    def reweighted(self, weights: Any) -> Self:
        """The same rows, in the order that they have here, with other weights. Some may be 0."""
        return replace(self, weights=row_weights(weights, len(self)))

    def prepared(self, key: Any, prepare: Callable[[], Prepared]) -> Prepared:
        """What `prepare` gives, computed once for these rows and all their reweightings."""
        if key not in self._prepared:
            self._prepared[key] = prepare()
        return self._prepared[key]


def row_weights(weights: Any, n_rows: int) -> Floats:
    """Checked weights. Shares, which average less than 1, are scaled up to count as rows.

    >>> row_weights([0.25, 0.75, 0], 3).tolist()
    [0.5, 1.5, 0.0]
    """
    if weights is None:
        return np.ones(n_rows)
    weights = np.ma.filled(np.asanyarray(weights).astype(np.float64), np.nan)
    if weights.shape != (n_rows,):
        raise InputError(f"Give one weight for each of the {n_rows:,} rows, not {weights.shape}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("A weight is missing, infinite or negative. Use numbers from 0 up.")
    if not weights.any():
        raise InputError("Every weight is zero. Give some rows a positive weight.")
    return weights / min(1.0, np.sort(weights[weights > 0]).mean())

"""The first two steps of grouping, features and distances, which any method can then share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._chance import points_have_groups, returns_have_groups, shapes_have_groups
from finmine.cluster._fitted import FittedView
from finmine.cluster._handful import plain_groups
from finmine.cluster._rows import Rows
from finmine.cluster._view import View


@dataclass(frozen=True, eq=False)
class Sample:
    """Stocks in the order that their data decides. Item i is row `rows[i]` of the input.

    There is no `matrix` of distances if it would not fit the budget. A sample that
    `is_drawn` stands for many more.
    """

    rows: Ints
    data: Rows
    fitted: FittedView
    features: Rows
    matrix: Floats | None
    has_groups: bool
    is_drawn: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def distances(self) -> Floats:
        assert self.matrix is not None, "only the sparse graph works without a matrix"
        return self.matrix

    def take(self, items: Ints) -> Self:
        """Only these items, which are in rising order."""
        if len(items) == len(self):
            return self
        return replace(
            self,
            rows=self.rows[items],
            data=self.data[items],
            features=self.features[items],
            matrix=None if self.matrix is None else self.matrix[np.ix_(items, items)],
        )


def measure(series: Rows, rows: Ints, view: View) -> Sample:
    """Turn some rows into features and distances, and test whether they hold any groups."""
    data, rng = series[rows], np.random.default_rng(view.seed)
    fitted, features = FittedView.fit_transform(view, data)
    distances = distances_within(features, fitted)
    if view.by == "returns":
        has_groups = plain_groups(data) is not None or returns_have_groups(data, rng)
    elif view.by == "shape":
        has_groups = shapes_have_groups(features, rng)
    else:
        has_groups = points_have_groups(distances, rng)
    return Sample(rows, data, fitted, features, distances, has_groups, len(rows) < len(series))


def distances_within(features: Rows, fitted: FittedView) -> Floats:
    """The matrix of every pair."""
    distances = fitted.distances(features)
    np.fill_diagonal(distances, 0)  # a constant series does not correlate even with itself
    return distances

"""The first two steps of grouping, features and distances, which any method can then share."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster._chance import points_have_groups, returns_have_groups, shapes_have_groups
from finmine.cluster._fitted import FittedView
from finmine.cluster._labels import data_order, require_k
from finmine.cluster._rows import Rows, as_rows, require_finite
from finmine.cluster._view import View


@dataclass(frozen=True, eq=False)
class Sample:
    """Stocks in the order that their data decides. Item i is row `rows[i]` of the input."""

    rows: Ints
    data: Rows
    fitted: FittedView
    features: Rows
    distances: Floats
    has_groups: bool

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, items: Ints) -> Self:
        """Only these items, which are in rising order."""
        if len(items) == len(self):
            return self
        return replace(
            self,
            rows=self.rows[items],
            data=self.data[items],
            features=self.features[items],
            distances=self.distances[np.ix_(items, items)],
        )


def measure(data: Any, view: View) -> Sample:
    """Turn data into features and distances, and test whether it holds any groups."""
    series = as_rows(data)
    if len(series) < 2:
        raise InputError("There is only one series, and grouping needs at least two.")
    if view.k is not None:
        require_k(view.k, len(series))
    require_finite(series)
    rows = data_order(series)
    series = series[rows]
    fitted, features = FittedView.fit_transform(view, series)
    distances, rng = fitted.distances(features), np.random.default_rng(view.seed)
    np.fill_diagonal(distances, 0)  # a constant series does not correlate even with itself
    if view.by == "returns":
        has_groups = returns_have_groups(series, rng)
    elif view.by == "shape":
        has_groups = shapes_have_groups(features, rng)
    else:
        has_groups = points_have_groups(distances, rng)
    return Sample(rows, series, fitted, features, distances, has_groups)

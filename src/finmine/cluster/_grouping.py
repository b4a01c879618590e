"""The groups that a view found, and where a newcomer belongs among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._rows import Rows, as_rows
from finmine.cluster._view import FittedView, View

_CLOSEST_MEMBERS = 5


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of n stocks or series. Every index and row follows the order of the input.

    labels: 0 … k-1 by falling size, or -1 for an outlier or a stock in no group.
    distances: n × n, between the `features` that `fitted` made of the data.
    silhouettes: for each stock, and 0 where the label is -1.
    typical: for each group, the member with the least total distance to the others.
    tree: a SciPy linkage matrix over all n, if the method grows one. Outliers that were set
        aside beforehand hang from its root.
    has_groups: False when data with no groups would split as well as this does.
    why_k: how k was chosen, in a sentence.
    outliers: for each stock that was set aside, the reason.
    """

    labels: Ints
    k: int
    has_groups: bool
    why_k: str
    distances: Floats = field(repr=False)
    silhouettes: Floats = field(repr=False)
    typical: Ints = field(repr=False)
    tree: Floats | None = field(repr=False)
    outliers: Mapping[int, str] = field(repr=False)
    features: Rows = field(repr=False)
    fitted: FittedView = field(repr=False)

    @property
    def view(self) -> View:
        """The settings that were used."""
        return self.fitted.view


def nearest_group(newcomers: Any, grouping: Grouping) -> Ints:
    """The group of each newcomer: the one whose five closest members are closest on average.

    `newcomers` is data of the kind and on the days that made the grouping, with NaN on the days
    that a newcomer lacks. Each is compared with the members on its own days alone. The answer
    is -1 only when there are no groups.

    >>> from finmine.cluster import group_by_shape
    >>> rising, falling = [1, 2, 3, 4, 5], [5, 4, 3, 2, 1]
    >>> grouping = group_by_shape([rising, rising, rising, falling, falling], k=2)
    >>> nearest_group([[np.nan, np.nan, 90, 80, 70]], grouping).tolist()
    [1]
    """
    if not len(newcomers) or not grouping.k:
        return np.full(len(newcomers), -1, dtype=np.int64)
    distances = grouping.fitted.distances_from(as_rows(newcomers), grouping.features)
    closest = [
        np.sort(distances[:, grouping.labels == group])[:, :_CLOSEST_MEMBERS].mean(axis=1)
        for group in range(grouping.k)
    ]
    return np.argmin(closest, axis=0)


def typical_members(distances: Floats, labels: Ints) -> Ints:
    """For each group, the first member with the least total distance to the others."""
    groups = [np.flatnonzero(labels == group) for group in range(labels.max() + 1)]
    medoids = [rows[distances[np.ix_(rows, rows)].sum(axis=1).argmin()] for rows in groups]
    return np.array(medoids, dtype=np.int64)

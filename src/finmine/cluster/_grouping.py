"""The groups that a view found, how good they are, and where a newcomer belongs among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.cluster._fitted import FittedView
from finmine.cluster._labels import numbered, require_k
from finmine.cluster._linkage import cophenetic_correlation, cut, inconsistency, with_leaves
from finmine.cluster._methods import Splitter, splitter
from finmine.cluster._partition import Partition
from finmine.cluster._rows import Rows
from finmine.cluster._sample import Sample
from finmine.cluster._view import View
from finmine.metrics import Validity, confusion, validity

_CLOSEST_MEMBERS = 5


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of n stocks or series. Every index and row follows the order of the input.

    labels: 0 … k-1 by falling size, or -1 for an outlier or a stock in no group.
    has_groups: False when data with no groups would split as well as this does.
    why_k: how k was chosen, in a sentence.
    approximation: None if every pair was compared. Past the memory budget it is "sparse graph",
        which still groups all at once, or "sample", whose members vote on the rest. Either way,
        `features`, `distances`, `tree` and the scores of splits cover only the rows `sampled`.
    view: the settings, with the preset filled in.
    silhouettes: for each stock, and 0 where the label is -1.
    closest: for each stock, the group that is nearest on average, or -1 if there is none.
    typical: for each group, the member with the least total distance to the others.
    outliers: for each stock that was set aside, the reason.
    notes: how an iterative search for outliers ended.
    """

    labels: Ints
    k: int
    has_groups: bool
    why_k: str
    approximation: str | None
    view: View = field(repr=False)
    silhouettes: Floats = field(repr=False)
    closest: Ints = field(repr=False)
    typical: Ints = field(repr=False)
    outliers: Mapping[int, str] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _sample: Sample = field(repr=False)
    _partition: Partition = field(repr=False)

    @property
    def fitted(self) -> FittedView:
        """What turns newcomers into features, and measures them against `features`."""
        return self._sample.fitted

    @cached_property
    def sampled(self) -> Ints:
        """The rising rows between which every distance is known: all, unless approximated."""
        return np.sort(self._sample.rows)

    @cached_property
    def features(self) -> Rows:
        """What the metric compared: residual returns, normalised series or bars' components."""
        return self._sample.features[self._sample.rows.argsort()]

    @cached_property
    def distances(self) -> Floats:
        """The square matrix between the features."""
        items = self._sample.rows.argsort()
        return self._sample.distances[np.ix_(items, items)]

    @cached_property
    def tree(self) -> Floats | None:
        """SciPy's linkage matrix, if one was grown. Removed outliers hang from its root."""
        tree, rows = self._partition.tree, self.sampled.searchsorted(self._sample.rows)
        return None if tree is None else with_leaves(tree, rows[self._partition.kept], len(rows))

    @cached_property
    def branches(self) -> Ints:
        """For each leaf of the tree, the group of its branch: its own, unless it was refined."""
        tree, labels = self._partition.tree, self.labels.copy()
        if self.approximation and tree is not None:
            rows = self._sample.rows[self._partition.kept]
            branch = cut(tree, self.k)
            table = confusion(branch, labels[rows])
            labels[rows] = table.groups[table.counts.argmax(axis=1)][branch]
        return labels[self.sampled]

    @cached_property
    def cophenetic_correlation(self) -> float | None:
        """How faithful the tree is to the distances, without the removed outliers."""
        tree = self._partition.tree
        return None if tree is None else cophenetic_correlation(tree, self._kept.distances)

    @cached_property
    def inconsistency(self) -> Floats | None:
        """For each row of the tree, except those of removed outliers, how far it stands out."""
        return None if self._partition.tree is None else inconsistency(self._partition.tree)

    def validity_by_k(self, most: int | None = None, method: str | None = None) -> list[Validity]:
        """Every score for splits into 2 … `most` groups, on the same distances.

        The defaults are the view's `max_k` and method. Affinity propagation may skip some k.
        """
        sample = self._kept
        most = min(most or max(self.view.max_k, self.k), len(sample) - 1)
        splits = self._splitter(sample, method).splits(most) if most >= 2 else []
        return [validity(sample.distances, labels) for labels in splits]

    def split(self, k: int, rows: Ints | Flags | None = None, method: str | None = None) -> Ints:
        """Labels for k groups of only these rows, on the same distances. The others get -1.

        So does a row that is not `sampled`. Nothing is tested and no outlier is sought, so this
        is quick enough for cross-validation.
        """
        chosen = np.zeros(len(self.labels), dtype=np.bool_)
        chosen[slice(None) if rows is None else rows] = True
        sample = self._sample.take(np.flatnonzero(chosen[self._sample.rows]))
        require_k(k, len(sample))
        labels = np.full(len(chosen), -1)
        labels[sample.rows] = numbered(self._splitter(sample, method).into(k)) if k > 1 else 0
        return labels

    def _splitter(self, sample: Sample, method: str | None) -> Splitter:
        method = method or self.view.method
        return splitter(sample, replace(self.view, method=method, height=None, k_rule=None))

    @property
    def _kept(self) -> Sample:
        return self._sample.take(self._partition.kept)


def nearest_group(newcomers: Any, grouping: Grouping) -> Ints:
    """The group of each newcomer: the one whose five closest members are closest on average.

    `newcomers` is data of the kind and on the days that made the grouping, with NaN on the days
    that a newcomer lacks. Each is judged on its own days alone. The answer is -1 only when there
    are no groups.

    >>> from finmine.cluster import group_by_shape
    >>> rising, falling = [1, 2, 3, 4, 5], [5, 4, 3, 2, 1]
    >>> grouping = group_by_shape([rising, rising, rising, falling, falling], k=2)
    >>> nearest_group([[np.nan, np.nan, 90, 80, 70]], grouping).tolist()
    [1]
    """
    if not len(newcomers) or not grouping.k:
        return np.full(len(newcomers), -1, dtype=np.int64)
    distances = grouping.fitted.distances_from(newcomers, grouping.features)
    labels = grouping.labels[grouping.sampled]
    closest = [
        np.sort(distances[:, labels == group])[:, :_CLOSEST_MEMBERS].mean(axis=1)
        for group in range(grouping.k)
    ]
    return np.argmin(closest, axis=0)

"""The groups that a view found, how good they are, and where a newcomer belongs among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster._hierarchical import cophenetic_correlation, cut, inconsistency, with_leaves
from finmine.cluster._kmedoids import central_members
from finmine.cluster._labels import Rows, as_rows, data_order, numbered, require_finite, require_k
from finmine.cluster._views.approximate import (
    distances_to_groups,
    from_sample,
    from_sparse_graph,
    max_exact_size,
    require_room,
    subsample,
    suits_sparse_graph,
)
from finmine.cluster._views.choose_k import Splitter, splitter
from finmine.cluster._views.partition import Partition, partition
from finmine.cluster._views.view import Distances, FittedView, View, measure
from finmine.distance import Window
from finmine.metrics import Validity, confusion, silhouettes, validity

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
    _sample: Distances = field(repr=False)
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

    def _splitter(self, sample: Distances, method: str | None) -> Splitter:
        method = method or self.view.method
        return splitter(sample, replace(self.view, method=method, height=None, k_rule=None))

    @property
    def _kept(self) -> Distances:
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


_decides_sample = attrgetter("by", "metric", "window", "options", "seed")


def group(data: Any, view: View) -> Grouping:
    """Group the rows of `data`, which is finite and of the kind that `view.by` reads.

    returns: log returns, stocks × days.
    shape: series × time (× variables), or a list of series of unequal lengths.
    bars: stocks × days × variables, or a list of days × variables.

    Past the view's `memory`, no full matrix is built, and the result says what was approximated.

    >>> series = [[1, 2, 3, 4], [10, 20, 30, 50], [2, 3, 4, 4], [9, 7, 5, 3], [4, 3, 3, 1]]
    >>> group(series, View("shape", metric="euclidean", method="kmedoids", k=2)).labels.tolist()
    [0, 0, 0, 1, 1]
    """
    series = as_rows(data)
    if len(series) < 2:
        raise InputError("There is only one series, and grouping needs at least two.")
    if view.k is not None:
        require_k(view.k, len(series))
    require_room(view, len(series))
    require_finite(series)
    order, view = data_order(series), view.resolved(len(series))
    if len(series) <= max_exact_size(view):
        sample = measure(series, order, view)
        found = partition(sample, view)
    elif suits_sparse_graph(view):
        sample, found = from_sparse_graph(series, order, view)
    else:
        sample, found = from_sample(series, order, view)
    return _grouping(series, order, sample, found, view)


def sampled_rows(data: Any, view: View) -> Ints:
    """The rising rows of a sample that the view can group in full, whatever their order.

    >>> series = np.random.default_rng(0).normal(size=(1000, 20))
    >>> len(sampled_rows(series, View("shape", memory="16MB")))
    250
    """
    series = as_rows(data)
    return np.sort(data_order(series)[subsample(series, view)])


def regroup(grouping: Grouping, view: View) -> Grouping:
    """Group the same data in another way. The distances are reused if the view leaves them be.

    >>> ward = group_by_shape([[1, 2, 3], [1, 2, 4], [3, 2, 1], [4, 2, 1]])
    >>> regroup(ward, View("shape", method="kmeans", k=3)).k
    3
    """
    sample = grouping._sample
    if grouping.approximation:
        raise InputError("These groups keep only a sample of their data. Call group on it again.")
    series, resolved = sample.data[sample.rows.argsort()], view.resolved(len(sample))
    is_same = repr(_decides_sample(resolved)) == repr(_decides_sample(grouping.view))
    if is_same and len(sample) <= max_exact_size(resolved):
        return _grouping(series, sample.rows, sample, partition(sample, resolved), resolved)
    return group(series, view)


def group_by_returns(log_returns: Any, *, k: int | None = None, seed: int = 0) -> Grouping:
    """Who moves together? Groups stocks × days by their ranked returns, less the market.

    >>> import numpy as np
    >>> moves = np.random.default_rng(0).normal(size=(9, 250))
    >>> market, sectors, own = moves[0], moves[[1, 1, 1, 1, 2, 2]], moves[3:]
    >>> group_by_returns(market + sectors + own).labels.tolist()
    [0, 0, 0, 0, 1, 1]
    >>> group_by_returns(market + own).has_groups
    False
    """
    return group(log_returns, View("returns", k=k, seed=seed))


def group_by_shape(
    series: Any, *, k: int | None = None, window: Window = 0.1, seed: int = 0
) -> Grouping:
    """Whose chart looks alike? Groups z-normalised series × time by DTW and Ward's linkage.

    >>> group_by_shape([[1, 2, 3], [10, 20, 40], [5, 7, 8], [3, 2, 1], [9, 5, 3]]).labels.tolist()
    [0, 0, 0, 1, 1]
    """
    return group(series, View("shape", k=k, window=window, seed=seed))


def group_by_bars(bars: Any, *, k: int | None = None, seed: int = 0) -> Grouping:
    """Who trades alike? Groups stocks × days × variables by Eros and affinity propagation.

    >>> import numpy as np
    >>> close, noise = np.random.default_rng(0).normal(size=(2, 5, 200))
    >>> volume = noise + [[1], [1], [1], [-1], [-1]] * close  # three are busy when dear
    >>> group_by_bars(np.stack([close, close + 1, volume], axis=-1)).labels.tolist()
    [0, 0, 0, 1, 1]
    """
    return group(bars, View("bars", k=k, seed=seed))


def _grouping(
    series: Rows, order: Ints, sample: Distances, found: Partition, view: View
) -> Grouping:
    """`found` covers all the series, taken in `order`, and `sample` may hold only some."""
    labels = numbered(found.labels)[order.argsort()]
    k, own = int(labels.max()) + 1, labels[sample.rows]
    scores, closest = np.zeros(len(labels)), np.full(len(labels), -1)
    scores[sample.rows] = silhouettes(sample.distances, own)
    if k:
        members = own[:, None] == np.arange(k)
        closest[sample.rows] = (sample.distances @ (members / members.sum(axis=0))).argmin(axis=1)
    if k and len(rest := order[~np.isin(order, sample.rows)]):
        means = distances_to_groups(series, rest, sample, own, view)
        scores[rest], closest[rest] = _silhouettes(means, labels[rest]), means.argmin(axis=1)
    approximation = "sparse graph" if suits_sparse_graph(view) else "sample"
    return Grouping(
        labels=labels,
        k=k,
        has_groups=sample.has_groups and k > 0,
        why_k=found.why_k,
        approximation=approximation if len(sample) < len(series) else None,
        view=view,
        silhouettes=scores,
        closest=closest,
        typical=sample.rows[central_members(sample.distances, own)],
        outliers=dict(sorted((int(order[i]), why) for i, why in found.outliers.items())),
        notes=found.notes,
        _sample=sample,
        _partition=found,
    )


def _silhouettes(means: Floats, labels: Ints) -> Floats:
    """From each item's mean distance to each group."""
    is_own = labels[:, None] == np.arange(means.shape[1])
    own, other = means.sum(axis=1, where=is_own), means.min(axis=1, where=~is_own, initial=np.inf)
    scale = np.maximum(own, other)
    scored = (labels >= 0) & (scale > 0) & np.isfinite(scale)
    return np.divide(other - own, scale, out=np.zeros(len(labels)), where=scored)

"""Grouping from end to end: features, then distances, then a partition."""

from operator import attrgetter
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster._budget import drawn, most_in_full, require_room
from finmine.cluster._grouping import Grouping
from finmine.cluster._labels import data_order, numbered, require_k
from finmine.cluster._medoids import central_members
from finmine.cluster._partition import Partition, partition
from finmine.cluster._rest import distances_to_groups
from finmine.cluster._rows import Rows, as_rows, require_finite
from finmine.cluster._sample import Sample, measure
from finmine.cluster._sampled import from_sample
from finmine.cluster._sparse import from_sparse_graph, suits_sparse_graph
from finmine.cluster._view import View
from finmine.distance import Window
from finmine.metrics import silhouettes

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
    if len(series) <= most_in_full(view):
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
    return np.sort(data_order(series)[drawn(series, view)])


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
    if is_same and len(sample) <= most_in_full(resolved):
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


def _grouping(series: Rows, order: Ints, sample: Sample, found: Partition, view: View) -> Grouping:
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

"""Grouping from end to end: features, then distances, then a partition."""

from operator import attrgetter
from typing import Any

from finmine.cluster._grouping import Grouping
from finmine.cluster._medoids import central_members
from finmine.cluster._partition import partition
from finmine.cluster._sample import Sample, measure
from finmine.cluster._view import View
from finmine.distance import Window
from finmine.metrics import silhouettes

_decides_sample = attrgetter("by", "metric", "window", "options", "seed")


def group(data: Any, view: View) -> Grouping:
    """Group the rows of `data`, which is finite and of the kind that `view.by` reads.

    returns: log returns, stocks × days.
    shape: series × time (× variables), or a list of series of unequal lengths.
    bars: stocks × days × variables, or a list of days × variables.

    >>> series = [[1, 2, 3, 4], [10, 20, 30, 50], [2, 3, 4, 4], [9, 7, 5, 3], [4, 3, 3, 1]]
    >>> group(series, View("shape", metric="euclidean", method="kmedoids", k=2)).labels.tolist()
    [0, 0, 0, 1, 1]
    """
    sample = measure(data, view)
    return _grouping(sample, view.resolved(len(sample)))


def regroup(grouping: Grouping, view: View) -> Grouping:
    """Group the same data in another way. The distances are reused if the view leaves them be.

    >>> ward = group_by_shape([[1, 2, 3], [1, 2, 4], [3, 2, 1], [4, 2, 1]])
    >>> regroup(ward, View("shape", method="kmeans", k=3)).k
    3
    """
    sample = grouping._sample
    resolved = view.resolved(len(sample))
    if repr(_decides_sample(resolved)) == repr(_decides_sample(grouping.view)):
        return _grouping(sample, resolved)
    return group(sample.data[sample.rows.argsort()], view)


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


def _grouping(sample: Sample, view: View) -> Grouping:
    found, items = partition(sample, view), sample.rows.argsort()
    k = int(found.labels.max()) + 1
    return Grouping(
        labels=found.labels[items],
        k=k,
        has_groups=sample.has_groups and k > 0,
        why_k=found.why_k,
        view=view,
        silhouettes=silhouettes(sample.distances, found.labels)[items],
        typical=sample.rows[central_members(sample.distances, found.labels)],
        outliers=dict(sorted((int(sample.rows[i]), why) for i, why in found.outliers.items())),
        notes=found.notes,
        _sample=sample,
        _partition=found,
    )

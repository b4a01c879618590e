"""The series outside a sample, measured against it a block at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.parallel import parallel_map, spans
from finmine.cluster._budget import affordable_pairs
from finmine.cluster._fitted import FittedView
from finmine.cluster._rows import Rows
from finmine.cluster._sample import Sample
from finmine.cluster._view import View
from finmine.distance import WARPS
from finmine.neighbors import Neighbors, Search

_BLOCK_VALUES, _BLOCK_ROWS = 2**19, (128, 1024)
_WARPED_FROM_A_GROUP = (4, 32)


def nearest_members(series: Rows, rows: Ints, sample: Sample, items: Ints, k: int) -> Neighbors:
    """For each of some rows, the k nearest of these `items` of the sample, by pruned search."""
    search = Search(sample.features[items], **sample.fitted.settings)
    found = _by_blocks(_nearest, series, rows, "Assigning the rest", sample.fitted, search, k)
    indices, distances = map(np.concatenate, zip(*found, strict=True))
    return Neighbors(items[indices], distances)


def distances_to_groups(
    series: Rows, rows: Ints, sample: Sample, labels: Ints, view: View
) -> Floats:
    """Rows × groups: the mean distance to each group's sampled members, which `labels` gives.

    DTW is too slow for all of those, so a few stand for each group.
    """
    k, items = labels.max() + 1, np.arange(len(sample))
    if view.metric in WARPS:
        each = np.clip(affordable_pairs(series, view) // (k * len(rows)), *_WARPED_FROM_A_GROUP)
        items = np.concatenate([_spread(sample, labels == group, each) for group in range(k)])
    members = labels[items, None] == np.arange(k)
    shared = sample.fitted, sample.features[items], members / members.sum(axis=0)
    return np.concatenate(_by_blocks(_means, series, rows, "Scoring the groups", *shared))


def _spread(sample: Sample, chosen: Flags, count: int) -> Ints:
    """Up to `count` of the chosen items, evenly from the most central to the least."""
    items = np.flatnonzero(chosen)
    items = items[sample.distances[np.ix_(items, items)].sum(axis=1).argsort(kind="stable")]
    return items[np.unique((2 * np.arange(count) + 1) * len(items) // (2 * count))]


def _by_blocks(
    function: Callable[..., Any], series: Rows, rows: Ints, description: str, *shared: Any
) -> list[Any]:
    size = int(np.clip(_BLOCK_VALUES // series[rows[0]].size, *_BLOCK_ROWS))
    blocks = [rows[span] for span in spans(len(rows), size)]
    return list(
        parallel_map(function, blocks, series, *shared, description=description, remote=True)
    )


def _nearest(rows: Ints, series: Rows, fitted: FittedView, search: Search, k: int) -> Neighbors:
    return search.nearest(fitted.transform(series[rows]), k)


def _means(rows: Ints, series: Rows, fitted: FittedView, members: Rows, shares: Floats) -> Floats:
    return fitted.distances(fitted.transform(series[rows]), members) @ shares

"""How many series a view's memory budget lets it compare in full, and how many it samples if not.

Every size follows from the budget and the shape of the data, and none from the machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.memory import memory_bytes, memory_text
from finmine._core.parallel import parallel_map, spans, thread_count
from finmine.cluster._hierarchical import LINKAGES, cut, linkage
from finmine.cluster._labels import Rows
from finmine.cluster._views.base import returns_have_groups
from finmine.cluster._views.choose_k import CORRELATIONS
from finmine.cluster._views.partition import Partition, far_fences, partition, without_loose_stocks
from finmine.cluster._views.view import (
    VIEWS,
    Distances,
    FittedView,
    View,
    distances_within,
    measure,
)
from finmine.distance import WARPS, band_radii
from finmine.neighbors import Neighbors, Search, vote

_BYTES_A_PAIR = 64  # the matrix, and the copies that trees, scores and folds work on
_AFFINITY_BYTES_A_PAIR = 256  # and the messages, for several preferences at once
_CELLS_A_BYTE = 300  # of DTW's tables, in each step on a sample: some 20 s of a core a gigabyte
_FEWEST_WARPED = 300


def max_exact_size(view: View) -> int:
    """The most series that a view groups from the distance of every pair.

    >>> max_exact_size(View("shape")), max_exact_size(View(memory="4GB"))
    (3952, 7905)
    """
    return isqrt(memory_bytes(view.memory) // _bytes_a_pair(view))


def exact_memory(view: View, count: int) -> str:
    """The budget at which a view groups `count` series so.

    >>> exact_memory(View("shape"), 100_000)
    '640GB'
    """
    return memory_text(_bytes_a_pair(view) * count**2)


def sample_size(series: Rows, view: View) -> int:
    """Half of what would fit, or fewer where the series are long and slow to warp."""
    affordable = isqrt(2 * affordable_pairs(series, view))
    return min(max_exact_size(view) // 2, max(affordable, _FEWEST_WARPED), len(series))


def subsample(series: Rows, view: View) -> Ints:
    """The rising positions of a random sample of that size."""
    shuffled = np.random.default_rng(view.seed).permutation(len(series))
    return np.sort(shuffled[: sample_size(series, view)])


def affordable_pairs(series: Rows, view: View) -> int:
    """How many distances one step of an approximation may measure."""
    cells = 1
    if (view.metric or VIEWS[view.by].metric) in WARPS:
        lengths = np.array([len(row) for row in series])
        band = np.minimum(2 * band_radii(view.window, lengths) + 1, lengths)
        cells = int((lengths * band).sum()) // len(series) * series[0][0].size
    return _CELLS_A_BYTE * memory_bytes(view.memory) // cells


def threads_within(view: View, count: int) -> int:
    """How many threads may each split `count` series of their own at once."""
    fitting = 2 * memory_bytes(view.memory) // (_BYTES_A_PAIR * count**2)  # half as many copies
    return min(thread_count(), max(fitting, 1))


def require_room(view: View, count: int) -> None:
    """Refuse an exact method that was asked for by name, and does not fit."""
    if count <= max_exact_size(view):
        return
    if view.method in (*LINKAGES, "affinity"):
        asked = f"--method {view.method}"
    elif view.height is not None or view.k_rule == "significance":
        asked = "--height" if view.k_rule is None else "--k-rule significance"
    else:
        return
    needed = exact_memory(view, count)
    raise InputError(
        f"{asked} compares every pair, which for {count:,} series needs {needed} of memory, and "
        f"the budget is {memory_text(memory_bytes(view.memory))}. Leave it out or use --method "
        f"kmedoids, which go on past the budget, or give --memory {needed} if the machine has it."
    )


def _bytes_a_pair(view: View) -> int:
    is_affinity = (view.method or VIEWS[view.by].method) == "affinity"
    return _AFFINITY_BYTES_A_PAIR if is_affinity else _BYTES_A_PAIR


_FEWEST_FROM_A_GROUP = 5


def suits_sparse_graph(view: View) -> bool:
    """Whether no step of a resolved view needs more than each stock's nearest neighbours."""
    return (
        (view.by, view.method) == ("returns", "spectral")
        and view.metric in CORRELATIONS
        and view.k_rule in {None, "eigenvalues"}
        and view.outliers in {"none", "no-group"}
    )


def from_sparse_graph(series: Rows, order: Ints, view: View) -> tuple[Distances, Partition]:
    """The distances of a subsample, and the partition of all the series, taken in `order`."""
    data, rng = series[order], np.random.default_rng(view.seed)
    has_groups = returns_have_groups(data[subsample(data, view)], rng)
    whole = Distances(order, data, *FittedView.fit_transform(view, data), None, has_groups)
    return with_sample(whole, partition(whole, view), view)


def with_sample(whole: Distances, found: Partition, view: View) -> tuple[Distances, Partition]:
    """Draw a sample that holds some of every group, and measure it."""
    shuffled = np.random.default_rng(view.seed).permutation(len(whole))
    items = _from_every_group(shuffled, found.labels, sample_size(whole.data, view))
    sample = whole.take(np.sort(items))
    matrix = distances_within(sample.features, sample.fitted)
    return replace(sample, matrix=matrix), replace(found, kept=np.arange(len(sample)), tree=None)


def _from_every_group(shuffled: Ints, labels: Ints, size: int) -> Ints:
    """The first `size` of the shuffled items, once a few of each group have moved to the front."""
    turns = np.full(len(labels), _FEWEST_FROM_A_GROUP)
    for group in range(labels.max() + 1):
        firsts = np.flatnonzero(labels[shuffled] == group)[:_FEWEST_FROM_A_GROUP]
        turns[firsts] = np.arange(len(firsts))
    return shuffled[turns.argsort(kind="stable")[: max(size, labels.max() + 1)]]


# MERGED DOCSTRING, to work into the one above:
# Grouping more series than fit: group a sample, refine it, and let it vote on the rest.
#
# Refining moves each member to the group of most of its neighbours, which undoes the luck of the
# draw at the borders. A random sample also misses what is rare, so the series that are far from all
# of it are compared with each other. Those that have company join the sample, which is regrouped.


_VOTERS = 10
_NEIGHBOURHOOD, _MOST_MOVES = 25, 20
_ISOLATION_RANK = 3
_FEWEST_A_GROUP = 2
_JOINING_FROM_A_CLUMP = 30


@dataclass(frozen=True, eq=False)
class _Round:
    """A sample, with the partition of every item, and the items that are far from the sample.

    `far` runs from the farthest. Of those, the `lone` are farther than any grouped member is,
    each by its isolation over the `usual` one.
    """

    sample: Distances
    found: Partition
    far: Ints
    lone: dict[int, float]
    usual: float


def from_sample(series: Rows, order: Ints, view: View) -> tuple[Distances, Partition]:
    """The distances of a subsample, and the partition of all the series, taken in `order`."""
    items = subsample(series, view)
    if view.k is not None and _FEWEST_A_GROUP * view.k > len(items):
        raise InputError(
            f"The memory budget allows a sample of {len(items):,} series, too few for {view.k:,} "
            "groups. Give a smaller k, or a larger --memory."
        )
    # Ties to a group are judged on all of its members, so that waits until the rest are in.
    on_sample = replace(view, outliers="none") if view.outliers == "no-group" else view
    last = _round(series, order, items, on_sample)
    if len(missed := _missed_clumps(series, order, last, view)):
        last = _round(series, order, np.union1d(items, missed), on_sample)
    sample, found = last.sample, last.found
    if view.outliers == "no-group" and sample.has_groups:
        data = series[order]
        whole = Distances(order, data, sample.fitted, sample.fitted.transform(data), None, True)
        return with_sample(whole, without_loose_stocks(found, whole, view), view)
    return sample, found if on_sample.outliers == "none" else _without(last.lone, found)


def _round(series: Rows, order: Ints, items: Ints, view: View) -> _Round:
    sample = measure(series, order[items], view)
    found, labels = partition(sample, view), np.full(len(order), -1)
    found = replace(found, labels=_among_neighbours(sample.distances, found.labels))
    labels[items] = found.labels
    outliers = {int(items[item]): why for item, why in found.outliers.items()}
    whole = replace(found, labels=labels, outliers=outliers)
    members, rest = np.flatnonzero(found.labels >= 0), np.delete(np.arange(len(order)), items)
    if not len(members):
        return _Round(sample, whole, members, {}, 0.0)
    near = nearest_members(series, order[rest], sample, members, min(_VOTERS, len(members)))
    votes = vote(found.labels[near.indices], near.distances, labels.max() + 1, "distance")
    labels[rest] = votes.winners

    rank = min(_ISOLATION_RANK, len(members))
    own = np.partition(sample.distances, rank, axis=1)[:, rank]
    isolation = near.distances[:, rank - 1]
    usual, fences = far_fences(own, near.indices)
    far = np.flatnonzero(isolation > fences)
    far = far[np.argsort(-isolation[far], kind="stable")]
    lone = far[isolation[far] > own[members].max()]
    times = dict(zip(rest[lone].tolist(), isolation[lone] / usual, strict=True))
    return _Round(sample, whole, rest[far], times, usual)


def _among_neighbours(distances: Floats, labels: Ints) -> Ints:
    """Move members to where most of their neighbours are. A small group would lose, so it stays."""
    members, k = np.flatnonzero(labels >= 0), labels.max() + 1
    if len(members) <= _NEIGHBOURHOOD:
        return labels
    inside, own = distances[np.ix_(members, members)], labels[members]
    near = inside.argsort(axis=1, kind="stable")[:, :_NEIGHBOURHOOD]
    for _ in range(_MOST_MOVES):
        winners = vote(own[near], np.take_along_axis(inside, near, axis=1), k).winners
        moved = np.where(np.bincount(own)[own] > _NEIGHBOURHOOD, winners, own)
        if np.array_equal(moved, own) or len(np.unique(moved)) < k:
            break
        own = moved
    refined = labels.copy()
    refined[members] = own
    return refined


def _missed_clumps(series: Rows, order: Ints, last: _Round, view: View) -> Ints:
    """Some of each clump of far items that is too large to be outliers."""
    far, tiny, fitted = last.far[: len(last.sample) // 2], view.tiny or 1, last.sample.fitted
    if len(far) <= tiny:
        return far[:0]
    distances = distances_within(fitted.transform(series[order[far]]), fitted)
    clumps = cut(linkage(distances, "average"), height=2 * last.usual)
    joining = [
        far[clumps == clump][: max(_JOINING_FROM_A_CLUMP, 2 * tiny)]
        for clump in np.flatnonzero(np.bincount(clumps) > tiny)
    ]
    return np.concatenate([far[:0], *joining])[: len(last.sample) // 2]


def _without(lone: dict[int, float], found: Partition) -> Partition:
    labels = found.labels.copy()
    labels[list(lone)] = -1
    reasons = {
        item: f"It is {times:.1f} times as far from the sampled series as is usual."
        for item, times in lone.items()
    }
    return replace(found, labels=labels, outliers=found.outliers | reasons)


_BLOCK_VALUES, _BLOCK_ROWS = 2**19, (128, 1024)
_WARPED_FROM_A_GROUP = (4, 32)


def nearest_members(series: Rows, rows: Ints, sample: Distances, items: Ints, k: int) -> Neighbors:
    """For each of some rows, the k nearest of these `items` of the sample, by pruned search."""
    search = Search(sample.features[items], **sample.fitted.settings)
    found = _by_blocks(_nearest, series, rows, "Assigning the rest", sample.fitted, search, k)
    indices, distances = map(np.concatenate, zip(*found, strict=True))
    return Neighbors(items[indices], distances)


def distances_to_groups(
    series: Rows, rows: Ints, sample: Distances, labels: Ints, view: View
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


def _spread(sample: Distances, chosen: Flags, count: int) -> Ints:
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

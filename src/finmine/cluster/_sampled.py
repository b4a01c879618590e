"""Grouping more series than fit: group a sample, refine it, and let it vote on the rest.

Refining moves each member to the group of most of its neighbours, which undoes the luck of the
draw at the borders. A random sample also misses what is rare, so the series that are far from all
of it are compared with each other. Those that have company join the sample, which is grouped again.
"""

from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster._budget import drawn
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._outliers import far_fences
from finmine.cluster._partition import Partition, partition, without_loose_stocks
from finmine.cluster._rest import nearest_members
from finmine.cluster._rows import Rows
from finmine.cluster._sample import Sample, distances_within, measure
from finmine.cluster._sparse import with_sample
from finmine.cluster._view import View
from finmine.neighbors import vote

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

    sample: Sample
    found: Partition
    far: Ints
    lone: dict[int, float]
    usual: float


def from_sample(series: Rows, order: Ints, view: View) -> tuple[Sample, Partition]:
    """A sample with its distances, and the partition of all the series, taken in `order`."""
    items = drawn(series, view)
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
        whole = Sample(order, data, sample.fitted, sample.fitted.transform(data), None, True)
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

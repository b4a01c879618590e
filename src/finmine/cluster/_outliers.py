"""Outliers, found as the members of tiny groups. Each comes with its reason."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._methods import splitter
from finmine.cluster._sample import Sample
from finmine.cluster._view import View

_FIRST_STEP_GROUPS = 20
_MOST_ROUNDS = 50
_DEVIATIONS, _LEAST_RATIO, _NEARBY = 3.5, 1.5, 10
_FEWEST_NEIGHBOURS, _FEWEST_TO_JUDGE = 5, 8


@dataclass(frozen=True)
class Removal:
    """Why each item was set aside, the number of groups left for the rest, and how it ended."""

    reasons: dict[int, str]
    k: int
    note: str


def two_step(distances: Floats, tiny: int, *, only_far: bool) -> dict[int, str]:
    """The members of tiny groups, in a fine split by average linkage.

    Such a split leaves tiny groups in any data. With `only_far`, a member must also be much
    further from its neighbours than is usual, so ordinary series are kept.
    """
    k = min(_FIRST_STEP_GROUPS, len(distances) // 2)
    if k < 2 or tiny >= len(distances):
        return {}
    labels = cut(linkage(distances, "average"), k)
    sizes = np.bincount(labels)[labels]
    reasons = {
        item: f"In a first split into {k} groups, it {_fell(sizes[item])}."
        for item in np.flatnonzero(sizes <= tiny).tolist()
    }
    if not only_far:
        return reasons
    far = _far_from_neighbours(distances, list(reasons), tiny)
    return {
        item: f"It is {times:.1f} times as far from its neighbours as is usual. {reasons[item]}"
        for item, times in far.items()
    }


def _far_from_neighbours(distances: Floats, items: list[int], rank: int) -> dict[int, float]:
    """Of these items, the isolated ones, each with its isolation over the median.

    Isolation is the mean distance to that many neighbours, or to five. Among a handful of items
    there is no telling what is usual.
    """
    if len(distances) < _FEWEST_TO_JUDGE:
        return {}
    rank = max(rank, _FEWEST_NEIGHBOURS)
    isolation = np.partition(distances, rank, axis=1)[:, : rank + 1].sum(axis=1) / rank
    usual, fences = far_fences(isolation, distances[items].argsort()[:, 1 : _NEARBY + 1])
    return {
        item: float(isolation[item] / usual)
        for item, fence in zip(items, fences, strict=True)
        if isolation[item] > fence
    }


def far_fences(isolation: Floats, closest: Ints) -> tuple[float, Floats]:
    """The median isolation, and for each row of `closest` items the isolation that is far.

    It must stand out from the whole sample's, and from that of the closest items, lest the
    members of a loose group all count.
    """
    known = isolation[isolation > 0]
    if not len(known):
        return 0.0, np.full(len(closest), np.inf)
    usual = float(np.median(known))
    spread = 1.4826 * np.median(np.abs(known - usual))  # a normal deviation, from the median one
    nearby = np.maximum(np.median(isolation[closest], axis=1), usual)
    return usual, np.maximum(usual + _DEVIATIONS * spread, _LEAST_RATIO * nearby)


def iterative(sample: Sample, view: View, labels: Ints) -> Removal:
    """Remove the tiny groups of a split and split the rest again, until none is tiny.

    k stays, falls by one a round, or falls by the number of groups removed, as the view says.
    A method that only ever peels off a few, as single linkage does, is stopped and undone.
    """
    first_k = k = int(labels.max()) + 1
    kept, reasons = np.arange(len(sample)), dict[int, str]()
    for done in range(_MOST_ROUNDS + 1):
        sizes = np.bincount(labels)
        is_tiny = sizes <= (view.tiny or 1)
        if not is_tiny.any():
            return Removal(reasons, k, f"The outliers settled after {counted(done, 'round')}.")
        removed = is_tiny[labels]
        for item, size in zip(kept[removed].tolist(), sizes[labels[removed]], strict=True):
            reasons[item] = f"In round {done + 1}, of {k} groups, it {_fell(size)}."
        kept = kept[~removed]
        fall = {"iterative-less-one": 1, "iterative-less-removed": int(is_tiny.sum())}
        k = max(k - fall.get(str(view.outliers), 0), min(k, 2))
        if len(kept) < max(len(sample) / 2, k, 2):
            break
        labels = splitter(sample.take(kept), view).into(k)
    note = (
        f"The search for outliers did not settle: after {counted(done + 1, 'round')} it had "
        f"removed {len(reasons)} of {len(sample)} series, and {view.method} still gave tiny "
        "groups. None is marked. Try another method, a smaller k, or two-step outliers."
    )
    return Removal({}, first_k, note)


def _fell(size: int) -> str:
    return "stood alone" if size == 1 else f"fell into a group of only {size}"

"""The last step of grouping: set outliers aside, choose k, and split."""

from dataclasses import dataclass, field, replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine.cluster._hierarchical import cut, linkage
from finmine.cluster._labels import numbered, require_k
from finmine.cluster._views.choose_k import choose, splitter
from finmine.cluster._views.returns import in_no_group
from finmine.cluster._views.view import ITERATIVE, Distances, View


@dataclass(frozen=True, eq=False)
class Partition:
    """`labels` and `outliers` cover a whole sample. The method, and so `tree`, saw only `kept`."""

    labels: Ints
    kept: Ints
    tree: Floats | None
    why_k: str
    outliers: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def partition(sample: Distances, view: View) -> Partition:
    """Split a sample as a resolved view asks."""
    if view.k is not None:
        require_k(view.k, len(sample))
    if view.by == "returns" and view.k_rule and not sample.has_groups:
        return _no_groups(sample)
    outliers: dict[int, str] = {}
    if view.outliers in {"two-step", "two-step-all"} and view.tiny:
        outliers = two_step(sample.distances, view.tiny, only_far=view.outliers == "two-step")
        if len(sample) - len(outliers) < max(view.k or 0, 2):
            outliers = {}
    found = _split_without(outliers, sample, view)
    if view.outliers in ITERATIVE:
        return _settled(found, sample, view)
    if view.outliers == "no-group" and sample.has_groups:
        return without_loose_stocks(found, sample, view)
    return found


def _split_without(outliers: dict[int, str], sample: Distances, view: View) -> Partition:
    kept = np.setdiff1d(np.arange(len(sample)), list(outliers))
    rest, labels = sample.take(kept), np.full(len(sample), -1)
    method = splitter(rest, view)
    labels[kept], why_k = choose(rest, view, method)
    return Partition(numbered(labels), kept, method.tree, why_k, outliers)


def _settled(found: Partition, sample: Distances, view: View) -> Partition:
    removal, first_k, why_k = (
        iterative(sample, view, found.labels),
        found.labels.max() + 1,
        found.why_k,
    )
    if removal.reasons:
        at_k = replace(view, k=removal.k, height=None, k_rule=None)
        found = _split_without(removal.reasons, sample, at_k)
    if removal.k < first_k:
        why_k += f" Removing outliers brought that down to {removal.k}."
    return replace(found, why_k=why_k, notes=(removal.note,))


def without_loose_stocks(found: Partition, sample: Distances, view: View) -> Partition:
    """Take out of each group the stocks that move with it by no more than chance."""
    loose = in_no_group(sample.data, sample.features, found.labels)
    if view.k_rule is None:  # the number of groups was asked for, so none may vanish
        lasting = set(np.delete(found.labels, list(loose)))
        loose = {item: why for item, why in loose.items() if found.labels[item] in lasting}
    labels = found.labels.copy()
    labels[list(loose)] = -1
    if labels.max() < 0:
        return _no_groups(sample)
    why_k, lost = found.why_k, found.labels.max() - numbered(labels).max()
    if lost and view.k_rule != "significance":
        why_k += f" Of those, {lost} held together no better than chance."
    return replace(found, labels=numbered(labels), why_k=why_k, outliers=loose)


def _no_groups(sample: Distances) -> Partition:
    why_k = "One market factor explains how these stocks move together, so they form no groups."
    if len(sample) == 2:
        why_k = "With only 2 stocks, a group cannot be told from the market."
    return Partition(np.full(len(sample), -1), np.arange(len(sample)), None, why_k)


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


def iterative(sample: Distances, view: View, labels: Ints) -> Removal:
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

"""The last step of grouping: set outliers aside, choose k, and split.

Outliers are found as the members of tiny groups, and each comes with its reason.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine.cluster._hierarchical import cut, linkage
from finmine.cluster._labels import numbered, require_k
from finmine.cluster._views.choose_k import choose, splitter
from finmine.cluster._views.returns import in_no_group
from finmine.cluster._views.view import ITERATIVE, Distances, View

_FIRST_STEP_GROUPS = 20
_MOST_ROUNDS = 50
_DEVIATIONS = 3.5  # the limit for a modified z-score, after Iglewicz and Hoaglin (1993)
_MAD_TO_DEVIATION = 1.4826  # of a normal distribution
_LEAST_RATIO, _NEARBY = 1.5, 10  # times the isolation of so many of the closest items
_FEWEST_NEIGHBOURS, _FEWEST_TO_JUDGE = 5, 8


@dataclass(frozen=True, eq=False)
class Partition:
    """`labels` and `outliers` cover all items. The method, and so `tree`, saw only `kept`."""

    labels: Ints
    kept: Ints
    tree: Floats | None
    why_k: str
    outliers: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def partition(measured: Distances, view: View) -> Partition:
    """Split the series as a resolved view asks."""
    if view.k is not None:
        require_k(view.k, len(measured))
    if view.k_rule and not measured.has_groups and not view.kind.splits_without_groups:
        return _no_groups(measured)
    outliers: dict[int, str] = {}
    if view.outliers in {"two-step", "two-step-all"} and view.tiny:
        outliers = two_step(measured.distances, view.tiny, only_far=view.outliers == "two-step")
        if len(measured) - len(outliers) < max(view.k or 0, 2):
            outliers = {}
    split = _split_without(outliers, measured, view)
    if view.outliers in ITERATIVE:
        return _settled(split, measured, view)
    if view.outliers == "no-group" and measured.has_groups:
        return without_loose_stocks(split, measured, view)
    return split


def _split_without(outliers: dict[int, str], measured: Distances, view: View) -> Partition:
    kept = np.setdiff1d(np.arange(len(measured)), list(outliers))
    rest, labels = measured.take(kept), np.full(len(measured), -1)
    method = splitter(rest, view)
    labels[kept], why_k = choose(rest, view, method)
    return Partition(numbered(labels), kept, method.tree, why_k, outliers)


def _settled(split: Partition, measured: Distances, view: View) -> Partition:
    """Remove tiny groups until none is left, and split what remains."""
    removal = iterative(measured, view, split.labels)
    first_k, why_k = split.labels.max() + 1, split.why_k
    if removal.reasons:
        at_k = replace(view, k=removal.k, height=None, k_rule=None)
        split = _split_without(removal.reasons, measured, at_k)
    if removal.k < first_k:
        why_k += f" Removing outliers brought that down to {removal.k}."
    return replace(split, why_k=why_k, notes=(removal.note,))


def without_loose_stocks(split: Partition, measured: Distances, view: View) -> Partition:
    """Take out of each group the stocks that move with it by no more than chance."""
    loose = in_no_group(measured.steps, measured.features, split.labels)
    if view.k_rule is None:  # the number of groups was asked for, so none may vanish
        lasting = set(np.delete(split.labels, list(loose)))
        loose = {item: why for item, why in loose.items() if split.labels[item] in lasting}
    labels = split.labels.copy()
    labels[list(loose)] = -1
    if labels.max() < 0:
        return _no_groups(measured)
    why_k, lost = split.why_k, split.labels.max() - numbered(labels).max()
    if lost and view.k_rule != "significance":
        why_k += f" Of those, {lost} held together no better than chance."
    return replace(split, labels=numbered(labels), why_k=why_k, outliers=loose)


def _no_groups(measured: Distances) -> Partition:
    why_k = "One market factor explains how these stocks move together, so they form no groups."
    if len(measured) == 2:
        why_k = "With only 2 stocks, a group cannot be told from the market."
    return Partition(np.full(len(measured), -1), np.arange(len(measured)), None, why_k)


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
    spread = _MAD_TO_DEVIATION * np.median(np.abs(known - usual))
    nearby = np.maximum(np.median(isolation[closest], axis=1), usual)
    return usual, np.maximum(usual + _DEVIATIONS * spread, _LEAST_RATIO * nearby)


def iterative(measured: Distances, view: View, labels: Ints) -> Removal:
    """Remove the tiny groups of a split and split the rest again, until none is tiny.

    k stays, falls by one a round, or falls by the number of groups removed, as the view says.
    A method that only ever peels off a few, as single linkage does, is stopped and undone.
    """
    first_k = k = int(labels.max()) + 1
    kept, reasons = np.arange(len(measured)), dict[int, str]()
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
        if len(kept) < max(len(measured) / 2, k, 2):
            break
        labels = splitter(measured.take(kept), view).into(k)
    note = (
        f"The search for outliers did not settle: after {counted(done + 1, 'round')} it had "
        f"removed {len(reasons)} of {len(measured)} series, and {view.method} still gave tiny "
        "groups. None is marked. Try another method, a smaller k, or two-step outliers."
    )
    return Removal({}, first_k, note)


def _fell(size: int) -> str:
    return "stood alone" if size == 1 else f"fell into a group of only {size}"

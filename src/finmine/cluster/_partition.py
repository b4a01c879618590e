"""The last step of grouping: set outliers aside, choose k, and split."""

from dataclasses import dataclass, field, replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._choice import choose
from finmine.cluster._labels import numbered, require_k
from finmine.cluster._methods import splitter
from finmine.cluster._outliers import iterative, two_step
from finmine.cluster._returns import in_no_group
from finmine.cluster._sample import Sample
from finmine.cluster._view import ITERATIVE, View


@dataclass(frozen=True, eq=False)
class Partition:
    """`labels` and `outliers` cover a whole sample. The method, and so `tree`, saw only `kept`."""

    labels: Ints
    kept: Ints
    tree: Floats | None
    why_k: str
    outliers: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def partition(sample: Sample, view: View) -> Partition:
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


def _split_without(outliers: dict[int, str], sample: Sample, view: View) -> Partition:
    kept = np.setdiff1d(np.arange(len(sample)), list(outliers))
    rest, labels = sample.take(kept), np.full(len(sample), -1)
    method = splitter(rest, view)
    labels[kept], why_k = choose(rest, view, method)
    return Partition(numbered(labels), kept, method.tree, why_k, outliers)


def _settled(found: Partition, sample: Sample, view: View) -> Partition:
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


def without_loose_stocks(found: Partition, sample: Sample, view: View) -> Partition:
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


def _no_groups(sample: Sample) -> Partition:
    why_k = "One market factor explains how these stocks move together, so they form no groups."
    if len(sample) == 2:
        why_k = "With only 2 stocks, a group cannot be told from the market."
    return Partition(np.full(len(sample), -1), np.arange(len(sample)), None, why_k)

"""From distances to groups: test for any, choose k, split, and set the outliers aside."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._chance import FEWEST_TO_TEST, returns_have_groups, shapes_have_groups
from finmine.cluster._choice import K_RULES, most_groups
from finmine.cluster._labels import numbered
from finmine.cluster._methods import METHODS, Sample
from finmine.cluster._returns import in_no_group


@dataclass(frozen=True, eq=False)
class Partition:
    """The fields of a `Grouping` that the method decides."""

    labels: Ints
    tree: Floats | None
    has_groups: bool
    why_k: str
    outliers: dict[int, str]


def partition(sample: Sample, k: int | None) -> Partition:
    """Split a sample into k groups, or as many as its view's rule finds."""
    view, rng = sample.view, np.random.default_rng(sample.seed)
    splitter = METHODS[view.method](sample)
    if view.by == "returns":
        has_groups = returns_have_groups(sample.data, rng)
    else:
        has_groups = shapes_have_groups(sample.features, rng)
    outliers: dict[int, str] = {}
    if k is not None:
        labels, why_k = splitter.into(k), f"The number of groups, {k}, was given."
    elif has_groups:
        labels, why_k = K_RULES[view.k_rule](sample, splitter, most_groups(len(sample)))
        if view.by == "returns":
            outliers = in_no_group(sample.data, sample.features, labels)
            labels[list(outliers)] = -1
    elif view.by == "returns":
        labels, why_k = np.full(len(sample), -1), _why_none(sample)
    else:
        most = most_groups(len(sample), real=False)
        labels = K_RULES[view.k_rule](sample, splitter, most)[0]
        why_k = (
            "These series split no more cleanly than unrelated ones would, so the "
            f"{labels.max() + 1} groups only sort them by likeness."
        )
    if labels.max() < 0:
        has_groups, why_k, outliers = False, _why_none(sample), {}
    return Partition(numbered(labels), splitter.tree, has_groups, why_k, outliers)


def _why_none(sample: Sample) -> str:
    if len(sample) < FEWEST_TO_TEST:
        return f"With only {len(sample)} stocks, a group cannot be told from the market."
    return "One market factor explains how these stocks move together, so they form no groups."

"""Choosing the number of groups, and saying why in a sentence."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._methods import Splitter
from finmine.cluster._returns import factors_above_noise, portfolio_groups
from finmine.cluster._sample import Sample
from finmine.cluster._view import View
from finmine.metrics import silhouettes, validity

_MOST_WITHOUT_GROUPS = 10
_HALVES = 8
_SCORE_NAMES = {
    "silhouette": "mean silhouette",
    "davies-bouldin": "Davies-Bouldin index",
    "dunn": "Dunn index",
    "ratio": "ratio of scatter to the closest centres' distance",
    "worst-ratio": "ratio of the widest scatter to the closest centres' distance",
    "mean-ratio": "ratio of scatter to the centres' mean distance",
}


def choose(sample: Sample, view: View, splitter: Splitter) -> tuple[Ints, str]:
    """Split the sample as the view asks. Gives the labels, and the reason for their number."""
    if view.k is not None:
        return splitter.into(view.k), f"The number of groups, {view.k}, was given."
    if view.height is not None and splitter.tree is not None:
        why = f"The tree was cut at the given height of {view.height:g}."
        return cut(splitter.tree, height=view.height), why
    if view.k_rule == "eigenvalues":
        factors = max(factors_above_noise(sample.features), 1)
        return splitter.into(factors + 1), (
            f"Beyond the market, the returns show {counted(factors, 'pattern')} too strong for "
            f"noise, enough to tell {factors + 1} groups apart."
        )
    if view.k_rule == "significance":
        return portfolio_groups(sample.data, sample.features, np.random.default_rng(view.seed)), (
            "With so few stocks, only those that move together far more than with the rest were "
            "joined."
        )
    labels, why = _best_split(sample, view, splitter)
    if not sample.has_groups:
        why = (
            "These series split no more cleanly than unrelated ones would, so the "
            f"{labels.max() + 1} groups only sort them by likeness."
        )
    return labels, why


def _best_split(sample: Sample, view: View, splitter: Splitter) -> tuple[Ints, str]:
    most = min(view.max_k, len(sample) // 2)
    if not sample.has_groups:  # a fine split would only be noise
        most = min(most, round(len(sample) ** 0.5), _MOST_WITHOUT_GROUPS)
    most, rule = max(most, 2), str(view.k_rule)
    if rule == "merge-gap" and splitter.tree is not None:
        trees = [splitter.tree, *(_trees_of_halves(sample, view) if sample.is_drawn else ())]
        k = 2 + int(np.sum([_gaps(tree, most) for tree in trees], axis=0).argmax())
        return splitter.into(k), (
            f"The tree was cut at its clearest gap: going from {k} groups to {k - 1} joins series "
            "that are much less alike than those joined before."
        )
    splits = {int(labels.max()) + 1: labels for labels in splitter.splits(most)}
    score = cache(lambda k: _score(sample.distances, splits[k], rule))
    pick = max if rule in {"silhouette", "dunn"} else min
    best = pick(splits, key=score)
    for k in {max(best - 1, 2), min(best + 1, most)} - splits.keys():  # a sweep may skip some
        splits[k] = splitter.into(k)
    best = pick(sorted(splits), key=score)
    return splits[best], (
        f"Of 2 to {most} groups, {best} gave the best {_SCORE_NAMES[rule]} ({score(best):.2f})."
    )


def _gaps(tree: Floats, most: int) -> Floats:
    """For k from 2, the gap between one merge and the next, relative to its height, times k.

    Even without groups the gaps narrow about as 1 / k, so unweighted they favour k = 2.
    """
    heights, tried = np.append(tree[::-1, 2], 0), np.arange(2, most + 1)
    return tried * (heights[tried - 2] - heights[tried - 1]) / (heights[tried - 1] + 1e-9)


def _trees_of_halves(sample: Sample, view: View) -> Iterator[Floats]:
    """One tree's gaps owe much to the luck of the draw, which those of random halves even out."""
    rng = np.random.default_rng(view.seed)
    for _ in range(_HALVES):
        half = rng.permutation(len(sample))[: len(sample) // 2 + 1]
        yield linkage(sample.distances[np.ix_(half, half)], str(view.method))


def _score(distances: Floats, labels: Ints, rule: str) -> float:
    if rule == "silhouette":
        return float(silhouettes(distances, labels).mean())
    return float(getattr(validity(distances, labels), rule.replace("-", "_")))

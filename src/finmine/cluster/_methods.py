"""Every method of clustering behind one question: how would you split these into k?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.parallel import parallel_map
from finmine.cluster._affinity import affinity_propagation, sweep_preferences
from finmine.cluster._embedding import principal_coordinates
from finmine.cluster._kmeans import kmeans, kmedians
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._medoids import kmedoids
from finmine.cluster._sample import Sample
from finmine.cluster._spectral import (
    graph_of_matrix,
    graph_of_neighbours,
    local_similarities,
    neighbours_for,
    spectral_labels,
    spectrum_of,
)
from finmine.cluster._view import View
from finmine.neighbors import Search

_EIGENVECTORS = 20
_DTW_RESTARTS = 3
CORRELATIONS = {"correlation", "spearman", "cosine"}
# On standardised features, each of these is the Euclidean distance on another scale.
_EUCLIDEAN = {"euclidean", "sqeuclidean", "correlation", "cosine"}


@dataclass(frozen=True, eq=False)
class Splitter:
    """`into(k)` gives labels for exactly k groups. Work that serves every k is done once."""

    into: Callable[[int], Ints]
    tree: Floats | None = None
    sweep: Callable[[int], list[Ints]] | None = None

    def splits(self, most: int) -> list[Ints]:
        """Splits into 2 … `most` groups. A method with its own sweep may skip some of those."""
        if self.sweep is None:
            ks = range(2, most + 1)
            return list(parallel_map(self.into, ks, description="Trying each number of groups"))
        by_k = {int(labels.max()) + 1: labels for labels in self.sweep(most)}
        by_k[2] = by_k[2] if 2 in by_k else self.into(2)
        return [by_k[k] for k in sorted(by_k) if 2 <= k <= most]


def splitter(sample: Sample, view: View) -> Splitter:
    """Prepare the view's method for this sample."""
    if view.method == "spectral":
        return _by_spectrum(sample, view)
    distances = sample.distances
    match view.method:
        case "affinity":
            similarities = -np.square(distances)
            return Splitter(
                lambda k: affinity_propagation(similarities, k=k).labels,
                sweep=partial(sweep_preferences, similarities),
            )
        case "kmedoids":
            return Splitter(lambda k: kmedoids(distances, k).labels)
        case "kmeans" | "kmedians":
            return _by_centres(sample, view)
    tree = linkage(distances, str(view.method))
    return Splitter(partial(cut, tree), tree)


def _by_spectrum(sample: Sample, view: View) -> Splitter:
    if sample.matrix is None:
        search = Search(sample.features, **sample.fitted.settings)
        indices, distances = search.nearest_others(neighbours_for(len(sample)))
        graph = graph_of_neighbours(indices, 1 - distances)
    elif view.metric in CORRELATIONS:
        graph = graph_of_matrix(1 - sample.matrix)
    else:
        graph = graph_of_matrix(local_similarities(sample.matrix))
    spectrum, usual = cache(partial(spectrum_of, graph)), min(_EIGENVECTORS, len(sample))
    return Splitter(lambda k: spectral_labels(spectrum(max(k, usual)), k, view.seed))


def _by_centres(sample: Sample, view: View) -> Splitter:
    """Average the features where the metric allows, and else points that keep the distances."""
    points, can_average = sample.features, sample.features.ndim > 1 and not view.options
    if view.method == "kmedians":
        find = partial(kmedians, seed=view.seed)
        can_average &= view.metric in {"manhattan", *_EUCLIDEAN}
    elif view.metric == "dtw" and can_average:
        find = partial(
            kmeans, metric="dtw", window=view.window, restarts=_DTW_RESTARTS, seed=view.seed
        )
    else:
        find = partial(kmeans, seed=view.seed)
        can_average &= view.metric in _EUCLIDEAN
    if not can_average:
        points = principal_coordinates(sample.distances)
    return Splitter(lambda k: find(points, k).labels)

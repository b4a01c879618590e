"""Spectral clustering on a graph of nearest neighbours."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._centres import MEANS, best_centres
from finmine.cluster._embedding import top_eigenpairs

_NEIGHBOURS = 15


def neighbour_spectrum(similarities: Floats, count: int) -> Floats:
    """The top `count` eigenvectors, as columns, of the normalised graph of nearest neighbours.

    Each item is joined to its most similar, with the similarity as the weight where positive.
    """
    n = len(similarities)
    neighbours = max(min(_NEIGHBOURS, n // 3), 1)
    weights = np.maximum(similarities, 0)
    np.fill_diagonal(weights, 0)
    weights[weights < np.partition(weights, -neighbours, axis=1)[:, [-neighbours]]] = 0
    weights += weights.T
    scale = 1 / np.sqrt(np.maximum(weights.sum(axis=1), 1e-12))
    weights *= np.outer(scale, scale)
    return top_eigenpairs(weights, count)[1]


def local_similarities(distances: Floats) -> Floats:
    """A bell curve of each distance, as wide as the two items' own neighbourhoods.

    This is the self-tuning scale of Zelnik-Manor and Perona (2004).
    """
    neighbour = min(7, len(distances) - 1)
    reach = np.partition(distances, neighbour, axis=1)[:, neighbour]
    return np.exp(-np.square(distances) / np.maximum(np.outer(reach, reach), 1e-12))


def spectral_labels(spectrum: Floats, k: int, seed: int) -> Ints:
    """k-means on the first k eigenvectors, with each item's row scaled to length 1."""
    points = spectrum[:, :k]
    points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return best_centres(points, k, MEANS, restarts=10, seed=seed).labels

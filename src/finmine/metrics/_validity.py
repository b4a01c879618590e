"""How compact and how well apart groups are, judged from their distance matrix alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError


@dataclass(frozen=True)
class Validity:
    """Scores of one partition into `k` groups.

    Smaller is better for `davies_bouldin` and for the three ratios of scatter to separation:
    `ratio` divides the mean squared distance from an item to its centroid by the squared
    distance between the two closest centroids, `worst_ratio` takes the loosest group's scatter
    instead, and `mean_ratio` takes the mean over all pairs of centroids instead. Larger is better
    for `silhouette` and `dunn`. A score whose divisor is 0 is infinite.
    """

    k: int
    ratio: float
    worst_ratio: float
    mean_ratio: float
    silhouette: float
    davies_bouldin: float
    dunn: float


def silhouettes(distances: ArrayLike, labels: ArrayLike) -> Floats:
    """For each item, from -1 to 1, how much closer its own group is than the next best.

    An item labelled -1 counts for no group. It scores 0, as does one alone in its group, and
    every item when there is only one group.

    >>> points = np.array([0.0, 1.0, 5.0, 6.0])
    >>> silhouettes(abs(points[:, None] - points), [0, 0, 1, 1]).round(2).tolist()
    [0.82, 0.78, 0.78, 0.82]
    """
    matrix, groups, members = _checked(distances, labels)
    scores = np.zeros(len(groups))
    if members.shape[1] < 2:
        return scores
    sizes, items = members.sum(axis=0), np.arange(len(groups))
    means = matrix @ (members / sizes)
    own = means[items, groups] * sizes[groups] / np.maximum(sizes[groups] - 1, 1)
    means[items, groups] = np.inf
    other = means.min(axis=1)
    scored = (groups >= 0) & (sizes[groups] > 1) & (np.maximum(own, other) > 0)
    return np.divide(other - own, np.maximum(own, other), out=scores, where=scored)


def scatter(distances: ArrayLike, labels: ArrayLike) -> Floats:
    """For each group, the mean squared distance of its members from their centroid.

    >>> points = np.array([0.0, 2.0, 10.0, 16.0])
    >>> scatter(abs(points[:, None] - points), [0, 0, 1, 1]).tolist()
    [1.0, 9.0]
    """
    matrix, _, members = _checked(distances, labels)
    return _centroid_geometry(matrix, members)[0]


def validity(distances: ArrayLike, labels: ArrayLike) -> Validity:
    """Every score of a partition into two groups or more. Items labelled -1 are left out.

    No centroid is computed: distances to and between centroids follow from the mean squared
    distances between items. That is exact for Euclidean distances, and carries the same scores
    over to any other, as Ward's linkage does.

    >>> points = np.array([0.0, 2.0, 10.0, 12.0])
    >>> scores = validity(abs(points[:, None] - points), [0, 0, 1, 1])
    >>> scores.ratio, scores.davies_bouldin, scores.dunn
    (0.01, 0.2, 4.0)
    """
    matrix, groups, members = _checked(distances, labels)
    sizes, k = members.sum(axis=0), members.shape[1]
    if k < 2:
        raise InputError("Validity compares groups, so it needs at least two.")
    scatters, to_centroid, between = _centroid_geometry(matrix, members)
    radii = (np.sqrt(to_centroid) * members).sum(axis=0) / sizes
    others = ~np.eye(k, dtype=bool)
    intra, gaps = np.average(scatters, weights=sizes), between[others]
    overlaps = _divided(np.add.outer(radii, radii), np.sqrt(between))
    return Validity(
        k=k,
        ratio=float(_divided(intra, gaps.min())),
        worst_ratio=float(_divided(scatters.max(), gaps.min())),
        mean_ratio=float(_divided(intra, gaps.mean())),
        silhouette=float(silhouettes(matrix, groups)[groups >= 0].mean()),
        davies_bouldin=float(overlaps.max(axis=1, where=others, initial=0).mean()),
        dunn=_dunn(matrix, groups),
    )


def _checked(distances: ArrayLike, labels: ArrayLike) -> tuple[Floats, Ints, Floats]:
    """The matrix, groups numbered 0 … k-1 or -1, and an items × k matrix of membership."""
    matrix, names = np.asarray(distances, dtype=np.float64), np.asarray(labels)
    if matrix.shape != (names.size, names.size):
        raise InputError("Give a square matrix of distances, and one label for each of its rows.")
    groups = np.full(len(names), -1)
    present, groups[names != -1] = np.unique(names[names != -1], return_inverse=True)
    return matrix, groups, (groups[:, None] == np.arange(len(present))).astype(np.float64)


def _centroid_geometry(matrix: Floats, members: Floats) -> tuple[Floats, Floats, Floats]:
    """Squared distances: mean within each group, item to centroid, and centroid to centroid."""
    shares = members / members.sum(axis=0)
    item_to_group = np.square(matrix) @ shares
    group_to_group = shares.T @ item_to_group
    scatters = group_to_group.diagonal() / 2
    between = group_to_group - np.add.outer(scatters, scatters)
    return scatters, np.maximum(item_to_group - scatters, 0), np.maximum(between, 0)


def _dunn(matrix: Floats, groups: Ints) -> float:
    """The closest pair in two different groups, over the widest pair in one."""
    closest, widest = np.inf, 0.0
    for group in range(groups.max() + 1):
        rows = matrix[groups == group]
        closest = min(closest, rows.min(axis=0)[groups > group].min(initial=np.inf))
        widest = max(widest, rows.max(axis=0)[groups == group].max())
    return float(_divided(closest, widest))


def _divided(top: ArrayLike, bottom: ArrayLike) -> Floats:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.inf), where=np.greater(bottom, 0))

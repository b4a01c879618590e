"""Trees of merges: growing one, cutting it, and checking it against the distances."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine.cluster._labels import as_square, numbered, require_k
from finmine.prices import z_normalize

LINKAGES = ("single", "complete", "average", "weighted", "centroid", "median", "ward")


def linkage(distances: ArrayLike, method: str = "ward") -> Floats:
    """Merge the closest groups in turn. Gives SciPy's linkage matrix, a row for each merge.

    `distances` is a full square matrix. Centroid, median and Ward linkage treat it as Euclidean.

    >>> linkage([[0, 1, 4], [1, 0, 2], [4, 2, 0]], "average").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 3.0, 3.0]]
    """
    require_choice("linkage", method, LINKAGES)
    return hierarchy.linkage(_condensed(distances), method)


def cut(tree: Floats, k: int | None = None, *, height: float | None = None) -> Ints:
    """Labels from a tree, cut into `k` groups or at a `height`, and numbered by falling size.

    A cut at k undoes the last k - 1 merges, so it gives exactly k groups even where heights tie
    or invert. A cut at a height keeps the branches that have no merge above it.

    >>> tree = linkage([[0, 1, 4], [1, 0, 2], [4, 2, 0]], "average")
    >>> cut(tree, 2).tolist(), cut(tree, height=0.5).tolist()
    ([0, 0, 1], [0, 1, 2])
    """
    n = len(tree) + 1
    if height is not None and k is None:
        if not height >= 0:
            raise InputError(f"The height of a cut cannot be {height}. Give 0 or more.")
        return numbered(hierarchy.fcluster(tree, height, "distance"))
    if k is None or height is not None:
        raise InputError("A tree is cut at k or at a height. Give one of the two.")
    require_k(k, n)
    roots = np.arange(2 * n - 1)
    roots[tree[: n - k, :2].astype(np.int64)] = np.arange(n, 2 * n - k)[:, None]
    while not np.array_equal(roots, roots[roots]):
        roots = roots[roots]
    return numbered(roots[:n])


def cophenetic_correlation(tree: Floats, distances: ArrayLike) -> float:
    """How well the heights at which pairs join follow their distances: 1 is a faithful tree.

    It is 0 when either are all the same.

    >>> distances = [[0, 1, 4], [1, 0, 2], [4, 2, 0]]
    >>> round(cophenetic_correlation(linkage(distances, "average"), distances), 2)
    0.76
    """
    heights, pairs = z_normalize([hierarchy.cophenet(tree), _condensed(distances)])
    return float(heights @ pairs / len(pairs))


def inconsistency(tree: Floats, depth: int = 2) -> Floats:
    """For each merge, by how many deviations it tops the merges down to `depth` levels.

    >>> inconsistency(linkage([[0, 1, 4], [1, 0, 2], [4, 2, 0]], "average")).round(2).tolist()
    [0.0, 0.71]
    """
    return hierarchy.inconsistent(tree, depth)[:, 3]


def with_leaves(tree: Floats, rows: Ints, n: int) -> Floats:
    """Rename leaf i as `rows[i]` of n rows. Rows that the tree lacks hang from its root."""
    names = np.concatenate([rows, n + np.arange(len(tree))])
    renamed = np.column_stack([names[tree[:, :2].astype(np.int64)], tree[:, 2:]])
    hung = [
        [row, n + len(tree) - 1 + i, tree[:, 2].max(), len(rows) + 1 + i]
        for i, row in enumerate(np.setdiff1d(np.arange(n), rows))
    ]
    return np.vstack([renamed, *hung])


def _condensed(distances: ArrayLike) -> Floats:
    matrix = as_square(distances)
    if len(matrix) < 2:
        raise InputError("A tree needs at least two items.")
    return squareform(matrix, checks=False)

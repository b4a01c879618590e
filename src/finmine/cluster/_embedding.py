"""Points that stand in for items of which only the distances are known."""

import numpy as np

from finmine._core.arrays import Floats


def principal_coordinates(distances: Floats, most: int = 50) -> Floats:
    """Classical scaling: items × axes by falling spread, about as far apart as `distances` says.

    >>> abs(principal_coordinates(np.array([[0.0, 4.0], [4.0, 0.0]]))[:, 0]).round(9)
    array([2., 2.])
    """
    products = -np.square(distances) / 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    spreads, axes = top_eigenpairs(products, min(most, len(products)))
    return axes * np.sqrt(np.maximum(spreads, 0))


def top_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The greatest eigenvalues, falling, and their vectors as columns. The matrix is used up."""
    from scipy.linalg import eigh

    n = len(symmetric)
    values, vectors = eigh(symmetric, subset_by_index=(n - count, n - 1), overwrite_a=True)
    return values[::-1], vectors[:, ::-1]

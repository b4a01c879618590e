"""Eros (Yang and Shahabi, 2004): items are alike when their variables vary along like axes."""

from functools import partial
from typing import Any

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_choice
from finmine._series import PackedSeries, as_floats, pack
from finmine.distance._lockstep import NEAR
from finmine.distance._metric import MetricParams, PreparedMetric

EROS_WEIGHTINGS = ("mean", "min", "max", "normalized_mean", "normalized_min", "normalized_max")


def eros_weights(X: Any, weighting: str = "mean") -> Floats:
    """Learn the weight of each principal axis for Eros, from a whole set of items.

    Parameters
    ----------
    X : array or list
        Items × time × variables, or a list of items that may differ in length.
    weighting : str, default "mean"
        The i-th weight is the "mean", "min" or "max" of the items' i-th eigenvalues. With the
        prefix `normalized_`, each item's eigenvalues are first scaled to sum to 1, so that a
        volatile item counts for no more than a calm one.

    Returns
    -------
    ndarray
        A weight for each axis, the longest axis first. They sum to 1.

    References
    ----------
    Yang and Shahabi (2004), "A PCA-based similarity measure for multivariate time series".

    Examples
    --------

    >>> eros_weights([[[3, 1], [3, -1], [-3, 1], [-3, -1]]]).round(3).tolist()
    [0.9, 0.1]
    """
    return _weights(pack(X, "X"), weighting)


def eros(reference: PackedSeries, params: MetricParams) -> PreparedMetric:
    """Prepare Eros, whose rows are each item's principal axes."""
    if reference.variables < 2:
        raise InputError(
            f"{reference.name} has one variable, and Eros compares how several vary together. "
            "Give items × time × variables, or use another metric."
        )
    if isinstance(params.weights, str):
        return PreparedMetric(_axes, partial(_measure, _weights(reference, params.weights)))
    weights = as_floats(params.weights, "`weights`")
    if weights.shape != (reference.variables,) or not (
        weights.min() >= 0 and 0 < weights.sum() < np.inf
    ):
        raise InputError(
            f"`weights` must be {reference.variables} numbers, one for each variable, none "
            f"negative and not all 0; or one of: {', '.join(EROS_WEIGHTINGS)}."
        )
    return PreparedMetric(_axes, partial(_measure, weights / weights.sum()))


def _covariances(items: PackedSeries) -> Floats:
    covariances = np.empty((len(items), items.variables, items.variables))
    for index, steps in enumerate(np.split(items.values, items.starts[1:-1])):
        centred = steps - np.ones(len(steps)) @ steps / len(steps)  # BLAS sums narrow tables faster
        covariances[index] = centred.T @ centred / max(len(steps) - 1, 1)
    return covariances


def _weights(items: PackedSeries, weighting: str) -> Floats:
    require_choice("The weighting", weighting, EROS_WEIGHTINGS)
    eigenvalues = np.maximum(np.linalg.eigvalsh(_covariances(items))[:, ::-1], 0)
    varied = eigenvalues[eigenvalues[:, 0] > 0]  # a constant item would make every minimum 0
    if not len(varied):
        return np.full(items.variables, 1 / items.variables)
    if weighting.startswith("normalized_"):
        varied /= varied.sum(axis=1, keepdims=True)
    # Sorted, so that the mean does not depend on the order of the items.
    pooled = getattr(np, weighting.removeprefix("normalized_"))(np.sort(varied, axis=0), axis=0)
    return pooled / pooled.sum()


def _axes(items: PackedSeries) -> Floats:
    """Items × axes × variables: unit eigenvectors, by falling eigenvalue."""
    return np.ascontiguousarray(np.linalg.eigh(_covariances(items))[1].mT[:, ::-1])


def _measure(weights: Floats, a: Floats, b: Floats) -> Floats:
    similarity = sum(w * np.abs(a[:, axis] @ b[:, axis].T) for axis, w in enumerate(weights))
    sums: Floats = np.asarray(2 - 2 * similarity)
    # For unit vectors, 2 - 2|ab| is |a - b|² with b turned toward a, which keeps its digits.
    for i in np.flatnonzero(sums.min(axis=1) < NEAR**2):
        near = np.flatnonzero(sums[i] < NEAR**2)
        turned = b[near] * np.copysign(1, np.vecdot(b[near], a[i]))[..., None]
        sums[i, near] = np.square(a[i] - turned).sum(axis=2) @ weights
    return np.sqrt(sums)

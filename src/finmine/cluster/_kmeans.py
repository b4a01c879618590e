"""k-means, under DTW too, and k-medians."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine.cluster._barycentre import barycentres
from finmine.cluster._centres import MEANS, Centres, Geometry, best_centres
from finmine.cluster._labels import data_order
from finmine.cluster._rows import as_rows, require_finite
from finmine.distance import Window, pairwise


def kmeans(
    series: Any,
    k: int,
    *,
    metric: str = "euclidean",
    window: Window = None,
    restarts: int = 10,
    max_iter: int = 100,
    seed: int = 0,
) -> Centres:
    """Split series × time (× variables) into k groups, for the least squared distance to centres.

    Under the metric "dtw", a centre is a barycentre: each of its steps is the mean of the steps
    that are warped onto it, so a peak that comes early in some members stays one peak.

    >>> peaks = [[0, 4, 0, 0, 0], [0, 0, 0, 4, 0], [9, 9, 9, 9, 9]]
    >>> found = kmeans(peaks, 2, metric="dtw")
    >>> found.labels.tolist(), float(found.centres[0].max()), found.inertia
    ([0, 0, 1], 4.0, 0.0)
    """
    require_choice("The metric of k-means", metric, ("euclidean", "dtw"))
    geometry = MEANS
    if metric == "dtw":
        geometry = Geometry(partial(_squared_dtw, window), partial(barycentres, window=window))
    return _in_data_order(series, k, geometry, restarts, max_iter, seed)


def kmedians(
    series: Any, k: int, *, restarts: int = 10, max_iter: int = 100, seed: int = 0
) -> Centres:
    """Split into k groups for the least Manhattan distance to medians, which outliers hardly move.

    >>> kmedians([[0], [1], [8], [50], [51]], 2).centres.tolist()
    [[1.0], [50.5]]
    """
    return _in_data_order(series, k, Geometry(_manhattan, _medians), restarts, max_iter, seed)


def _in_data_order(
    series: Any, k: int, geometry: Geometry, restarts: int, max_iter: int, seed: int
) -> Centres:
    rows = as_rows(series)
    require_finite(rows)
    if rows.ndim == 1:
        raise InputError("Centres need series of one length. Use the method kmedoids instead.")
    order = data_order(rows)
    found = best_centres(rows[order], k, geometry, restarts=restarts, max_iter=max_iter, seed=seed)
    return replace(found, labels=found.labels[order.argsort()])


def _squared_dtw(window: Window, series: Floats, centres: Floats) -> Floats:
    return np.square(pairwise(series, centres, metric="dtw", window=window))


def _manhattan(series: Floats, centres: Floats) -> Floats:
    return pairwise(series, centres, metric="manhattan")


def _medians(series: Floats, labels: Ints, centres: Floats) -> Floats:
    return np.array([np.median(series[labels == group], axis=0) for group in range(len(centres))])

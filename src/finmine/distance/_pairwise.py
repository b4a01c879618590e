"""The one door to every distance."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from finmine._core.arrays import Floats
from finmine._core.errors import require_choice
from finmine.distance._band import Window, require_window
from finmine.distance._dtw import dtw_matrix
from finmine.distance._lockstep import correlation_matrix, euclidean_matrix
from finmine.distance._series import Packed, pack, require_same_variables

Metric: TypeAlias = Callable[[Packed, Packed | None, Window, int | None], Floats]

METRICS: Mapping[str, Metric] = {
    "dtw": dtw_matrix,
    "euclidean": euclidean_matrix,
    "correlation": correlation_matrix,
}


def pairwise(
    X: Any, Y: Any = None, *, metric: str, window: Window = None, n_jobs: int | None = None
) -> Floats:
    """The distance from each series of X to each of Y, or of X: a full matrix, len(X) × len(Y).

    X and Y are series × time (an array, or a frame with a series a row), series × time × variables,
    or a list of series, which for "dtw" may differ in length. Nothing is normalised.

    `metric` is "dtw", "euclidean" or "correlation" (1 - Pearson's r). `window` is the radius of
    DTW's band: an int is steps, a float up to 1.0 is a fraction of the pair's longer series, and
    None is no band. `n_jobs=None` uses every core; the result does not depend on it.

    >>> pairwise([[0, 3, 0, 0], [0, 0, 3, 0], [0, 7, 0]], metric="dtw", window=1)
    array([[0., 0., 4.],
           [0., 0., 4.],
           [4., 4., 0.]])
    """
    require_choice("metric", metric, METRICS)
    require_window(window)
    x = pack(X, "X")
    y = None if Y is None else pack(Y, "Y")
    if y is not None:
        require_same_variables(x, y)
    return METRICS[metric](x, y, window, n_jobs)

"""The one door to every distance."""

from collections.abc import Callable, Mapping
from typing import Any

from finmine._core.arrays import Floats
from finmine._core.errors import require_choice
from finmine.distance._band import Window, require_window
from finmine.distance._dtw import WARPS, fill_with_dtw
from finmine.distance._eros import eros
from finmine.distance._lockstep import LOCKSTEP
from finmine.distance._memory import empty_matrix
from finmine.distance._ruler import Ruler, Settings, fill_by_blocks
from finmine.distance._series import Packed, pack, require_same_variables

RULERS: Mapping[str, Callable[[Packed, Settings], Ruler]] = {**LOCKSTEP, "eros": eros}
METRICS = (*WARPS, *RULERS)


def pairwise(
    X: Any,
    Y: Any = None,
    *,
    metric: str,
    window: Window = None,
    n_jobs: int | None = None,
    p: float = 2,
    weights: Any = "mean",
    covariance: Any = None,
) -> Floats:
    """The distance from each series of X to each of Y, or of X: a full matrix, len(X) × len(Y).

    X and Y are series × time (an array, or a frame with a series a row), series × time × variables,
    or a list of series, which for DTW and Eros may differ in length. Nothing is normalised.

    `metric` is one of `METRICS`. `window` is how far DTW and "cross_correlation" may shift a
    series: an int is steps, a float up to 1.0 is a fraction of the pair's longer series, and None
    is no limit. `p` is the power of "minkowski". `weights`, for "eros", is one of
    `EROS_WEIGHTINGS` or an array. These weights and the `covariance` of "mahalanobis" are by
    default learned from Y, or from X if there is no Y. `n_jobs=None` uses every core; the result
    does not depend on it.

    >>> pairwise([[0, 3, 0, 0], [0, 0, 3, 0], [0, 7, 0]], metric="dtw", window=1)
    array([[0., 0., 4.],
           [0., 0., 4.],
           [4., 4., 0.]])
    """
    require_choice("metric", metric, METRICS)
    require_window(window)
    x = pack(X, "X")
    y = None if Y is None else pack(Y, "Y")
    reference = x if y is None else y
    require_same_variables(x, reference)
    distances = empty_matrix(len(x), len(reference))
    if metric in WARPS:
        fill_with_dtw(distances, metric, x, y, window, n_jobs)
    else:
        ruler = RULERS[metric](reference, Settings(window, p, weights, covariance))
        fill_by_blocks(distances, ruler, x, y, n_jobs)
    return distances

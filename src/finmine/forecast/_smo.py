"""Sequential minimal optimisation for ε-insensitive support vector regression."""

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.kernel import kernel

_TOLERANCE = 1e-3
_SWEEPS = 400  # steps for each row, after which an ill-conditioned problem is left as it stands


@kernel
def solve(gram: Floats, y: Floats, cost: float, epsilon: float, weights: Floats) -> float:
    """Find the `weights`, which start at zero, and return the bias.

    The weights sum to zero and lie within ±`cost`. They are optimal when the two thresholds of
    Shevade and Keerthi meet: no weight gains more by falling than another loses by rising. Each
    step moves the pair that gains most, judged by its curvature too.
    """
    n = len(y)
    error = np.empty(n)
    for i in range(n):
        error[i] = -y[i]
    low = high = 0.0
    for _ in range(_SWEEPS * n):
        rising, falling, low, high, most, step = 0, 0, np.inf, -np.inf, 0.0, 0.0
        for i in range(n):
            slope = error[i] + (epsilon if weights[i] >= 0 else -epsilon)
            if weights[i] < cost and slope < low:
                rising, low = i, slope
        for j in range(n):
            slope = error[j] + (epsilon if weights[j] > 0 else -epsilon)
            if weights[j] > -cost:
                high, gap = max(high, slope), max(slope - low, 0.0)
                curvature = max(gram[rising, rising] + gram[j, j] - 2 * gram[rising, j], 1e-12)
                if gap * gap > most * curvature:
                    falling, most, step = j, gap * gap / curvature, gap / curvature
        if high - low < _TOLERANCE:
            break
        # The loss bends at zero, so a step stops there as it does at a bound.
        up, down = weights[rising], weights[falling]
        step = min(step, -up if up < 0 else cost - up, down if down > 0 else cost + down)
        weights[rising], weights[falling] = up + step, down - step
        for i in range(n):
            error[i] += step * (gram[rising, i] - gram[falling, i])
    return -(low + high) / 2

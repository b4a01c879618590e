"""Sequential minimal optimisation for ε-insensitive support vector regression."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel

MOST_ROWS = 1024
_TOLERANCE = 1e-3
_SWEEPS = 400  # steps for each row, after which an ill-conditioned problem is left as it stands
_ALL_BUT_SIGN = 2**63 - 1


@kernel(inline="always")
def _largest(bits: Ints) -> int:
    """Where the largest of some floats is, given their bits.

    The compiler cannot vectorise a search for a position, but it can a maximum of integers. So
    each float is made an integer of the same order, whose lowest bits hold its position.
    """
    best = -_ALL_BUT_SIGN
    for i in range(len(bits)):
        ordered = bits[i] ^ ((bits[i] >> 63) & _ALL_BUT_SIGN)
        best = max(best, (ordered & -MOST_ROWS) | i)
    return best & (MOST_ROWS - 1)


@kernel
def solve(gram: Floats, y: Floats, cost: float, epsilon: float, weights: Floats) -> float:
    """Find the `weights` of at most `MOST_ROWS` rows, which start at zero, and return the bias.

    The weights sum to zero and lie within ±`cost`. They are optimal when the two thresholds of
    Shevade and Keerthi meet: no weight gains more by falling than another loses by rising. Each
    step moves the pair that gains most, judged by its curvature too.
    """
    n = len(y)
    error, own, score = np.empty(n), np.empty(n), np.empty(n)
    to_rise, to_fall, bits = np.empty(n), np.empty(n), score.view(np.int64)
    for i in range(n):  # what each way adds to the error to make a slope; infinite at a bound
        error[i], own[i], to_rise[i], to_fall[i] = -y[i], gram[i, i], epsilon, -epsilon
    low = high = 0.0
    for _ in range(_SWEEPS * n):
        for i in range(n):
            score[i] = -(error[i] + to_rise[i])
        rising = _largest(bits)
        low = -score[rising]
        for i in range(n):
            score[i] = error[i] + to_fall[i]
        high = score[_largest(bits)]
        if high - low < _TOLERANCE:
            break
        base = own[rising]
        for i in range(n):
            gap = max(score[i] - low, 0.0)
            score[i] = gap * gap / max(base + own[i] - 2 * gram[rising, i], 1e-12)
        falling = _largest(bits)
        step = score[falling] / (error[falling] + to_fall[falling] - low)
        # The loss bends at zero, so a step stops there as it does at a bound.
        up, down = weights[rising], weights[falling]
        step = min(step, -up if up < 0 else cost - up, down if down > 0 else cost + down)
        weights[rising], weights[falling] = up + step, down - step
        for row in (rising, falling):
            weight = weights[row]
            to_rise[row] = np.inf if weight >= cost else epsilon if weight >= 0 else -epsilon
            to_fall[row] = -np.inf if weight <= -cost else epsilon if weight > 0 else -epsilon
        for i in range(n):
            error[i] += step * (gram[rising, i] - gram[falling, i])
    return -(low + high) / 2

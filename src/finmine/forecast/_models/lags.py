"""Regressions of the next value on the latest ones, of a series alone or of its whole group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.kernel import kernel
from finmine.forecast._models.base import BlockFit, PeerForecaster

# From inputs (problems × inputs) to the next values (problems × members).
Regression: TypeAlias = Callable[[Floats], Floats]

_RIDGE = 1e-10  # only enough to settle inputs that repeat each other
_REACH = 10  # ranges of its history by which a forecast that feeds on itself may stray
_MOST_ROWS = 1024
_TOLERANCE = 1e-3
_SWEEPS = 400  # steps for each row, after which an ill-conditioned problem is left as it stands
_ALL_BUT_SIGN = 2**63 - 1


@dataclass(frozen=True, eq=False)
class _Feedback:
    """Forecasts that become the next step's inputs. Arrays are problems × members × time."""

    recent: Floats
    low: Floats
    span: Floats
    limits: tuple[Floats, Floats]
    regression: Regression
    name: str

    def forecast(self, horizon: int) -> Floats:
        recent, steps = self.recent, []
        for _ in range(horizon):
            steps.append(
                self.regression(recent.reshape(len(recent), -1))[..., None].clip(*self.limits)
            )
            recent = np.concatenate([recent[..., 1:], steps[-1]], axis=-1)
        return (self.low + self.span * np.concatenate(steps, axis=-1)).reshape(-1, horizon)

    def names(self) -> list[str]:
        return [self.name] * self.low.size


@dataclass(eq=False)
class _OnLags(PeerForecaster):
    lags: int = 12
    normalize: bool = True

    def _check_settings(self) -> None:
        require_count("lags", self.lags, most=400)

    def _fewest_values(self) -> int:
        return 2 * self.lags + 5

    def _fit(self, series: Floats, is_group: bool) -> BlockFit:
        values = series[None] if is_group else series[:, None]
        low, span = values.min(axis=-1, keepdims=True), np.ptp(values, axis=-1, keepdims=True)
        if not self.normalize:
            low, span = 0 * low, np.ones_like(span)
        values = (values - low) / span
        windows = sliding_window_view(values[..., :-1], series.shape[1] - self.lags, axis=-1)
        inputs = windows.reshape(len(values), -1, windows.shape[-1])
        name, regression = self._regress(inputs, values[..., self.lags :])
        least, most = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
        limits = least - _REACH * (most - least), most + _REACH * (most - least)
        return _Feedback(values[..., -self.lags :].copy(), low, span, limits, regression, name)

    def _regress(self, inputs: Floats, targets: Floats) -> tuple[str, Regression]:
        """Learn from problems × inputs × time and problems × members × time."""
        raise NotImplementedError


@dataclass(eq=False)
class LinearLags(_OnLags):
    """Least squares of the next value on the latest ones, with each forecast fed back.

    If `fit` is given `groups`, the inputs are the lags of every series in the group.

    Parameters
    ----------
    lags : int, default 12
        How many of the latest values are inputs.
    normalize : bool, default True
        Whether to scale each series to [0, 1] first.
    n_jobs : int, optional
        The threads that fit the series. By default, one for each core.

    Attributes
    ----------
    models_ : list of str
        The name of each series' model. It is "Last value" for a constant or too short one.
    skipped_ : dict of int to str
        The rows that are forecast as NaN, each with its reason.
    n_features_in_ : int
        The steps of time that were fitted.

    Examples
    --------
    >>> LinearLags(lags=2).fit([np.tile([1, 2, 6], 9)]).predict(3).round(3).tolist()
    [[1.0, 2.0, 6.0]]
    """

    _is_quick = True

    def _regress(self, inputs: Floats, targets: Floats) -> tuple[str, Regression]:
        means = inputs.mean(axis=-1, keepdims=True)
        inputs = inputs - means
        gram = inputs @ inputs.mT
        diagonal = np.einsum("pii->pi", gram)
        diagonal += _RIDGE * diagonal.mean(axis=1, keepdims=True) + 1e-200
        weights = np.linalg.solve(gram, inputs @ targets.mT)
        bias = targets.mean(axis=-1) - (means * weights).sum(axis=1)
        return "Linear regression", partial(_weighted, None, weights, bias)


@dataclass(eq=False)
class SVRLags(_OnLags):
    """Support vector regression (SMOreg) of the next value on the latest ones.

    If `fit` is given `groups`, the inputs are the lags of every series in the group. Only the
    latest 1,024 values are learned from.

    Parameters
    ----------
    lags : int, default 12
        How many of the latest values are inputs.
    normalize : bool, default True
        Whether to scale each series to [0, 1] first.
    kernel : {"polynomial", "rbf"}, default "polynomial"
        (x·y + 1) to the `degree`, or exp(−`gamma` ‖x − y‖²).
    degree : int, default 1
        The degree of the polynomial kernel.
    gamma : float, default 0.1
        How fast the RBF kernel falls with distance.
    C : float, default 1.0
        The cost of an error, against the size of the weights.
    epsilon : float, default 0.001
        Errors within this cost nothing.
    n_jobs : int, optional
        The threads that fit the series. By default, one for each core.

    Attributes
    ----------
    models_ : list of str
        The name of each series' model. It is "Last value" for a constant or too short one.
    skipped_ : dict of int to str
        The rows that are forecast as NaN, each with its reason.
    n_features_in_ : int
        The steps of time that were fitted.

    References
    ----------
    Shevade, Keerthi, Bhattacharyya and Murthy (2000). Improvements to the SMO algorithm for SVM
    regression. IEEE Transactions on Neural Networks 11(5).

    Examples
    --------
    >>> SVRLags(lags=2, C=10).fit([np.tile([1, 2, 6], 9)]).predict(3).round(1).tolist()
    [[1.0, 2.0, 6.0]]
    """

    kernel: str = "polynomial"
    degree: int = 1
    gamma: float = 0.1
    C: float = 1.0
    epsilon: float = 0.001

    def _suits_logs(self) -> bool:
        return False

    def _check_settings(self) -> None:
        super()._check_settings()
        require_choice("kernel", self.kernel, ("polynomial", "rbf"))
        require_count("degree", self.degree, most=10)
        if not (self.C > 0 and self.gamma > 0 and self.epsilon >= 0):
            raise InputError(
                "`C` and `gamma` must be above zero, and `epsilon` cannot be below it."
            )

    def _regress(self, inputs: Floats, targets: Floats) -> tuple[str, Regression]:
        inputs, targets = inputs[..., -_MOST_ROWS:], targets[..., -_MOST_ROWS:].copy()
        weights, bias = np.zeros_like(targets), np.empty(targets.shape[:2])
        cost, epsilon = float(self.C), float(self.epsilon)
        for problem, rows in enumerate(inputs):
            gram = self._kernel(rows, rows)
            for member, y in enumerate(targets[problem]):
                bias[problem, member] = _smo(gram, y, cost, epsilon, weights[problem, member])
        features = partial(replace(self)._kernel, inputs)  # safe from a later set_params
        return "Support vector regression", partial(_weighted, features, weights.mT, bias)

    def _kernel(self, a: Floats, b: Floats) -> Floats:
        """Between the columns of `a` and those of `b`."""
        products = a.mT @ b
        if self.kernel == "polynomial":
            return (products + 1) ** self.degree
        lengths = (a * a).sum(axis=-2)[..., None] + (b * b).sum(axis=-2)[..., None, :]
        return np.exp(-self.gamma * (lengths - 2 * products))


def _weighted(
    features: Callable[[Floats], Floats] | None, weights: Floats, bias: Floats, inputs: Floats
) -> Floats:
    columns = inputs[..., None] if features is None else features(inputs[..., None])
    return (columns.mT @ weights)[:, 0] + bias


@kernel(inline="always")
def _largest(bits: Ints) -> int:
    """Where the largest of some floats is, given their bits.

    The compiler cannot vectorise a search for a position, but it can a maximum of integers. So
    each float is made an integer of the same order, whose lowest bits hold its position.
    """
    best = -_ALL_BUT_SIGN
    for i in range(len(bits)):
        ordered = bits[i] ^ ((bits[i] >> 63) & _ALL_BUT_SIGN)
        best = max(best, (ordered & -_MOST_ROWS) | i)
    return best & (_MOST_ROWS - 1)


@kernel
def _smo(gram: Floats, y: Floats, cost: float, epsilon: float, weights: Floats) -> float:
    """Sequential minimal optimisation of `weights`, which start at zero. Returns the bias.

    The weights, of at most `_MOST_ROWS` rows, sum to zero and lie within ±`cost`. They are optimal
    when the two thresholds of Shevade and Keerthi meet: no weight gains more by falling than
    another loses by rising. Each step moves the pair that gains most, judged by its curvature too.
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

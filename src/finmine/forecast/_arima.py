"""ARIMA by exact maximum likelihood, with given orders or automatic ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_count
from finmine.forecast._arma import fit_forms
from finmine.forecast._forecaster import Fit, Forecaster
from finmine.forecast._structure import KPSS_LIMIT, decompose, kpss

_STRONG_SEASON = 0.64  # the share of variance above which Hyndman's rule takes a difference
_LONGEST_LAG = 800


@dataclass(frozen=True)
class Coefficients:
    """One series' model. `mean` is that of the differences, and `variance` that of the errors.

    Signs follow y(t) = Σ ar y(t − j) + e(t) + Σ ma e(t − j).
    """

    order: tuple[int, int, int]
    seasonal_order: tuple[int, int, int]
    ar: tuple[float, ...]
    ma: tuple[float, ...]
    seasonal_ar: tuple[float, ...]
    seasonal_ma: tuple[float, ...]
    mean: float
    variance: float


class _Part(NamedTuple):
    """The rows of a block that take the same differences, and their ARMA models."""

    rows: Ints
    differences: tuple[int, int]
    polynomial: Floats
    recent: Floats
    size: Floats
    offset: Floats
    forms: Ints
    found: Floats

    def forecast(self, horizon: int) -> Floats:
        _, ar, moments, ahead = self.found.transpose(1, 0, 2)
        changes = _continued(ahead, ar, np.zeros((len(ar), max(horizon - ar.shape[1], 0))))
        changes = (changes[:, :horizon] + moments[:, :1]) * self.size + self.offset
        return _continued(self.recent, -self.polynomial[1:], changes)[:, -horizon:]

    def coefficients(self, at: int) -> Coefficients:
        (p, q, P, Q, _), (d, D) = self.forms[at].tolist(), self.differences
        ar, ma, sar, sma, _ = np.split(self.found[at, 0], np.cumsum([p, q, P, Q]))
        (mean, variance), size = self.found[at, 2, :2], self.size[at, 0]
        return Coefficients(
            (p, d, q),
            (P, D, Q),
            ar=tuple(ar.tolist()),
            ma=tuple((-ma).tolist()),
            seasonal_ar=tuple(sar.tolist()),
            seasonal_ma=tuple((-sma).tolist()),
            mean=float(mean * size + self.offset[at, 0]),
            variance=float(variance * size**2),
        )


@dataclass(frozen=True, eq=False)
class _Models:
    parts: Sequence[_Part]
    period: int

    @property
    def _order(self) -> Ints:
        return np.concatenate([part.rows for part in self.parts]).argsort()

    def forecast(self, horizon: int) -> Floats:
        return np.vstack([part.forecast(horizon) for part in self.parts])[self._order]

    def coefficients(self) -> list[Coefficients]:
        found = [part.coefficients(at) for part in self.parts for at in range(len(part.rows))]
        return [found[at] for at in self._order]

    def names(self) -> list[str]:
        return [
            "ARIMA({},{},{})".format(*model.order)
            + "({},{},{})[{}]".format(*model.seasonal_order, self.period)
            * any(model.seasonal_order)
            + " with drift" * bool(model.mean and model.order[1] + model.seasonal_order[1])
            for model in self.coefficients()
        ]


@dataclass(eq=False)
class _Integrated(Forecaster):
    @property
    def coefficients_(self) -> list[Coefficients | None]:
        """Each series' model, or None for one that kept its last value."""
        return self._by_row([getattr(fit, "coefficients", list)() for fit in self._fits])


@dataclass(eq=False)
class ARIMA(_Integrated):
    """ARIMA of the `order` (p, d, q), and `seasonal_order` (P, D, Q) at the period `season`.

    There is a `constant` by default only if no difference is taken.

    >>> ARIMA((0, 2, 0)).fit([[0, 3, 1, 4, 2, 5, 7, 9]]).predict(2).tolist()
    [[11.0, 13.0]]
    """

    order: Sequence[int] = (0, 1, 1)
    seasonal_order: Sequence[int] = (0, 0, 0)
    season: int = 1
    constant: bool | None = None

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)
        for name, orders, limits in (
            ("order", self.order, (24, 3, 24)),
            ("seasonal order", self.seasonal_order, (2, 2, 2)),
        ):
            if np.shape(orders) != (3,):
                raise InputError(f"The {name} cannot be {orders!r}. Give three, such as 1,1,1.")
            for letter, value, most in zip("pdq", orders, limits, strict=True):
                require_count(f"The {name}'s {letter}", value, 0, most)
        if self.season == 1 and any(self.seasonal_order):
            raise InputError("A seasonal order needs a season, such as 12.")

    def _fewest_values(self) -> int:
        return sum(self.order) + self.season * sum(self.seasonal_order) + 5

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        (p, d, q), (P, D, Q) = self.order, self.seasonal_order
        form = np.array([p, q, P, Q, d + D == 0 if self.constant is None else self.constant])
        rows = np.arange(len(series))
        return _Models([_fit_part(series, rows, (d, D), self.season, form, form)], self.season)


@dataclass(eq=False)
class AutoARIMA(_Integrated):
    """ARIMA with the orders that each series calls for.

    The season's strength decides on a seasonal difference, and KPSS tests on up to two plain ones.
    A stepwise search by BIC then chooses p and q up to `max_order`, P and Q up to 2, and a drift.

    >>> noise = np.random.default_rng(0).normal(size=300)
    >>> AutoARIMA().fit([noise.cumsum(), noise[1:] + 0.8 * noise[:-1]]).models_
    ['ARIMA(0,1,0)', 'ARIMA(0,0,1)']
    """

    season: int = 1
    max_order: int = 5

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)
        require_count("max_order", self.max_order, 0, 24)

    def _fewest_values(self) -> int:
        return 10

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        n = series.shape[1]
        period = self.season if n >= 2 * self.season + 10 else 1
        D = np.zeros(len(series), np.int64)
        if period > 1:
            D[decompose(series, period, cycles=3).seasonal_strength > _STRONG_SEASON] = 1
        d = np.zeros_like(D)
        d[D == 0] = _differences_needed(series[D == 0])
        if D.any():
            d[D == 1] = _differences_needed((series[:, period:] - series[:, :-period])[D == 1])
        plain = min(self.max_order, n // 10)
        seasonal = min(2, n // (3 * period), _LONGEST_LAG // period // 4) * (period > 1)
        parts = []
        for taken in sorted(set(zip(d.tolist(), D.tolist(), strict=True))):
            rows = np.flatnonzero((d == taken[0]) & (taken[1] == D))
            lowest = np.array([0, 0, 0, 0, sum(taken) == 0])
            highest = np.array([plain, plain, seasonal, seasonal, sum(taken) <= 1])
            parts.append(_fit_part(series[rows], rows, taken, period, lowest, highest))
        return _Models(parts, period)


def _differences_needed(series: Floats) -> Ints:
    once = kpss(series) > KPSS_LIMIT
    return once.astype(np.int64) + (once & (kpss(np.diff(series)) > KPSS_LIMIT))


def _fit_part(
    series: Floats, rows: Ints, taken: tuple[int, int], period: int, lowest: Ints, highest: Ints
) -> _Part:
    changes, polynomial = series, np.ones(1)
    for lag in [1] * taken[0] + [period] * taken[1]:
        changes = changes[:, lag:] - changes[:, :-lag]
        polynomial = np.convolve(polynomial, [1, *[0] * (lag - 1), -1])
    offset = changes.mean(axis=1, keepdims=True) * lowest[4]
    changes = changes - offset
    size = np.abs(changes).mean(axis=1, keepdims=True)
    size[size == 0] = 1
    forms, found = fit_forms(changes / size, period, lowest, highest, np.log(changes.shape[1]))
    recent = series[:, series.shape[1] - len(polynomial) + 1 :].copy()
    return _Part(rows, taken, polynomial, recent, size, offset, forms, found)


def _continued(past: Floats, weights: Floats, inputs: Floats) -> Floats:
    """`past`, then each of `inputs` plus the weighted values before it, the latest first."""
    values, lags = np.hstack([past, inputs]), past.shape[1]
    for step in range(inputs.shape[1]):
        values[:, lags + step] += np.vecdot(values[:, step : lags + step], weights[..., ::-1])
    return values

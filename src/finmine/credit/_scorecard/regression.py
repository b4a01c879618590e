"""A logistic regression on fine bins, in which the data decide how smooth each variable is.

`BinnedRows` gives the likelihood, `Prior` says what is likely of the effects beforehand, and
`Regression` finds the most probable ones. The prior's variances climb the marginal likelihood,
under Laplace's approximation and by MacKay's updates, and the same likelihood says which variables
are of use. So no rows are held out for tuning, and nothing is random.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs, dtrtri
from scipy.sparse import block_diag, csc_array

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.kernel import kernel
from finmine.binning import Binned, Bins, NumericBins, Outcomes

# The typical size of each kind of term, in log odds. The data then move each term's inside.
_INTERCEPT = 10.0
_RANK_TREND = 0.3
_VALUE_TREND = 0.2
_BEND = 0.1
_WALK = 0.6
_CATEGORY = 0.3
_SET_APART = 1.0

_MOST_PASSES = 30
_FEWEST_PASSES = 3
_MOST_HALVINGS = 20


@dataclass(frozen=True, eq=False)
class LossDerivatives:
    """Minus the log likelihood at some effects, with its gradient and Hessian."""

    loss: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Each row's bins, as places in one vector of effects on the log odds of bad.

    Place 0 is the intercept, and `spans` gives the places of each variable's bins.
    """

    places: NDArray[np.uint16]
    spans: list[slice]
    is_bad: Flags
    weight: Floats

    @classmethod
    def of(cls, variables: Sequence[tuple[Bins, Floats]], outcomes: Outcomes) -> Self:
        """From each variable's bins and encoded values."""
        rows = len(outcomes.is_bad)
        starts = np.cumsum([1, *(len(bins) for bins, _ in variables)]).tolist()
        spans = [slice(start, end) for start, end in pairwise(starts)]
        places = np.zeros((len(variables) + 1, rows), np.uint16)
        for (bins, values), span, out in zip(variables, spans, places[1:], strict=True):
            out[:] = bins.look_up(values, np.arange(span.start, span.stop, dtype=np.float64))
        weight = np.ones(rows) if outcomes.weight is None else outcomes.weight
        return cls(np.ascontiguousarray(places.T), spans, outcomes.is_bad, weight)

    @property
    def size(self) -> int:
        """The length of a vector of effects."""
        return self.spans[-1].stop if self.spans else 1

    def derivatives(self, effects: Floats) -> LossDerivatives:
        """One pass over the rows."""
        gradient, half = np.zeros(self.size), np.zeros((self.size, self.size))
        loss = _accumulate(self.places, self.is_bad, self.weight, effects, gradient, half)
        return LossDerivatives(loss, gradient, _symmetric(half))

    def intercept(self, effects: Floats) -> float:
        """The intercept at which the other effects predict as many bads as there are."""
        others = sum((effects[column] for column in self.places.T[1:]), np.zeros(len(self.is_bad)))
        goods, bads = np.bincount(self.is_bad, self.weight)
        odds, intercept = np.exp(-others), math.log(bads / goods)
        for _ in range(50):
            bad = 1 / (1 + odds * math.exp(-intercept))
            expected = self.weight * bad
            step = (bads - expected.sum()) / (expected * (1 - bad)).sum()
            intercept += min(max(step, -1.0), 1.0)
            if abs(step) < 1e-4:
                break
        return float(intercept)


@kernel
def _accumulate(
    places: NDArray[np.uint16],
    is_bad: Flags,
    weight: Floats,
    effects: Floats,
    gradient: Floats,
    half: Floats,
) -> float:
    """Add every row to the gradient and to the Hessian's upper half, and give the loss."""
    loss = 0.0
    for row in range(len(places)):
        bins, log_odds = places[row], 0.0
        for place in bins:
            log_odds += effects[place]
        lesser = math.exp(-abs(log_odds))
        bad = (1.0 if log_odds > 0 else lesser) / (1.0 + lesser)
        loss += weight[row] * (math.log(1.0 + lesser) + max(log_odds, 0.0) - is_bad[row] * log_odds)
        error, curvature = weight[row] * (bad - is_bad[row]), weight[row] * bad * (1.0 - bad)
        for first in range(len(bins)):
            gradient[bins[first]] += error
            crossings = half[bins[first]]
            for second in range(np.uint64(first), np.uint64(len(bins))):
                crossings[bins[second]] += curvature
    return loss


def _symmetric(half: Floats) -> Floats:
    """A symmetric matrix, from one that has 0 on one side of its diagonal."""
    whole = half + half.T
    np.fill_diagonal(whole, half.diagonal())
    return whole


@dataclass(frozen=True, eq=False)
class Prior:
    """The effects of all bins are `basis @ coefficients`, and the coefficients are Gaussian.

    Each coefficient belongs to a `variable` (-1 for the intercept) and to a `term`. Those of one
    term share a variance, which is `typical` until the data say otherwise.
    """

    basis: csc_array
    variable: Ints
    term: Ints
    typical: Floats

    @classmethod
    def smooth(cls, variables: Sequence[Binned]) -> Self:
        """Neighbouring ranges are alike. Categories, special codes and gaps stand alone."""
        return cls._of([_terms(binned) for binned in variables])

    @classmethod
    def along_evidence(cls, variables: Sequence[Binned]) -> Self:
        """One all but free coefficient for each variable, on minus its weights of evidence."""
        risks = (np.where(binned.is_thin, 0.0, -binned.woe) for binned in variables)
        return cls._of([[(risk[:, None], _INTERCEPT)] for risk in risks])

    @classmethod
    def _of(cls, variables: Sequence[list[tuple[Floats, float]]]) -> Self:
        variables = [[(np.ones((1, 1)), _INTERCEPT)], *variables]
        blocks = [np.hstack([columns for columns, _ in terms]) for terms in variables]
        terms = [term for terms in variables for term in terms]
        basis = csc_array(block_diag(blocks, format="csc"))
        basis.eliminate_zeros()
        return cls(
            basis,
            np.repeat(np.arange(-1, len(blocks) - 1), [block.shape[1] for block in blocks]),
            np.repeat(np.arange(len(terms)), [columns.shape[1] for columns, _ in terms]),
            np.array([size**2 for _, size in terms]),
        )

    def keeping(self, kept: Flags) -> Self:
        """The prior with some coefficients only."""
        return replace(
            self, basis=self.basis[:, kept], variable=self.variable[kept], term=self.term[kept]
        )


def _terms(binned: Binned) -> list[tuple[Floats, float]]:
    """Each term's columns, as bins × coefficients, and its typical size."""
    bins, rows = binned.bins, binned.counts.sum(axis=1)
    places = np.flatnonzero((rows > 0) & ~binned.is_thin)
    alone = np.eye(len(bins))[:, places]
    if not isinstance(bins, NumericBins):
        is_category = places <= bins.ordinary
        return [(alone[:, is_category], _CATEGORY), (alone[:, ~is_category], _SET_APART)]
    terms = [(alone[:, places >= bins.ordinary], _SET_APART)]
    if not bins.cuts or not rows[: bins.ordinary].any():
        return terms
    shares = rows[: bins.ordinary] / rows[: bins.ordinary].sum()
    ranks = _standard(np.arange(bins.ordinary), shares)
    steps = np.tri(bins.ordinary)[:, 1:] / np.sqrt(len(bins.cuts))
    curves = [(ranks, _RANK_TREND), (steps - shares @ steps, _WALK)]
    if len(bins.cuts) > 1:
        cuts = np.array(bins.cuts) / np.abs(bins.cuts).max()
        ends = np.concatenate([[2 * cuts[0] - cuts[1]], cuts, [2 * cuts[-1] - cuts[-2]]])
        curves.append((_standard(ends[:-1] + ends[1:], shares), _VALUE_TREND))
        curves.append((_standard(ranks[:, 0] ** 2, shares), _BEND))
    # A curve averages 0 over the ranges, and leaves the other bins at that average.
    below = np.eye(len(bins), bins.ordinary)
    return terms + [(below @ curve, size) for curve, size in curves]


def _standard(values: Floats | Ints, shares: Floats) -> Floats:
    """A column with mean 0 and variance 1 over the rows."""
    gaps = values - shares @ values
    spread = max(float(shares @ gaps**2) ** 0.5, 1e-9)
    return np.clip(gaps / spread, -10, 10)[:, None]  # a fixed cut may lie far beyond every row


class Regression:
    """The most probable coefficients under a prior, found by Newton's method."""

    def __init__(self, rows: BinnedRows, prior: Prior) -> None:
        self.rows, self.prior, self.variances = rows, prior, prior.typical
        goods, bads = np.bincount(rows.is_bad, rows.weight)
        self.coefficients = np.where(prior.variable < 0, math.log(bads / goods), 0.0)
        self.covariance = np.diag(self.variances[prior.term])
        self.derivatives, self.passes = rows.derivatives(self.effects), 0

    @property
    def effects(self) -> Floats:
        return self.prior.basis @ self.coefficients

    @property
    def variables(self) -> list[int]:
        """The variables that are still in the model."""
        return np.unique(self.prior.variable[1:]).tolist()

    def converge(self, tolerance: float, *, learn: bool = False) -> None:
        """Step until less than `tolerance` of log likelihood is left, and `learn` the variances."""
        basis = self.prior.basis
        for _ in range(_MOST_PASSES):
            hessian = basis.T @ (basis.T @ self.derivatives.hessian).T
            rhs = hessian @ self.coefficients - basis.T @ self.derivatives.gradient
            goal, factor = self._solve(hessian, rhs)
            if learn and self.passes:
                for _ in range(2):
                    self._learn_variances(goal, factor)
                    goal, factor = self._solve(hessian, rhs)
            step = goal - self.coefficients
            if self.passes >= _FEWEST_PASSES and step @ hessian @ step < 2 * tolerance:
                self.coefficients = goal
                break
            self._descend(step)
        half = dpotri(factor, overwrite_c=True)[0]
        self.covariance = _symmetric(half.T)

    def refresh(self) -> None:
        """Pass over the rows again, as `converge` needs after a `drop`."""
        self.derivatives = self.rows.derivatives(self.effects)

    def effect_covariances(self) -> dict[int, Floats]:
        """The posterior covariance of the effects of each variable's bins."""
        basis, covariances = self.prior.basis.toarray(), {}
        for variable, (start, end) in zip(self.variables, pairwise(self._starts), strict=True):
            own = basis[self.rows.spans[variable], start:end]
            covariances[variable] = own @ self.covariance[start:end, start:end] @ own.T
        return covariances

    @property
    def _starts(self) -> Ints:
        """Where each variable's coefficients start, and where the last one's end."""
        return np.flatnonzero(np.diff(self.prior.variable, append=-2)) + 1

    def _solve(self, hessian: Floats, rhs: Floats) -> tuple[Floats, Floats]:
        """The coefficients that Newton's method aims at, and their precision's Cholesky factor."""
        precision = hessian.copy().T  # it is symmetric, and this is LAPACK's order
        precision[np.diag_indices_from(precision)] += 1 / self.variances[self.prior.term]
        factor = dpotrf(precision, overwrite_a=True)[0]
        return dpotrs(factor, rhs)[0], factor

    def _learn_variances(self, coefficients: Floats, factor: Floats) -> None:
        """The typical variance counts as one more coefficient, which steadies a small table."""
        term, typical = self.prior.term, self.prior.typical
        root = dtrtri(factor, overwrite_c=True)[0]  # half the work of the whole covariance
        settled = 1 - np.einsum("ij,ij->i", root, root) / self.variances[term]
        squares = np.bincount(term, coefficients**2, len(typical))
        self.variances = (squares + typical) / (np.bincount(term, settled, len(typical)) + 1)

    def _descend(self, step: Floats) -> None:
        start, before = self.coefficients, self._objective()
        for halvings in range(_MOST_HALVINGS):
            self.coefficients = start + step / 2**halvings
            self.derivatives = self.rows.derivatives(self.effects)
            if self._objective() <= before * (1 + 1e-9):
                break
        self.passes += 1

    def _objective(self) -> float:
        return (
            self.derivatives.loss
            + (self.coefficients**2 / self.variances[self.prior.term]).sum() / 2
        )

    def evidence(self) -> dict[int, float]:
        """The log Bayes factor for each variable given the rest."""
        variances, covariance = self.variances[self.prior.term], self.covariance
        factors = _log_bayes_factors(
            self.coefficients, np.ascontiguousarray(covariance), variances, self._starts
        )
        return dict(zip(self.variables, factors.tolist(), strict=True))

    def drop(self, variable: int) -> None:
        """Take one variable out, by conditioning the posterior on its effects' being 0."""
        inside = self.prior.variable == variable
        shared = self.covariance[inside][:, ~inside]
        transfer = np.linalg.solve(self.covariance[inside][:, inside], shared)
        self.coefficients = self.coefficients[~inside] - transfer.T @ self.coefficients[inside]
        self.covariance = _conditioned(
            self.covariance, np.flatnonzero(~inside), shared.T @ transfer
        )
        self.prior = self.prior.keeping(~inside)


@kernel
def _conditioned(covariance: Floats, kept: Ints, explained: Floats) -> Floats:
    """The covariance of the `kept` coefficients, less what is `explained`, which it overwrites."""
    for row in range(len(kept)):
        whole, out = covariance[kept[row]], explained[row]
        for column in range(len(kept)):
            out[column] = whole[kept[column]] - out[column]
    return explained


@kernel
def _log_bayes_factors(mean: Floats, covariance: Floats, variances: Floats, starts: Ints) -> Floats:
    """The Savage-Dickey ratio of each block of coefficients: prior over posterior density at 0.

    A Cholesky factor of the block gives both the posterior's determinant and the distance to 0.
    """
    factors = np.zeros(len(starts) - 1)
    for block in range(len(factors)):
        start, size = starts[block], starts[block + 1] - starts[block]
        lower, distance = np.empty((size, size)), np.empty(size)
        for row in range(size):
            left = mean[start + row]
            for column in range(row + 1):
                rest = covariance[start + row, start + column]
                for inner in range(column):
                    rest -= lower[row, inner] * lower[column, inner]
                if column < row:
                    lower[row, column] = rest / lower[column, column]
                    left -= lower[row, column] * distance[column]
                else:
                    lower[row, row] = math.sqrt(max(rest, 1e-300))
            distance[row] = left / lower[row, row]
            narrowing = math.log(variances[start + row]) - 2 * math.log(lower[row, row])
            factors[block] += (distance[row] ** 2 - narrowing) / 2
    return factors

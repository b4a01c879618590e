"""A logistic regression on fine bins, in which the data decide how smooth each variable is.

The prior's variances climb the marginal likelihood, under Laplace's approximation and by MacKay's
updates, and the same likelihood says which variables are of use. So no rows are held out for
tuning, and nothing is random.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.special import expit

from finmine._core.arrays import Flags, Floats
from finmine.credit._card_prior import Prior
from finmine.credit._card_rows import BinnedRows

_MOST_PASSES = 30
_FEWEST_PASSES = 3
_MOST_HALVINGS = 20


@dataclass(frozen=True, eq=False)
class Smooth:
    """The effects of all bins, the Hessian of the loss there, and the variables that have any."""

    effects: Floats
    hessian: Floats
    useful: list[int]


def smooth_effects(rows: BinnedRows, prior: Prior, is_wanted: Flags) -> Smooth:
    """Fit every variable, drop those that the evidence is against unless wanted, and fit again."""
    fit = Regression(rows, prior)
    fit.converge(tolerance=3.0, learn=True)
    # As in Schwarz's criterion, a variable's price grows with the logarithm of a large sample.
    rarer_class = np.bincount(rows.is_bad, rows.weight).min()
    price = max(0.0, math.log(rarer_class / 300) / 2, _odds_against_use(fit.evidence))
    fit.drop_useless(is_wanted, price)
    fit.converge(tolerance=0.3, learn=True)
    return Smooth(fit.effects, fit.slope.hessian, fit.variables)


def _odds_against_use(evidence: Floats) -> float:
    """The log odds that a variable of this table is noise, from each one's log Bayes factor.

    Among many useless variables some look useful by luck, so each needs more evidence (Scott and
    Berger 2010). The share of useful ones is found by expectation maximisation.
    """
    against = 0.0
    for _ in range(_MOST_PASSES):
        useful = expit(evidence - against).sum()
        against = math.log((len(evidence) - useful + 1) / (useful + 1))
    return against


class Regression:
    """The most probable coefficients under a prior, found by Newton's method."""

    def __init__(self, rows: BinnedRows, prior: Prior) -> None:
        self.rows, self.prior, self.variances = rows, prior, prior.typical
        goods, bads = np.bincount(rows.is_bad, rows.weight)
        self.coefficients = np.where(prior.variable < 0, math.log(bads / goods), 0.0)
        self.covariance = np.diag(self.variances[prior.term])
        self.slope, self.passes = rows.slope(self.effects), 0

    @property
    def effects(self) -> Floats:
        return self.prior.basis @ self.coefficients

    @property
    def variables(self) -> list[int]:
        """The variables that are still in the model."""
        return np.unique(self.prior.variable[1:]).tolist()

    @property
    def evidence(self) -> Floats:
        """The log Bayes factor for each of the `variables`, given the rest."""
        return np.array([self._evidence(place) for place in self.variables])

    def converge(self, tolerance: float, *, learn: bool = False) -> None:
        """Step until less than `tolerance` of log likelihood is left, and `learn` the variances."""
        basis = self.prior.basis
        for _ in range(_MOST_PASSES):
            hessian = basis.T @ (basis.T @ self.slope.hessian).T
            pull = hessian @ self.coefficients - basis.T @ self.slope.gradient
            goal = self._solve(hessian, pull)
            for _ in range(2 if learn and self.passes else 0):
                self._learn_variances(goal)
                goal = self._solve(hessian, pull)
            step = goal - self.coefficients
            if self.passes >= _FEWEST_PASSES and step @ hessian @ step < 2 * tolerance:
                self.coefficients = goal
                return
            self._descend(step)

    def drop_useless(self, is_wanted: Flags, price: float) -> None:
        """Drop the variable of least evidence, for as long as that is under the price."""
        while doubted := [place for place in self.variables if not is_wanted[place]]:
            evidence, weakest = min((self._evidence(place), place) for place in doubted)
            if evidence >= price:
                break
            self._condition_on_zero(weakest)
        self.slope = self.rows.slope(self.effects)

    def drop(self, variable: int) -> None:
        """Take one variable out."""
        self._condition_on_zero(variable)
        self.slope = self.rows.slope(self.effects)

    def _solve(self, hessian: Floats, pull: Floats) -> Floats:
        precision = hessian + np.diag(1 / self.variances[self.prior.term])
        half = dpotri(dpotrf(precision, overwrite_a=True)[0], overwrite_c=True)[0]
        self.covariance = half + np.triu(half, 1).T
        return self.covariance @ pull

    def _learn_variances(self, coefficients: Floats) -> None:
        """The typical variance counts as one more coefficient, which steadies a small table."""
        term, typical = self.prior.term, self.prior.typical
        settled = 1 - self.covariance.diagonal() / self.variances[term]
        squares = np.bincount(term, coefficients**2, len(typical))
        self.variances = (squares + typical) / (np.bincount(term, settled, len(typical)) + 1)

    def _descend(self, step: Floats) -> None:
        start, before = self.coefficients, self._objective()
        for halvings in range(_MOST_HALVINGS):
            self.coefficients = start + step / 2**halvings
            self.slope = self.rows.slope(self.effects)
            if self._objective() <= before * (1 + 1e-9):
                break
        self.passes += 1

    def _objective(self) -> float:
        return self.slope.loss + (self.coefficients**2 / self.variances[self.prior.term]).sum() / 2

    def _evidence(self, variable: int) -> float:
        """The log Bayes factor for a variable given the rest, by the Savage-Dickey ratio."""
        own = np.flatnonzero(self.prior.variable == variable)
        mean, covariance = self.coefficients[own], self.covariance[np.ix_(own, own)]
        narrowing = (
            np.log(self.variances[self.prior.term[own]]).sum() - np.linalg.slogdet(covariance)[1]
        )
        return float(mean @ np.linalg.solve(covariance, mean) - narrowing) / 2

    def _condition_on_zero(self, variable: int) -> None:
        own = self.prior.variable == variable
        shared = self.covariance[own][:, ~own]
        transfer = np.linalg.solve(self.covariance[own][:, own], shared)
        self.coefficients = self.coefficients[~own] - transfer.T @ self.coefficients[own]
        self.covariance = self.covariance[~own].compress(~own, axis=1)
        self.covariance -= shared.T @ transfer
        self.prior = self.prior.keeping(~own)

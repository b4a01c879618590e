"""A covariance matrix to optimise on: the market and the groups as factors, and shrinkage."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted, validate_data

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import workers
from finmine._series import as_floats
from finmine.cluster import View, group
from finmine.risk._shrinkage import nonlinear_shrinkage
from finmine.risk._steps import known_mean

_FEWEST_DAYS = 2
_FEWEST_TO_GROUP = 20  # days, and stocks: with fewer of either, groups would only add noise
_PRIOR_DAYS = 10  # a stock with gaps is drawn towards the others by as much as so many days
_MOST_FROM_FACTORS = 0.5
_LEAST_OWN_VARIANCE = 1e-3
_LEAST_DEVIATION = 1e-3  # of the median stock's, so that a constant price leaves an inverse


class GroupCovariance(EmpiricalCovariance):
    """The covariance of returns, from a factor model of their groups and nonlinear shrinkage.

    The factors are the market and each group that `finmine.cluster` finds. The shrinkage is Ledoit
    and Wolf's (2022), of the correlations. The factor model's share of the blend rises with the
    stocks for each day, up to a half. The result is positive definite, whatever their numbers.

    Parameters
    ----------
    recency : float, default 4
        How many times the last day counts as much as the first. The days between are weighted
        exponentially. At 1, the order of the rows makes no difference.
    store_precision : bool, default True
        Whether to keep the inverse.
    random_state : int, default 0
        Seeds the search for groups.

    Attributes
    ----------
    covariance_ : ndarray, stocks × stocks
        In the unit of the returns, squared.
    precision_ : ndarray or None
        Its inverse, if that is stored.
    location_ : ndarray
        Each stock's mean return.
    labels_ : ndarray of int
        Each stock's group, or -1.
    n_features_in_ : int
        The number of stocks.
    feature_names_in_ : ndarray of str
        Their names, if the returns were a frame.

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, 0.01, size=(60, 100))
    >>> returns[:40, 0] = np.nan
    >>> covariance = GroupCovariance().fit(returns).covariance_
    >>> covariance.shape, bool(np.linalg.eigvalsh(covariance).min() > 0)
    ((100, 100), True)
    """

    def __init__(
        self, *, recency: float = 4.0, store_precision: bool = True, random_state: int = 0
    ) -> None:
        self.recency = recency
        self.store_precision = store_precision
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate the covariance.

        Parameters
        ----------
        X : array-like of shape (days, stocks)
            Returns, oldest first, with NaN or a mask in the gaps.
        y : ignored

        Returns
        -------
        self
        """
        if not (isinstance(self.recency, Real) and 1 <= float(self.recency) <= 100):
            raise InputError(f"`recency` cannot be {self.recency!r}. Give a number from 1 to 100.")
        returns = self._checked(X, reset=True, ensure_min_samples=_FEWEST_DAYS)
        is_known = ~np.isnan(returns)
        if len(empty := np.flatnonzero(is_known.sum(axis=0) < _FEWEST_DAYS)):
            name = getattr(self, "feature_names_in_", range(returns.shape[1]))[empty[0]]
            raise InputError(f"The column {name} has under {_FEWEST_DAYS} returns. Leave it out.")
        has_any = is_known.any(axis=1)
        returns, is_known = returns[has_any], is_known[has_any]

        self.location_ = known_mean(returns)
        standardized, deviations = _standardized(returns, float(self.recency))
        with workers():
            self.labels_ = _groups(returns, self.random_state)
            correlations = _correlations(standardized, is_known, self.labels_)
        self.covariance_ = correlations * np.outer(deviations, deviations)
        self.precision_ = self._inverse() if self.store_precision else None
        return self

    def get_precision(self) -> Floats:
        """The inverse of the covariance, whether or not it was stored."""
        check_is_fitted(self)
        return self._inverse() if self.precision_ is None else self.precision_

    def score(self, X_test: ArrayLike, y: object = None) -> float:
        """The mean Gaussian log likelihood of some days, each over the stocks that it has.

        Parameters
        ----------
        X_test : array-like of shape (days, stocks)
            Returns, with NaN or a mask in the gaps.
        y : ignored

        Returns
        -------
        float
        """
        check_is_fitted(self)
        centred = self._checked(X_test, reset=False) - self.location_
        patterns, pattern_of = np.unique(~np.isnan(centred), axis=0, return_inverse=True)
        total = 0.0
        for place, has in enumerate(patterns):
            days, root = centred[pattern_of == place][:, has], self._root(has)
            log_determinant = 2 * np.log(root.diagonal()).sum()
            total -= len(days) * (has.sum() * np.log(2 * np.pi) + log_determinant)
            total -= (np.linalg.solve(root, days.T) ** 2).sum()
        return float(total / (2 * len(centred)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: ArrayLike, **checks: Any) -> Floats:
        unmasked = as_floats(X, "`X`") if np.ma.isMaskedArray(X) else X
        return validate_data(
            self, unmasked, dtype=np.float64, ensure_all_finite="allow-nan", **checks
        )

    def _root(self, stocks: Flags) -> Floats:
        return np.linalg.cholesky(self.covariance_[np.ix_(stocks, stocks)])

    def _inverse(self) -> Floats:
        """scikit-learn's pseudo-inverse takes several times as long as the whole fit."""
        inverse = np.linalg.inv(self.covariance_)
        return (inverse + inverse.T) / 2


def _standardized(returns: Floats, recency: float) -> tuple[Floats, Floats]:
    """Centred returns, scaled by each day's weight and to a variance of 1, and their deviations."""
    is_known = ~np.isnan(returns)
    days = is_known.sum(axis=0)
    weights = (recency ** np.linspace(0, 1, len(returns)))[:, None] * is_known
    weights *= days / weights.sum(axis=0)
    scaled = (returns - known_mean(returns)) * np.sqrt(weights)
    scaled -= known_mean(scaled)
    deviations = np.sqrt(np.nansum(scaled**2, axis=0) / (days - 1))
    moves = np.nanmax(returns, axis=0) > np.nanmin(returns, axis=0)
    usual = np.median(deviations[moves]) if moves.any() else 1.0
    deviations[~moves] = _LEAST_DEVIATION * usual
    standardized = scaled / deviations
    # A few quiet days would make a young stock look safe, and an optimiser would pile into it.
    doubt = _PRIOR_DAYS / (days + _PRIOR_DAYS) * (1 - days / len(returns))
    return standardized, np.sqrt(deviations**2 + doubt * np.maximum(usual**2 - deviations**2, 0))


def _groups(returns: Floats, seed: int) -> Ints:
    """Each stock's group. A gap counts as the market's return, so it ties the stock to no group."""
    if min(returns.shape) < _FEWEST_TO_GROUP:
        return np.full(returns.shape[1], -1)
    filled = np.where(np.isnan(returns), known_mean(returns.T)[:, None], returns)
    return group(filled.T, View("returns", seed=seed)).labels


def _correlations(standardized: Floats, is_known: Flags, labels: Ints) -> Floats:
    """The blend of the factor model and the shrunk sample, whose gaps the factors fill."""
    days, stocks = standardized.shape
    factors, loadings = _factor_model(standardized, is_known, labels)
    explained = factors @ loadings
    own = np.nansum((standardized - explained) ** 2, axis=0) / (is_known.sum(axis=0) - 1)
    unseen = 1 - is_known.mean(axis=0)
    doubt = unseen * _PRIOR_DAYS / (is_known.sum(axis=0) + _PRIOR_DAYS)
    own = np.maximum(own + doubt * (np.median(own) - own), _LEAST_OWN_VARIANCE)
    from_factors = loadings.T @ (factors.T @ factors / (days - 1)) @ loadings + np.diag(own)

    filled = np.where(is_known, standardized, explained)
    filled -= filled.mean(axis=0)
    if not filled.any():
        return np.eye(stocks)
    # The factors fill a gap without the stock's own moves, whose variance is put back.
    shrunk = nonlinear_shrinkage(filled) + np.diag(unseen * own)
    share = min(stocks / (stocks + days), _MOST_FROM_FACTORS)
    blend = share * from_factors + (1 - share) * shrunk
    return (blend + blend.T) / 2


def _factor_model(standardized: Floats, is_known: Flags, labels: Ints) -> tuple[Floats, Floats]:
    """Factors, days × factors, and loadings, factors × stocks: the market, then each group.

    A factor is the mean of what the earlier ones leave of its members.
    """
    sets = [np.ones(len(labels), dtype=np.bool_)]
    sets += [labels == label for label in np.flatnonzero(np.bincount(labels[labels >= 0]) > 1)]
    left = standardized.copy()
    factors, loadings = np.zeros((len(left), len(sets))), np.zeros((len(sets), len(labels)))
    for place, members in enumerate(sets):
        factor = np.nan_to_num(known_mean(left[:, members].T))
        has = is_known[:, members]
        # The members' mean loading is 1, and a stock with gaps is drawn towards that.
        prior = _PRIOR_DAYS * np.mean(factor**2) * (1 - has.mean(axis=0)) + np.finfo(float).eps
        fitted = (factor @ np.nan_to_num(left[:, members]) + prior) / (factor**2 @ has + prior)
        left[:, members] -= np.outer(factor, fitted)
        factors[:, place], loadings[place, members] = factor, fitted
    return factors, loadings

"""Where a portfolio's risk sits, and how many bets it really is."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster import cut, linkage
from finmine.risk._portfolio import Portfolio
from finmine.risk._steps import winsorized

_HALF_LIFE = 126  # steps
_SAME_BET = 0.8  # a correlation at which either stock explains about two thirds of the other
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskShares:
    """The parts of a portfolio's risk. Each array follows the order of its holdings.

    Attributes
    ----------
    shares : ndarray
        Each holding's share of the volatility. They add up to 1, and a hedge's is below zero.
    by_group : mapping of int to float
        Their sum in each group, largest first. The holdings in no group are under -1.
    volatilities : ndarray
        Each holding's own, over a year.
    volatility : float
        The portfolio's over a year, as a share of its gross value.
    beta : float
        Its move for each unit of the market's.
    market_share : float
        The share of its variance that the market explains.
    bets : float
        How many unrelated holdings of equal risk would be as well spread.
    same_bets : tuple of ndarray of int
        Sets of holdings in which every pair correlates at 0.8 or more, the riskiest first.
    correlations : ndarray, holdings × holdings
        Of their returns.
    """

    shares: Floats
    by_group: Mapping[int, float]
    volatilities: Floats = field(repr=False)
    volatility: float
    beta: float
    market_share: float
    bets: float
    same_bets: tuple[Ints, ...]
    correlations: Floats = field(repr=False)


def risk_shares(portfolio: Portfolio) -> RiskShares:
    """Split a portfolio's volatility among its holdings, by Euler's rule.

    A holding's share is its covariance with the whole, over the variance of the whole. Recent steps
    count most, with a half-life of 126. The number of bets is the square of the diversification
    ratio (Choueifaty and Coignard, 2008). A hedge drives that up without bound, so it stops at the
    number of holdings, with each set of same bets counted once.

    Parameters
    ----------
    portfolio : Portfolio
        The holdings.

    Returns
    -------
    RiskShares

    Examples
    --------
    >>> from finmine.datasets import make_market
    >>> book = Portfolio.of(make_market().prices, {"GEN001": 3, "GEN002": 2, "GEN003": -1})
    >>> round(float(risk_shares(book).shares.sum()), 9)
    1.0
    """
    weights, groups = portfolio.weights, portfolio.groups
    moves = _weighted_deviations(winsorized(portfolio.full_returns))
    market = _weighted_deviations(portfolio.market)
    whole, deviations = weights @ moves, np.linalg.norm(moves, axis=1)
    deviation, stand_alone = float(np.linalg.norm(whole)), np.abs(weights) * deviations

    # Holdings that cancel exactly leave no risk to split, so each gets its own.
    parts = weights * (moves @ whole) if deviation > _ROUNDING * stand_alone.sum() else stand_alone
    shares = parts / parts.sum()
    by_group = {int(label): float(shares[groups == label].sum()) for label in np.unique(groups)}

    standardized = moves / np.maximum(deviations, _ROUNDING)[:, None]
    correlations = standardized @ standardized.T
    bet_of = _bets(correlations)
    sets = [np.flatnonzero(bet_of == bet) for bet in np.flatnonzero(np.bincount(bet_of) > 1)]
    diversification = float(stand_alone.sum()) / max(deviation, _ROUNDING)

    beta = whole @ market / max(float(market @ market), _ROUNDING**2)
    a_year = np.sqrt(portfolio.spacing.per_year)
    return RiskShares(
        shares=shares,
        by_group=dict(sorted(by_group.items(), key=lambda item: -item[1])),
        volatilities=deviations * a_year,
        volatility=float(deviation * a_year),
        beta=float(beta),
        market_share=float(beta * (whole @ market) / max(deviation, _ROUNDING) ** 2),
        bets=float(np.clip(diversification**2, 1, bet_of.max() + 1)),
        same_bets=tuple(sorted(sets, key=lambda rows: -stand_alone[rows].sum())),
        correlations=correlations,
    )


def _weighted_deviations(returns: Floats) -> Floats:
    """Rows whose products with each other are exponentially weighted covariances."""
    recency = 0.5 ** (np.arange(returns.shape[-1])[::-1] / _HALF_LIFE)
    recency /= recency.sum()
    return (returns - (returns @ recency)[..., None]) * np.sqrt(recency)


def _bets(correlations: Floats) -> Ints:
    """A label for each holding, which those that are the same bet share."""
    if len(correlations) == 1:
        return np.zeros(1, dtype=np.int64)
    distances = np.maximum(1 - correlations, 0)
    np.fill_diagonal(distances, 0)
    return cut(linkage(distances, "complete"), height=1 - _SAME_BET)

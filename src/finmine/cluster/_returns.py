"""What only the correlation of returns can say: how many groups, and who is in none."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.cluster._chance import gram_eigenvalues, returns_have_groups
from finmine.cluster._labels import numbered
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._residuals import ranked

LARGEST_PORTFOLIO = 40


def factors_above_noise(residuals: Floats) -> int:
    """Count the eigenvalues of the correlation matrix that noise alone would not reach.

    The limit is Marchenko and Pastur's, raised for the one dimension that the market took.
    """
    stocks, days = residuals.shape
    limit = (1 + np.sqrt(stocks / days)) ** 2 * stocks / (stocks - 1)
    return int((gram_eigenvalues(residuals) / days > limit).sum())


def portfolio_groups(log_returns: Floats, residuals: Floats, rng: np.random.Generator) -> Ints:
    """Join stocks by average linkage for as long as they correlate by more than chance.

    A graph of nearest neighbours would join most of a small portfolio to the rest of it.
    """
    stocks, days = residuals.shape
    by_chance = _baseline(stocks) + 1 / np.sqrt(days)
    labels = cut(linkage(_correlation_distances(residuals), "average"), height=1 - by_chance)
    majority = _hidden_majority(log_returns, rng)
    return numbered(np.where(majority, stocks, labels))


def ties_to_group(residuals: Floats, labels: Ints) -> tuple[Floats, Flags]:
    """Each stock's correlation with the rest of its group, and whether that is too weak.

    Two standard errors are too weak anywhere. So are up to four where the group's usual tie is
    three times that, since the best of several groups often gives a lone stock more than two.
    """
    stocks, days = residuals.shape
    ties, weak = np.zeros(stocks), np.ones(stocks, dtype=np.bool_)
    for group in np.flatnonzero(np.bincount(labels[labels >= 0]) > 1):
        members = residuals[labels == group]
        others = members.sum(axis=0) - members
        spread = others.std(axis=1) + 1e-12
        ties[labels == group] = tie = (members * others).mean(axis=1) / spread
        errors = (tie - _baseline(stocks) * (len(members) - 1) / spread) * np.sqrt(days)
        weak[labels == group] = errors < np.clip(np.median(errors) / 3, 2, 4)
    return ties, weak


def _baseline(stocks: int) -> float:
    """What unrelated stocks correlate at, once their own average has been taken out."""
    return -1 / (stocks - 1)


def _correlation_distances(standardised: Floats) -> Floats:
    return np.maximum(1 - standardised @ standardised.T / standardised.shape[1], 0)


def _hidden_majority(log_returns: Floats, rng: np.random.Generator) -> Flags:
    """The stocks of a sector that fills most of the portfolio, and so passed for its market.

    They are closer to each other than to the rest by more than they differ among themselves,
    and hold no groups of their own.
    """
    stocks, days = log_returns.shape
    distances = _correlation_distances(ranked(log_returns))
    tree = linkage(distances, "average")
    for k in range(2, stocks // 2 + 1):
        members = cut(tree, k) == 0
        if 2 * members.sum() <= stocks:
            break
        inside = distances[np.ix_(members, members)][np.triu_indices(members.sum(), 1)]
        gap = distances[np.ix_(members, ~members)].mean(axis=0).min() - inside.mean()
        stands_apart = gap > max(np.ptp(inside), 2 / np.sqrt(days))
        if stands_apart and not returns_have_groups(log_returns[members], rng):
            return members
    return np.zeros(stocks, dtype=np.bool_)

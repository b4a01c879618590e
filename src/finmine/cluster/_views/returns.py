"""What is left of each stock's ranked returns once the market is taken out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine.cluster._hierarchical import cut, linkage
from finmine.cluster._labels import as_rows, numbered
from finmine.cluster._views.base import gram_eigenvalues, returns_have_groups
from finmine.metrics import silhouettes
from finmine.prices import z_normalize


@dataclass(frozen=True, eq=False)
class MarketResiduals:
    """Ranked returns less the market, fitted on some stocks and applied to any.

    Ranks keep a crash or an unmended split from deciding a correlation. `market` holds, for each
    day, the mean standardised rank of the stocks that it was fitted on.

    >>> returns = np.random.default_rng(0).normal(size=(30, 100))
    >>> fitted = MarketResiduals.fit(returns[:-1])
    >>> returns[-1, :40] = np.nan
    >>> residuals = fitted.transform(returns[-1:])
    >>> residuals.shape, int(np.isnan(residuals).sum())
    ((1, 100), 40)
    """

    market: Floats

    @classmethod
    def fit(cls, log_returns: ArrayLike) -> Self:
        """Learn the market from finite returns, stocks × days."""
        returns = as_rows(log_returns)
        if returns.ndim != 2:
            raise InputError("Give returns as stocks × days, with the same days for every stock.")
        return cls(ranked(returns).mean(axis=0))

    def transform(self, log_returns: ArrayLike) -> Floats:
        """Residuals with mean 0 and deviation 1, stocks × the fitted days.

        A stock with NaN on some days is ranked and regressed on the others, and keeps its NaN.
        """
        returns = as_rows(log_returns)
        if returns.ndim != 2 or returns.shape[1] != len(self.market):
            raise InputError(
                f"The market was fitted on {len(self.market)} days. Give returns as stocks × "
                "those days, with NaN on the days that a stock lacks."
            )
        present = np.isfinite(returns)
        whole = present.all(axis=1)
        residuals = np.full(returns.shape, np.nan)
        residuals[whole] = _less(ranked(returns[whole]), self.market)
        for row in np.flatnonzero(~whole & present.any(axis=1)):
            days = present[row]
            residuals[row, days] = _less(ranked(returns[row, days][None]), self.market[days])[0]
        return residuals

    def to_state(self) -> State:
        """What a model file keeps."""
        return {"market": self.market}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The transform that `to_state` described."""
        return cls(stored_array(state, "market", np.float64, None))


def ranked(returns: Floats) -> Floats:
    """The ranks within each row, standardised. Equal values share their mean rank."""
    ranks = np.empty_like(returns)
    for row, values in zip(ranks, returns, strict=True):
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = (counts.cumsum() - counts / 2)[codes]
    return z_normalize(ranks) if len(ranks) else ranks


def _less(ranks: Floats, market: Floats) -> Floats:
    if not len(ranks):
        return ranks
    market = z_normalize(market[None])[0]
    residuals = ranks - np.outer((ranks * market).mean(axis=1), market)
    # A stock that is the market leaves only rounding, which must not be scaled up to a signal.
    return z_normalize(residuals.round(12))


_WEAKEST_GROUP = 2.5  # in standard errors
_CLEAR_SILHOUETTE = 0.3
_ALONE = "It moves with no other stock by more than the market and chance explain."
_LOOSE = (
    "It moves with no group: its own moves correlate at {tie:.2f} with the closest one, "
    "whose typical member reaches {usual:.2f}."
)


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
    plain = tiny_portfolio_groups(log_returns)
    if plain is not None and not returns_have_groups(log_returns, rng):
        return plain
    stocks, days = residuals.shape
    by_chance = _baseline(stocks) + 1 / np.sqrt(days)
    labels = cut(linkage(_correlation_distances(residuals), "average"), height=1 - by_chance)
    distances = _correlation_distances(ranked(log_returns))
    labels[_hidden_majority(log_returns, distances, rng)] = stocks
    return _split_loose_groups(numbered(labels), distances)


def in_no_group(log_returns: Floats, residuals: Floats, labels: Ints) -> dict[int, str]:
    """The stocks that correlate with the rest of their group by no more than chance, and why.

    Two standard errors are too few anywhere. So are up to four where the group's usual tie is
    three times that, since the best of several groups often gives a lone stock more than two.
    """
    ranks, baseline = ranked(log_returns), _baseline(len(residuals))
    reasons = dict.fromkeys(range(len(labels)), _ALONE)
    for group in np.flatnonzero(np.bincount(labels) > 1):
        rows = np.flatnonzero(labels == group)
        ties, errors = _ties(ranks[rows], 0)
        if 3 * len(rows) <= 2 * len(labels):  # a larger group is itself most of the market
            ties, beyond_market = _ties(residuals[rows], baseline)
            errors = np.minimum(errors, beyond_market)
        usual = np.median(errors)
        held = errors >= np.clip(usual / 3, 2, 4)
        if usual < _WEAKEST_GROUP or held.sum() < 2:
            continue
        for row, tie, is_held in zip(rows.tolist(), ties, held, strict=True):
            reasons[row] = _LOOSE.format(tie=tie, usual=np.median(ties))
            if is_held:
                del reasons[row]
    return reasons


def _ties(members: Floats, baseline: float) -> tuple[Floats, Floats]:
    """Each member's correlation with the rest, and its standard errors above the baseline."""
    others = members.sum(axis=0) - members
    spread = others.std(axis=1) + 1e-12
    ties = (members * others).mean(axis=1) / spread
    return ties, (ties - baseline * (len(members) - 1) / spread) * np.sqrt(members.shape[1])


def _baseline(stocks: int) -> float:
    """What unrelated stocks correlate at, once their own average has been taken out."""
    return -1 / (stocks - 1)


def _correlation_distances(standardised: Floats) -> Floats:
    return np.maximum(1 - standardised @ standardised.T / standardised.shape[1], 0)


def _split_loose_groups(labels: Ints, distances: Floats) -> Ints:
    """Part two sectors that were joined only for being unlike a third, as banks and oil are."""
    group = 0
    while group <= labels.max():
        rows = np.flatnonzero(labels == group)
        inside = distances[np.ix_(rows, rows)]
        halves = cut(linkage(inside, "average"), 2) if len(rows) >= 4 else np.zeros(1)
        if halves.sum() >= 2 and silhouettes(inside, halves).mean() > _CLEAR_SILHOUETTE:
            labels[rows[halves == 1]] = labels.max() + 1
        else:
            group += 1
    return labels


def _hidden_majority(log_returns: Floats, distances: Floats, rng: np.random.Generator) -> Flags:
    """The stocks of a sector that fills most of the portfolio, and so passed for its market.

    They are closer to each other than to the rest by more than they differ among themselves,
    and hold no groups of their own.
    """
    stocks, days = log_returns.shape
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


_MOST_STOCKS = 4
_CLOSEST = 0.9  # so that two classes of one share do not stand apart from their own sector
_LOOSEST = 0.6  # the market alone seldom ties two stocks so closely
# Uneven betas alone open gaps of about this much, and chance adds some standard errors.
_LEAST_GAP, _STANDARD_ERRORS = 0.12, 2


def tiny_portfolio_groups(log_returns: Floats) -> Ints | None:
    """Label the sets of stocks that correlate far more among themselves than with any other.

    Such a set is a branch with a long stem, in a tree of correlations on Fisher's scale. Every
    other stock has a label to itself. None if there is no such set, or more stocks than four.

    >>> market, drinks, *own = np.random.default_rng(0).normal(size=(5, 250))
    >>> returns = market + np.array(own) + [0 * drinks, 2 * drinks, 2 * drinks]
    >>> tiny_portfolio_groups(returns).tolist()
    [1, 0, 0]
    """
    stocks, days = log_returns.shape
    if not 3 <= stocks <= _MOST_STOCKS:
        return None
    ranks = ranked(log_returns)
    correlations = np.clip(ranks @ ranks.T / days, -_CLOSEST, _CLOSEST)
    distances = np.arctanh(_CLOSEST) - np.arctanh(correlations)
    np.fill_diagonal(distances, 0)
    tree = linkage(distances, "average")
    members, stems = [[stock] for stock in range(stocks)], dict[int, float]()
    for *children, height, _ in tree:
        left, right = map(int, children)
        members.append(members[left] + members[right])
        stems |= {node: height - tree[node - stocks, 2] for node in (left, right) if node >= stocks}
    labels, least_stem = np.arange(stocks), _LEAST_GAP + _STANDARD_ERRORS / np.sqrt(days)
    for node in sorted(stems):  # from the leaves up, so that a third stock may widen a pair
        is_tight = tree[node - stocks, 2] < np.arctanh(_CLOSEST) - np.arctanh(_LOOSEST)
        if is_tight and stems[node] > least_stem:
            labels[members[node]] = node
    return numbered(labels) if labels.max() >= stocks else None

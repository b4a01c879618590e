"""What only the correlation of returns can say: how many groups, and who is in none."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.cluster._chance import gram_eigenvalues, returns_have_groups
from finmine.cluster._handful import plain_groups
from finmine.cluster._labels import numbered
from finmine.cluster._linkage import cut, linkage
from finmine.cluster._residuals import ranked
from finmine.metrics import silhouettes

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
    plain = plain_groups(log_returns)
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

"""Groups among three or four stocks, which are too few to show what their market is."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._labels import numbered
from finmine.cluster._linkage import linkage
from finmine.cluster._residuals import ranked

_MOST_STOCKS = 4
_CLOSEST = 0.9  # so that two classes of one share do not stand apart from their own sector
_LOOSEST = 0.6  # the market alone seldom ties two stocks so closely
# Uneven betas alone open gaps of about this much, and chance adds some standard errors.
_LEAST_GAP, _STANDARD_ERRORS = 0.12, 2


def plain_groups(log_returns: Floats) -> Ints | None:
    """Label the sets of stocks that correlate far more among themselves than with any other.

    Such a set is a branch with a long stem, in a tree of correlations on Fisher's scale. Every
    other stock has a label to itself. None if there is no such set, or more stocks than four.

    >>> market, drinks, *own = np.random.default_rng(0).normal(size=(5, 250))
    >>> plain_groups(market + np.array(own) + [0 * drinks, 2 * drinks, 2 * drinks]).tolist()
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

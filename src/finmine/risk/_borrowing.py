"""Returns for the steps that a stock lacks, borrowed from its group."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.risk._steps import known_mean, winsorized

# A stock's own steps are weighed against so many of an ordinary stock's. That one follows its group
# one for one, and its own moves have a deviation equal to the market's mean absolute move.
_PRIOR_STEPS = 15
_FEWEST_TO_PLACE = 10
_WORST_BORROWED = -0.9


def nearest_by_correlation(own: Floats, returns: Floats, groups: Ints) -> int:
    """The group whose mean return follows a stock's most closely, or -1 on too few steps."""
    best, closest = -1, 0.0
    for label in np.unique(groups[groups >= 0]):
        mean = known_mean(returns[groups == label])
        both = ~np.isnan(own + mean)
        if both.sum() < _FEWEST_TO_PLACE or not (np.ptp(own[both]) and np.ptp(mean[both])):
            continue
        if (correlation := np.corrcoef(own[both], mean[both])[0, 1]) > closest:
            best, closest = int(label), correlation
    return best


def borrowed(
    rows: Ints, returns: Floats, groups: Ints, dispersion: Floats, seed: int
) -> tuple[Floats, Floats]:
    """The `rows` of the market's `returns` with their gaps filled, and the noise that this lacks.

    A gap gets the stock's beta times the mean return of the rest of its group, or else of the
    market. That leaves out the stock's own moves, and with them much of its risk. The noise stands
    in for those: it is drawn at their size, which rises and falls with the market's `dispersion`.
    """
    filled, noise = returns[rows], np.zeros((len(rows), returns.shape[1]))
    lacking = np.flatnonzero(np.isnan(filled).any(axis=1))
    if not len(lacking):
        return filled, noise
    tamed = winsorized(returns)
    market = _Pool(tamed)
    pools = {label: _Pool(tamed[groups == label]) for label in set(groups[rows[lacking]]) - {-1}}
    for place, row in zip(lacking, rows[lacking], strict=True):
        own, is_gap = tamed[row], np.isnan(tamed[row])
        peers = pools.get(groups[row], market).mean_without(own)
        peers = np.nan_to_num(np.where(np.isnan(peers), market.mean_without(own), peers))
        beta = _shrunk_ratio(own * peers, peers**2)
        size = np.sqrt(_shrunk_ratio((own - beta * peers) ** 2, dispersion**2))
        stream = np.random.SeedSequence(seed, spawn_key=[row])  # whatever else is held
        draws = np.random.default_rng(stream).standard_normal(len(own))
        expected = np.maximum(beta * peers, _WORST_BORROWED)
        drawn = np.maximum(expected + size * dispersion * draws, _WORST_BORROWED)
        filled[place, is_gap], noise[place, is_gap] = expected[is_gap], (drawn - expected)[is_gap]
    return filled, noise


class _Pool:
    """The sum and the count of some stocks' returns at each step."""

    def __init__(self, returns: Floats) -> None:
        self.total, self.count = np.nansum(returns, axis=0), (~np.isnan(returns)).sum(axis=0)

    def mean_without(self, member: Floats) -> Floats:
        others = self.count - ~np.isnan(member)
        return (self.total - np.nan_to_num(member)) / np.where(others > 0, others, np.nan)


def _shrunk_ratio(above: Floats, below: Floats) -> float:
    """The ratio of two sums over the steps that `above` has, drawn towards 1."""
    has, prior = ~np.isnan(above), _PRIOR_STEPS * below.mean()
    return float((above[has].sum() + prior) / (below[has].sum() + prior)) if prior else 1.0

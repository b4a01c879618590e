"""The plain scorecard that comes nearest to a smooth model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.binning import Binned, Constraint, Search, best_partition, spanned
from finmine.credit._card_smooth import Smooth

_SWEEPS = 3
# In units of χ². The smooth model is shrunk already, so these only weed out the trifling.
_PRICE_OF_A_STEP = 0.03
_PRICE_OF_A_TURN = 0.3


@dataclass(frozen=True, eq=False)
class Steps:
    """An effect on the log odds of bad for each bin, and the `order` of the ordinary ones.

    Neighbours in that order that have the same effect belong together.
    """

    effects: Floats
    order: Ints


def stepped(
    smooth: Smooth,
    spans: Sequence[slice],
    fine: Sequence[Binned],
    fixed: Sequence[Constraint],
    search: Search,
) -> dict[int, Steps]:
    """The steps of each useful variable, by its place.

    Nearness is the Hessian's quadratic form, which approximates the divergence between the two
    models' predictions. Each variable in turn takes the steps that are exactly best given the
    others, so one makes up for what another's limits cannot express.
    """
    error, steps = np.zeros(len(smooth.effects)), dict[int, Steps]()
    for _ in range(_SWEEPS):
        for place in smooth.useful:
            span = spans[place]
            error[span] = 0
            curvature = smooth.hessian.diagonal()[span] + 1e-9
            pull = smooth.hessian[span] @ error
            wanted = smooth.effects[span] - pull / curvature
            steps[place] = _nearest(wanted, curvature, fine[place], fixed[place], search)
            error[span] = steps[place].effects - smooth.effects[span]
    return steps


def _nearest(
    wanted: Floats, curvature: Floats, fine: Binned, fixed: Constraint, search: Search
) -> Steps:
    bins = fine.bins
    order, shape = np.arange(bins.ordinary), fixed.direction
    if fixed.groups is not None or not bins.ordinary:
        return Steps(wanted, order)
    if bins.column.is_categorical:
        order, shape = np.argsort(wanted[order], kind="stable"), "increasing"
    sums = np.column_stack([curvature * wanted, curvature, fine.counts.sum(axis=1)])
    moment, mass, rows = np.moveaxis(spanned(sums[order]), -1, 0)
    level = moment / np.maximum(mass, 1e-12)
    gain, most = moment * level, None
    if not fixed.fixes_bins:
        gain = np.where(rows < search.least, -np.inf, gain - _PRICE_OF_A_STEP)
        most = search.room(fine)
    edges = best_partition(gain, level, shape, most)
    if shape == "auto":
        straight = best_partition(gain, level, "monotone", most)
        with_turn, without = (gain[some[:-1], some[1:]].sum() for some in (edges, straight))
        edges = edges if with_turn > without + _PRICE_OF_A_TURN else straight
    effects = wanted.copy()
    effects[order] = np.repeat(level[edges[:-1], edges[1:]], np.diff(edges))
    return Steps(effects, order)

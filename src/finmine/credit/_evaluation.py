"""How one model did on the rows that it was not fitted on."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.metrics import Auc, Decisions, auc, brier, decisions, effective_size, roc_curve, wilson

_STEPS = np.arange(-200, 201) / 10
"""The cut-offs to try, in log odds from the break-even point, which is the middle one."""
_LEAST_EVIDENCE = 3.0
_SLICES = 5


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out rows: their outcomes, weights and folds."""

    is_bad: Flags
    weights: Floats
    fold: Ints

    @property
    def slices(self) -> Ints:
        """The parts that choose each other's cut-offs: the folds, or fifths of a single one."""
        if self.fold.any():
            return self.fold
        return np.argsort(np.argsort(self.is_bad, kind="stable")) % _SLICES


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's held-out results. Arrays follow the comparison's `tested` rows.

    `cutoff` is the probability of bad from which to refuse new borrowers. The rows in `refused`
    were each judged by a cut-off that was chosen without them. `seconds` is one fit's CPU time.
    """

    probability: Floats
    refused: Flags
    cutoff: float
    auc: Auc
    ks: float
    brier: float
    decisions: Decisions
    accuracy_interval: tuple[float, float]
    seconds: float


def evaluate(probability: Floats, test: HeldOut, cost: float, seconds: float) -> Evaluation:
    """Measure held-out probabilities, where a missed bad costs `cost` refused goods."""
    cutoff, refused = choose_cutoffs(probability, test, cost)
    decided = decisions(test.is_bad, refused, test.weights)
    return Evaluation(
        probability,
        refused,
        cutoff,
        auc(test.is_bad, probability, test.weights, test.fold),
        roc_curve(test.is_bad, probability, test.weights).ks,
        brier(test.is_bad, probability, test.weights),
        decided,
        wilson(decided.accuracy, effective_size(test.weights)),
        seconds,
    )


def choose_cutoffs(probability: Floats, test: HeldOut, cost: float) -> tuple[float, Flags]:
    """The cut-off that all the rows favour, and each row's decision by that of the other slices.

    True probabilities break even at 1 / (1 + cost). That holds unless another cut-off is cheaper
    by three standard errors, as it is for a model that is too sure of itself.
    """
    cutoffs = 1 / (1 + cost * np.exp(-_STEPS))
    band, slices = cutoffs.searchsorted(probability, "right"), test.slices
    # What approving a row costs, less what refusing it does.
    regret = test.weights * np.where(test.is_bad, cost, -1.0)
    shape = (int(slices.max()) + 1, len(cutoffs) + 1)
    cell = np.ravel_multi_index((slices, band), shape)
    sums, squares = (
        np.bincount(cell, values, shape[0] * shape[1]).reshape(shape).cumsum(axis=1)[:, :-1]
        for values in (regret, regret**2)
    )
    others = zip(sums.sum(axis=0) - sums, squares.sum(axis=0) - squares, strict=True)
    chosen = np.array([_cheapest(*pair) for pair in others])
    return float(cutoffs[_cheapest(sums.sum(axis=0), squares.sum(axis=0))]), band > chosen[slices]


def _cheapest(costs: Floats, squares: Floats) -> int:
    even = len(_STEPS) // 2
    best = int(np.lexsort((np.abs(_STEPS), costs.round(9)))[0])
    error = np.sqrt(abs(squares[best] - squares[even]))
    return best if costs[even] - costs[best] > _LEAST_EVIDENCE * error else even

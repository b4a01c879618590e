"""What each variable of a card adds to the others, and how far they say the same."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine.credit._scorecard.card import Card
from finmine.metrics import auc, delong

# Enough to know a correlation to two digits, however large the table.
_MOST_ROWS = 30_000


@dataclass(frozen=True, eq=False, kw_only=True)
class VariableWorth:
    """The variables of a card, side by side, on so many `rows`.

    `table` has each variable's information value `iv`, the `spread` of its points, its variance
    inflation factor `vif`, and its marginal worth: the `auc_lost` without it, once the other
    variables' points are scaled again, with DeLong's `p_value`. `correlations` are those of the
    points, in the card's order.
    """

    table: pl.DataFrame
    correlations: Floats
    rows: int

    @classmethod
    def of(cls, card: Card, table: pl.DataFrame, is_bad: Flags, weights: Floats | None) -> Self:
        """Measure a card of one variable or more on some loans."""
        step = math.ceil(len(table) / _MOST_ROWS)
        is_bad, weights = (
            is_bad[::step],
            (np.ones(len(table)) if weights is None else weights)[::step],
        )
        points = card.points(card.columns.encode(table.gather_every(step)))
        scores = card.base + points.sum(axis=0)
        correlations = _correlations(points, weights)

        # One Newton step from the card gives the best score that lacks a variable. It is the
        # regression of its points on the others', weighted by each row's information.
        chance = card.scale.probabilities(scores)
        precision = _inverse(_covariance(points, weights * chance * (1 - chance)))
        figures: list[dict[str, Any]] = []
        whole = auc(is_bad, -scores, weights) if 0 < is_bad.sum() < len(is_bad) else None
        inflation = np.diag(_inverse(correlations))
        for place, one in enumerate(card.characteristics):
            lost = p_value = math.nan
            if whole is not None:
                scaling = 1 - precision[place] / precision[place, place]
                without = auc(is_bad, -(scaling @ points).round(6), weights)
                lost, p_value = whole.value - without.value, delong(whole, without)
            figures.append(
                {
                    "variable": one.binned.name,
                    "iv": one.binned.iv,
                    "spread": one.spread,
                    "vif": inflation[place],
                    "auc_lost": lost,
                    "p_value": p_value,
                }
            )
        worth = pl.DataFrame(figures).fill_nan(None)
        return cls(table=worth, correlations=correlations, rows=len(is_bad))


def _covariance(points: Floats, weights: Floats) -> Floats:
    return np.atleast_2d(np.cov(points, aweights=weights, ddof=0))


def _correlations(points: Floats, weights: Floats) -> Floats:
    """A variable whose points do not vary correlates with no other."""
    covariance = _covariance(points, weights)
    spread = np.sqrt(np.diag(covariance)).clip(min=1e-6)
    correlations = covariance / np.outer(spread, spread)
    np.fill_diagonal(correlations, 1)
    return correlations


def _inverse(matrix: Floats) -> Floats:
    """Twin variables make the matrix singular, and a slight ridge then keeps the answer finite."""
    return np.linalg.inv(matrix + 1e-9 * np.eye(len(matrix))).astype(np.float64)

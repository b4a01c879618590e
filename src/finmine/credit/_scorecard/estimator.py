"""The scorecard as an estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import require_choice
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable, has_names
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine.binning import (
    METHODS,
    Constraints,
    Special,
    can_read_columnwise,
    categorical_among,
    checked_search,
    columnwise,
    constraints_for,
)
from finmine.credit._scorecard.card import Card, Scale, reasons
from finmine.credit._scorecard.fit import CardFit
from finmine.credit._scorecard.sql import card_sql

# Bins that are fitted together are shrunk, and so may be smaller than those fitted alone.
_MIN_SHARES = {"joint": 0.01, "woe": 0.05}


class Scorecard(TableClassifier):
    """A plain table of whole points, in which higher is safer. In `y`, 1 is bad.

    A variable has at most `max_bins` ordinary bins, each with at least `min_share` of the rows,
    and a numeric one is monotone or turns once. Useless variables are `dropped_`. The "joint"
    method chooses the bins and points of all variables together, with a `min_share` of 1% unless
    given. The classic "woe" bins each alone, by `binning` and with 5%, and regresses on the weights
    of evidence. `base_score` means `base_odds` goods to one bad, and `pdo` points double the odds.
    `missing`, `special`, `categorical` and `constraints` are those of `WOEBinner`.

    >>> loans = {"job": ["clerk"] * 100 + ["pilot"] * 100}
    >>> scorecard = Scorecard().fit(loans, [1] * 40 + [0] * 60 + [1] * 5 + [0] * 95)
    >>> scorecard.table()["variable", "bin", "points"].rows()
    [('(base)', 'every borrower', 534), ('job', 'pilot', 34), ('job', 'clerk', -34), ...]
    >>> scorecard.scores({"job": ["Clerk", "judge"]}).tolist()
    [500, 534]
    """

    card_: Card
    dropped_: dict[str, str]

    def __init__(
        self,
        method: str = "joint",
        *,
        binning: str = "optimal",
        max_bins: int = 8,
        min_share: float | None = None,
        base_score: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        missing: str = "bin",
        special: Special | None = None,
        categorical: Sequence[str | int] | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        self.method = method
        self.binning = binning
        self.max_bins = max_bins
        self.min_share = min_share
        self.base_score = base_score
        self.base_odds = base_odds
        self.pdo = pdo
        self.missing = missing
        self.special = special
        self.categorical = categorical
        self.constraints = constraints

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def scores(self, X: Any) -> Ints:
        """Each row's score. A table needs only the columns that have points."""
        if self._matches_by_name(X) and can_read_columnwise(self.card_.columns, X):
            return self.card_.total(columnwise(self.card_.columns, X), len(X))
        table = self._encode(X)
        return self.card_.scores(table)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of good and of bad that each row's score stands for."""
        scores = self.scores(X)
        bad = self.card_.scale.probabilities(scores)
        return np.column_stack([1 - bad, bad])

    def points(self, X: Any) -> pl.DataFrame:
        """Each row's `score`, then its points for each variable, named "VARIABLE points"."""
        table = self._encode(X)
        names = [f"{name} points" for name in self.card_.columns.names]
        points = dict(zip(names, self.card_.points(table).astype(np.int64), strict=True))
        return pl.DataFrame({"score": self.card_.scores(table), **points})

    def reasons(self, X: Any) -> pl.DataFrame:
        """For each row, up to four variables that fall furthest short of their best points."""
        table = self._encode(X)
        return reasons(self.card_.losses(table), self.card_.columns.names)

    def table(self) -> pl.DataFrame:
        """The `points` of each `variable` and `bin`, after a first row for the base."""
        return self.card_.table()

    def to_sql(self, *, carry: Sequence[str] = (), decimal: str = ".") -> str:
        """One SELECT from `applicants` that gives the columns to `carry`, and `score`.

        `decimal` is the mark of numbers that the database holds as text.
        """
        return card_sql(self.card_, carry, decimal)

    def _learn_columns(
        self, X: Any, categorical: Sequence[str | int] | None = None
    ) -> EncodedTable:
        return super()._learn_columns(X, categorical_among(categorical, self.constraints))

    def _encode(self, X: Any) -> EncodedTable:
        return self.card_.columns.encode(X) if self._matches_by_name(X) else super()._encode(X)

    def _matches_by_name(self, X: Any) -> bool:
        is_frame = has_names(X) and not isinstance(X, EncodedTable)
        return hasattr(self, "card_") and self.columns_.named and is_frame

    def _fit(self, examples: TrainingTable) -> None:
        require_choice("method", self.method, _MIN_SHARES)
        require_choice("binning", self.binning, METHODS)
        share = _MIN_SHARES[self.method] if self.min_share is None else self.min_share
        fit = CardFit(
            examples.table,
            constraints_for(self.columns_, self.constraints, self.special),
            checked_search(examples.y, examples.weights, self.max_bins, share, self.missing),
            Scale(self.base_score, self.base_odds, self.pdo),
            {},
        )
        self.card_ = fit.joint() if self.method == "joint" else fit.classic(self.binning)
        self.dropped_ = fit.dropped

    def _probabilities(self, table: EncodedTable) -> Floats:
        return self.predict_proba(table)

    def _fitted_state(self) -> State:
        return {"card": self.card_.to_state(), "dropped": self.dropped_}

    def _restore(self, state: State) -> None:
        self.card_, self.dropped_ = Card.from_state(state["card"]), dict(state["dropped"])
        if not set(self.card_.columns) <= set(self.columns_):
            raise ValueError("the card uses columns that the model lacks")

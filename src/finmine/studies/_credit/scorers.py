"""The two kinds of kept model: a card of points, and any other classifier."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.stored import State
from finmine._tabular.columns import Column, Encoded
from finmine.credit import Card, Scale, reasons

_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class CardScorer:
    """Reads the score off the table of points."""

    card: Card

    @property
    def names(self) -> list[str]:
        """The columns that scoring needs."""
        return self.card.columns.names

    def assess(self, table: Encoded) -> tuple[Floats, Ints]:
        """Each row's probability of bad, and its score."""
        scores = self.card.scores(table)
        return self.card.scale.probabilities(scores), scores

    def reasons(self, table: Encoded, scores: Ints) -> pl.DataFrame:
        """The variables that fall furthest short of their best points."""
        return reasons(self.card.losses(table), self.names)

    def to_state(self) -> State:
        return {"card": self.card.to_state()}


@dataclass(frozen=True, eq=False)
class ModelScorer:
    """Scales a classifier's probability. `safe` is a typical safe borrower, by column."""

    estimator: Any
    scale: Scale
    safe: dict[str, float]

    @classmethod
    def of(cls, estimator: Any, scale: Scale, table: Encoded) -> Self:
        """Take the safe values from the best-scored fifth of some training rows."""
        bad = cls(estimator, scale, dict.fromkeys(table.columns.names, 0.0)).assess(table)[0]
        safest = table.take(bad <= np.quantile(bad, 0.2))
        typical = map(_typical, safest.columns, safest.values)
        return cls(estimator, scale, dict(zip(table.columns.names, typical, strict=True)))

    @property
    def names(self) -> list[str]:
        return list(self.safe)

    def assess(self, table: Encoded) -> tuple[Floats, Ints]:
        return self._assess(self._frame(table))

    def reasons(self, table: Encoded, scores: Ints) -> pl.DataFrame:
        """The variables whose safe value would, alone, add most points."""
        frame, gains = self._frame(table), np.zeros((len(self.safe), len(table)))
        for column, values, gain in zip(table.columns, table.values, gains, strict=True):
            safe = self.safe[column.name]
            differs = ~((values == safe) | (np.isnan(values) & np.isnan(safe)))
            if count := np.count_nonzero(differs):
                changed = frame.filter(differs).with_columns(_cells(column, np.full(count, safe)))
                gain[differs] = self._assess(changed)[1] - scores[differs]
        return reasons(gains, self.names)

    def _assess(self, frame: pl.DataFrame) -> tuple[Floats, Ints]:
        bad = np.asarray(self.estimator.predict_proba(frame)[:, 1], np.float64)
        return bad, self.scale.scores(bad)

    def _frame(self, table: Encoded) -> pl.DataFrame:
        return pl.DataFrame(list(map(_cells, table.columns, table.values)))

    def to_state(self) -> State:
        return {"estimator": self.estimator.to_state(), "safe": self.safe}


Scorer: TypeAlias = CardScorer | ModelScorer


def scorer_from_state(name: str, state: State, scale: Scale) -> Scorer:
    """The scorer of the named model. A card needs no scikit-learn, which is slow to import."""
    if "card" in state:
        return CardScorer(Card.from_state(state["card"]))
    from finmine.credit import restore

    safe = {str(column): float(value) for column, value in state["safe"].items()}
    return ModelScorer(restore(name, state["estimator"]), scale, safe)


def _typical(column: Column, values: Floats) -> float:
    present = values[~np.isnan(values)]
    if 2 * len(present) < len(values):
        return np.nan
    if column.is_categorical:
        return float(np.bincount(present.astype(np.int64)).argmax())
    return float(np.quantile(present, 0.5, method="lower"))


def _cells(column: Column, values: Floats) -> pl.Series:
    """Encoded values as a clean column again. Every unseen category becomes the same one."""
    numbers = pl.Series(column.name, values, nan_to_null=True)
    if column.kind == "date":
        return (numbers * _MICROSECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
    if not column.is_categorical:
        return numbers
    unseen = max(column.keys, key=len, default="") + " (unseen)"
    return pl.Series(column.name, [*column.labels, unseen]).gather(numbers.cast(pl.Int64))

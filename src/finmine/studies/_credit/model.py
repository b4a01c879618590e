"""The model that the credit study saves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine._core.stored import State
from finmine._tabular.columns import Columns
from finmine.binning import constraints_for
from finmine.credit import Profile, Scale, ScoreCounts, Target
from finmine.metrics import checked_weights, effective_size
from finmine.studies._credit.baseline import Baseline, score_profile
from finmine.studies._credit.scorers import CardScorer, ModelScorer, Scorer, scorer_from_state
from finmine.studies._model import Model

# Enough training rows to know the spread of a model's own scores, however slow the model.
_SCORED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class CreditModel(Model):
    """A scorer, the probability of bad from which it refuses, and what monitoring needs."""

    kind = "credit"

    name: str
    scorer: Scorer
    scale: Scale
    cutoff: float
    baseline: Baseline
    target: Target | None = None
    id_column: str | None = None
    weight_column: str | None = None

    @classmethod
    def fitted(
        cls,
        name: str,
        estimator: Any,
        frame: pl.DataFrame,
        is_bad: Flags,
        weight: Floats | None,
        held_out: Floats,
        *,
        cutoff: float,
        scale: Scale,
        refused: Flags | None = None,
        target: Target | None = None,
        id_column: str | None = None,
        weight_column: str | None = None,
    ) -> Self:
        """Wrap an estimator that was fitted on `frame`.

        `held_out` is each row's probability of bad from a fit that did not see it, or NaN.
        `refused` is its decision, if that was made at a cut-off chosen on other rows.
        """
        is_card = hasattr(estimator, "card_")
        columns = estimator.columns_ if is_card else Columns.learn(frame)
        table, weights = columns.encode(frame), checked_weights(weight, len(frame))
        some = np.arange(0, len(table), -(-len(table) // _SCORED_ROWS))
        sample = table.take(some)
        scorer = (
            CardScorer(estimator.card_) if is_card else ModelScorer.of(estimator, scale, sample)
        )
        settings = (estimator.constraints, estimator.special) if is_card else (None, None)
        fixed = constraints_for(columns, *settings)
        tested = np.flatnonzero(~np.isnan(held_out))
        scores = scale.scores(held_out[tested])
        refused = held_out >= cutoff if refused is None else refused
        baseline = Baseline(
            tuple(
                Profile.of(column, values, weight, own.special)
                for column, values, own in zip(columns, table.values, fixed, strict=True)
            ),
            (
                score_profile(scores, weights[tested]),
                score_profile(scorer.assess(sample)[1], weights[some]),
            ),
            ScoreCounts.of(scores, refused[tested], is_bad[tested], weights[tested]),
            effective_size(weights),
        )
        return cls(name, scorer, scale, float(cutoff), baseline, target, id_column, weight_column)

    @property
    def lowest_approved(self) -> int:
        """The cut-off as a score."""
        near = self.scale.scores(np.array([self.cutoff]))
        return int(near[0] + (self.scale.probabilities(near)[0] >= self.cutoff))

    def to_state(self) -> State:
        return {
            "name": self.name,
            "scorer": self.scorer.to_state(),
            "scale": self.scale.to_state(),
            "cutoff": self.cutoff,
            "baseline": self.baseline.to_state(),
            "target": self.target and self.target.to_state(),
            "id_column": self.id_column,
            "weight_column": self.weight_column,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        name, scale = str(state["name"]), Scale.from_state(state["scale"])
        scorer = scorer_from_state(name, state["scorer"], scale)
        baseline = Baseline.from_state(state["baseline"])
        own = scorer.card.columns if isinstance(scorer, CardScorer) else baseline.columns
        if own.names != scorer.names or not set(own) <= set(baseline.columns):
            raise ValueError("the model and its baseline have different columns")
        target = state["target"] and Target.from_state(state["target"])
        named = (state["id_column"], state["weight_column"])
        return cls(name, scorer, scale, float(state["cutoff"]), baseline, target, *named)

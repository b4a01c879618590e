"""What a saved model remembers of its training table, for monitoring to compare with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.stored import State
from finmine._tabular.columns import Column, Columns
from finmine.credit import Profile, ScoreCounts, Shift
from finmine.metrics import effective_size

SCORE = Column("score")


@dataclass(frozen=True, eq=False)
class Baseline:
    """A profile of each variable and two of the score, and the `held_out` rows with their outcomes.

    `rows` is the training table's effective size. No single borrower is kept.
    """

    variables: tuple[Profile, ...]
    scores: tuple[Profile, ...]
    held_out: ScoreCounts
    rows: float

    @property
    def columns(self) -> Columns:
        """Every predictor of the study, whether the model uses it or not."""
        return Columns(tuple(profile.bins.column for profile in self.variables))

    def score_shift(self, now: ScoreCounts) -> Shift:
        """The smaller of the shifts from the held-out scores and from the model's own.

        Either alone raises false alarms. A flexible model is surer of its training rows than of
        any others, and the held-out scores of a small tree come from other trees' leaves.
        """
        scores, weight = (now.frame[name].to_numpy() + 0.0 for name in ("score", "weight"))
        shifts = [
            profile.shift(profile.count(scores, weight), profile.counts.sum(), now.effective_rows)
            for profile in self.scores
        ]
        return min(shifts, key=lambda shift: shift.psi)

    def to_state(self) -> State:
        return {
            "columns": self.columns.to_state(),
            "variables": [profile.to_state() for profile in self.variables],
            "scores": [profile.to_state() for profile in self.scores],
            "held_out": self.held_out.to_state(),
            "rows": self.rows,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        stored = zip(state["variables"], Columns.from_state(state["columns"]), strict=True)
        return cls(
            tuple(Profile.from_state(profile, column) for profile, column in stored),
            tuple(Profile.from_state(profile, SCORE) for profile in state["scores"]),
            ScoreCounts.from_state(state["held_out"]),
            float(state["rows"]),
        )


def score_profile(scores: Ints, weight: Floats) -> Profile:
    """The deciles of some scores, with counts that add up to their effective number."""
    return Profile.of(
        SCORE, scores.astype(np.float64), weight * effective_size(weight) / weight.sum()
    )

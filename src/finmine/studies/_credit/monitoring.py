"""Whether a model still holds for the borrowers that it has just scored."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

from finmine.credit import Scale, ScoreCounts, Shift
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.scoring import Totals

FEWEST_ROWS = 50
FEWEST_OF_A_CLASS = 10
# A change counts when it is both this large and this many standard errors.
_AUC_FALL = 0.03
_RATE_RATIO = 1.25
_ERRORS = 2.58


@dataclass(frozen=True)
class Performance:
    """How well the scores of some rows with outcomes ranked them, and foretold their bad rate."""

    rows: int
    effective_rows: float
    auc: float
    auc_error: float
    expected: float
    observed: float

    @classmethod
    def of(cls, ledger: ScoreCounts, scale: Scale) -> Self:
        known = ledger.known
        rates = (known.expected_bad_rate(scale), known.bad_rate)
        return cls(known.rows, known.effective_rows, *known.auc(), *rates)


@dataclass(frozen=True, eq=False)
class Monitoring:
    """The shifts, largest first, and the performance `then` (held out) and `now` (with outcomes).

    `used` names the variables that the model uses. `ranks` says whether both classes are now
    common enough to measure AUC.
    """

    rows: int
    score: Shift
    variables: list[Shift]
    used: frozenset[str]
    then: Performance
    now: Performance | None
    ranks: bool

    @classmethod
    def of(cls, model: CreditModel, totals: Totals) -> Self:
        baseline, ledger = model.baseline, totals.ledger
        shifts = [
            profile.shift(totals.counts[name], baseline.rows, ledger.effective_rows)
            for name, profile in zip(baseline.columns.names, baseline.variables, strict=True)
            if name in totals.counts
        ]
        classes = ledger.known.frame.group_by("outcome").agg(pl.sum("rows"))["rows"].to_list()
        return cls(
            ledger.rows,
            baseline.score_shift(ledger),
            sorted(shifts, key=lambda shift: -shift.psi),
            frozenset(model.scorer.names),
            Performance.of(baseline.held_out, model.scale),
            Performance.of(ledger, model.scale) if classes else None,
            len(classes) == 2 and min(classes) >= FEWEST_OF_A_CLASS,
        )

    @property
    def drifted(self) -> list[Shift]:
        """The variables that have moved or shifted, used or not."""
        return [shift for shift in self.variables if shift.verdict != "stable"]

    @property
    def ranks_worse(self) -> bool:
        if self.now is None or not self.ranks:
            return False
        error = math.hypot(self.then.auc_error, self.now.auc_error)
        return self.then.auc - self.now.auc > max(_AUC_FALL, _ERRORS * error)

    @property
    def misjudges_the_rate(self) -> bool:
        """Whether the bad rate is far from what the scores promise, and was not so in training."""
        if self.now is None:
            return False
        then, now = self.then, self.now
        spread = now.expected * (1 - now.expected)
        error = math.sqrt(spread / now.effective_rows + spread / then.effective_rows)
        return all(
            abs(now.observed - promised) > _ERRORS * error
            and not promised / _RATE_RATIO <= now.observed <= promised * _RATE_RATIO
            for promised in (now.expected, now.expected * then.observed / then.expected)
        )

    @property
    def verdict(self) -> Literal["holds", "watch", "fails", "too few rows"]:
        if self.rows < FEWEST_ROWS:
            return "too few rows"
        if self.ranks_worse or self.misjudges_the_rate:
            return "fails"
        if self.score.verdict == "shifted" and not self.ranks:
            return "fails"
        moved = self.score.verdict != "stable" or any(s.name in self.used for s in self.drifted)
        return "watch" if moved else "holds"

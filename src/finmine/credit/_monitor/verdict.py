"""Whether a model still holds: what it remembers of training, and new borrowers set beside that."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.stored import State
from finmine._tabular.columns import Columns
from finmine.credit._monitor.psi import SCORE, DriftVerdict, Profile, Shift
from finmine.credit._monitor.scores import GroupComparison, ScoreCounts, require_few_groups
from finmine.credit._scorecard.card import Scale

_FEWEST_OF_A_CLASS = 10
# A change counts when it is both this large and this many standard errors (1%, two-sided).
_AUC_FALL = 0.03
_RATE_RATIO = 1.25
_ERRORS = 2.58


class MonitorVerdict(StrEnum):
    """Whether a model can still be used. Each member equals its text, such as "holds"."""

    HOLDS = "holds"
    WATCH = "watch"
    FAILS = "fails"
    TOO_FEW_ROWS = "too few rows"


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """A profile of each variable and two of the score, and the `held_out` rows with their outcomes.

    `rows` is the training table's effective size, and `named` is false if it was a bare array.
    No single borrower is kept.
    """

    variables: tuple[Profile, ...]
    scores: tuple[Profile, ...]
    held_out: ScoreCounts
    rows: float
    named: bool

    @property
    def columns(self) -> Columns:
        """Every predictor of training, whether the model uses it or not."""
        return Columns(tuple(profile.column for profile in self.variables), self.named)

    def score_shift(self, now: ScoreCounts) -> Shift:
        """The smaller of the shifts from the held-out scores and from the model's own.

        Either alone raises false alarms. A flexible model is surer of its training rows than of
        any others, and the held-out scores of a small tree come from other trees' leaves.
        """
        scores, weight = now.frame["score"].to_numpy(), now.frame["weight"].to_numpy()
        shifts = []
        for profile in self.scores:
            counts = profile.count(scores.astype(np.float64), weight)
            shifts.append(profile.shift(counts, profile.counts.sum(), now.effective_rows))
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
        columns = Columns.from_state(state["columns"])
        stored = zip(state["variables"], columns, strict=True)
        return cls(
            variables=tuple(Profile.from_state(profile, column) for profile, column in stored),
            scores=tuple(Profile.from_state(profile, SCORE) for profile in state["scores"]),
            held_out=ScoreCounts.from_state(state["held_out"]),
            rows=float(state["rows"]),
            named=columns.named,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchTotals:
    """What some scored rows come to. The totals of two batches add up.

    By variable, `bins` holds the weight in each bin of its profile, and `unknown` the cells that
    were an unseen category or unreadable. `first_reasons` counts refused borrowers.
    """

    scores: ScoreCounts
    bins: dict[str, Floats]
    unknown: Counter[str]
    first_reasons: Counter[str]
    group_column: str | None

    def __post_init__(self) -> None:
        if self.group_column is not None:
            require_few_groups(self.scores, self.group_column)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            scores=self.scores + other.scores,
            bins={name: counts + other.bins[name] for name, counts in self.bins.items()},
            unknown=self.unknown + other.unknown,
            first_reasons=self.first_reasons + other.first_reasons,
            group_column=self.group_column,
        )


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How well the scores of some rows with outcomes ranked them, and foretold their bad rate."""

    rows: int
    effective_rows: float
    auc: float
    auc_error: float
    expected: float
    observed: float

    @classmethod
    def of(cls, scores: ScoreCounts, scale: Scale) -> Self:
        known = scores.known
        auc, auc_error = known.auc()
        return cls(
            rows=known.rows,
            effective_rows=known.effective_rows,
            auc=auc,
            auc_error=auc_error,
            expected=known.expected_bad_rate(scale),
            observed=known.bad_rate,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonitorCheck:
    """New borrowers beside those of training, as `Monitor.check` finds them.

    Attributes
    ----------
    verdict : str
        "holds", "watch", "fails" or "too few rows".
    rows, refused : int
        How many borrowers were scored, and how many of them were refused.
    approval_rate : float
        The weighted share that was approved.
    score : Shift
        The score's `psi`, its `p_value`, and its `verdict`: "stable", "moved" or "shifted".
    variables : tuple of Shift
        The same for each variable, the most changed first.
    used : frozenset of str
        The variables that the model uses. The others do not change the verdict.
    then, now : Performance
        `auc`, and the `expected` and `observed` bad rates, of the held-out training rows and of
        the new rows with an outcome. `now` is None if no row has one.
    measures_auc : bool
        Whether the new rows have enough goods and bads to measure AUC.
    ranks_worse : bool
        Whether AUC has fallen, by enough to matter and by more than chance.
    miscalibrated : bool
        Whether the bad rate is far from what the scores promise, and was not so in training.
    calibration : polars.DataFrame or None
        Promised and observed bad rates in bands of the score, then and now.
    unknown_cells : dict of str to int
        For each variable in use, its cells that were unreadable or an unseen category.
    first_reasons : dict of str to int
        For each variable, the refused borrowers whose first reason it is, the commonest first.
    groups : GroupComparison or None
        A `table` of approvals and errors by group, and the groups that are `behind`.
    """

    FEWEST_ROWS: ClassVar[int] = 50

    verdict: MonitorVerdict
    rows: int
    refused: int
    approval_rate: float
    score: Shift
    variables: tuple[Shift, ...]
    used: frozenset[str]
    then: Performance
    now: Performance | None
    measures_auc: bool
    ranks_worse: bool
    miscalibrated: bool
    calibration: pl.DataFrame | None
    unknown_cells: dict[str, int]
    first_reasons: dict[str, int]
    groups: GroupComparison | None

    @property
    def drifted(self) -> list[Shift]:
        """The variables that have moved or shifted, used or not."""
        return [shift for shift in self.variables if shift.has_drifted]

    def psi_table(self) -> pl.DataFrame:
        """The rows of `psi.csv`: the score, and then each variable."""
        shifts = [self.score, *self.variables]
        return pl.DataFrame(
            {
                "variable": ["(the score)", *(shift.name for shift in self.variables)],
                "psi": [shift.psi for shift in shifts],
                "p_value": [shift.p_value for shift in shifts],
                "verdict": [shift.verdict.value for shift in shifts],
                "in_model": [True, *(shift.name in self.used for shift in self.variables)],
                "most_grown_bin": [shift.bins.labels[shift.most_grown] for shift in shifts],
                "share_then": [shift.then[shift.most_grown] for shift in shifts],
                "share_now": [shift.now[shift.most_grown] for shift in shifts],
            }
        )

    def __repr__(self) -> str:
        drifted = [shift.name for shift in self.drifted]
        return f"MonitorCheck(verdict={self.verdict.value!r}, rows={self.rows}, drifted={drifted})"


def judge(
    totals: BatchTotals, baseline: Baseline, scale: Scale, used: Collection[str]
) -> MonitorCheck:
    """Set the totals of new borrowers beside the baseline of a model of the `used` variables."""
    scores = totals.scores
    score = baseline.score_shift(scores)
    variables = [
        profile.shift(totals.bins[profile.column.name], baseline.rows, scores.effective_rows)
        for profile in baseline.variables
        if profile.column.name in totals.bins
    ]
    then = Performance.of(baseline.held_out, scale)
    now = Performance.of(scores, scale) if scores.known.rows else None
    measures_auc = scores.rows_of_rarer_class >= _FEWEST_OF_A_CLASS
    ranks_worse = now is not None and measures_auc and _ranks_worse(then, now)
    miscalibrated = now is not None and _is_miscalibrated(then, now)
    shifted_unchecked = score.verdict == DriftVerdict.SHIFTED and not measures_auc

    if scores.rows < MonitorCheck.FEWEST_ROWS:
        verdict = MonitorVerdict.TOO_FEW_ROWS
    elif ranks_worse or miscalibrated or shifted_unchecked:
        verdict = MonitorVerdict.FAILS
    elif score.has_drifted or any(shift.has_drifted for shift in variables if shift.name in used):
        verdict = MonitorVerdict.WATCH
    else:
        verdict = MonitorVerdict.HOLDS

    unknown = [name for name in baseline.columns.names if name in used and totals.unknown[name]]
    reasons = sorted(totals.first_reasons.items(), key=lambda item: (-item[1], item[0]))
    group_column = totals.group_column
    return MonitorCheck(
        verdict=verdict,
        rows=scores.rows,
        refused=scores.refused_rows,
        approval_rate=scores.approval_rate,
        score=score,
        variables=tuple(sorted(variables, key=lambda shift: -shift.psi)),
        used=frozenset(used),
        then=then,
        now=now,
        measures_auc=measures_auc,
        ranks_worse=ranks_worse,
        miscalibrated=miscalibrated,
        calibration=None if now is None else _calibration(baseline.held_out, scores, scale),
        unknown_cells={name: totals.unknown[name] for name in unknown},
        first_reasons=dict(reasons),
        groups=None if group_column is None else GroupComparison.of(scores, group_column, used),
    )


def _ranks_worse(then: Performance, now: Performance) -> bool:
    error = math.hypot(then.auc_error, now.auc_error)
    return then.auc - now.auc > max(_AUC_FALL, _ERRORS * error)


def _is_miscalibrated(then: Performance, now: Performance) -> bool:
    """Whether the bad rate misses the scores' promise, with or without the bias of training."""
    variance = now.expected * (1 - now.expected)
    error = math.sqrt(variance / now.effective_rows + variance / then.effective_rows)
    return all(
        abs(now.observed - promised) > _ERRORS * error
        and not promised / _RATE_RATIO <= now.observed <= promised * _RATE_RATIO
        for promised in (now.expected, now.expected * then.observed / then.expected)
    )


def _calibration(then: ScoreCounts, now: ScoreCounts, scale: Scale) -> pl.DataFrame:
    return pl.concat(
        scores.calibration(scale).select(pl.lit(when).alias("when"), pl.all())
        for when, scores in (("then", then), ("now", now))
    )

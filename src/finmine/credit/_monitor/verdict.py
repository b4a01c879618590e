"""Whether a model still holds: new borrowers set beside its baseline, in all and by period."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import ClassVar

import numpy as np
import polars as pl

from finmine.credit._monitor.baseline import Baseline
from finmine.credit._monitor.outcomes import OutcomeTest, Performance
from finmine.credit._monitor.psi import DriftVerdict, Shift
from finmine.credit._monitor.scorers import CardScorer, Scorer
from finmine.credit._monitor.scores import GroupComparison, ScoreCounts
from finmine.credit._monitor.totals import BatchTotals
from finmine.credit._periods import named_periods

_SEEN_FROM = 0.25
_MORE_GAPS = 0.25
_ERRORS = 3.0


class MonitorVerdict(StrEnum):
    """Whether a model can still be used. Each member equals its text, such as "holds"."""

    HOLDS = "holds"
    WATCH = "watch"
    FAILS = "fails"
    INCONCLUSIVE = "inconclusive"
    TRAINING_ROWS = "training rows"
    TOO_FEW_ROWS = "too few rows"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonitorCheck:
    """New borrowers beside those of training, as `Monitor.check` finds them.

    Attributes
    ----------
    verdict : str
        "holds", "watch", "fails", "inconclusive", "training rows" or "too few rows".
    rows, refused : int
        How many borrowers were scored, and how many of them were refused.
    approval_rate, mean_score : float
        The weighted share that was approved, and the weighted mean of the scores.
    score : Shift
        The score's `psi`, its `p_value`, and its `verdict`: "stable", "moved" or "shifted".
    variables : tuple of Shift
        The same for each variable, the most changed first.
    used : frozenset of str
        The variables that the model uses. The others do not change the verdict.
    points_shift : dict of str to float
        For each variable of a scorecard, its mean points now less those of training.
    lost : dict of str to tuple of float
        Each variable in use that has gone blank or unseen: the share of such cells then and now.
    overlap : float
        The share of the borrowers that are rows of training, as estimated from a sample.
    floor : int or None
        The score under which the table has hardly anyone, as in a book of granted loans. Training
        is then cut at the same score.
    then, now : Performance
        `auc`, and the `expected` and `observed` bad rates, of the held-out training rows and of
        the new rows with an outcome. `now` is None if no row has one.
    outcomes : OutcomeTest or None
        `now` beside the training rows that are `alike`: of the same scores, and as young. It says
        whether the model `ranks_worse` or is `miscalibrated`, or the loans are `immature`, and
        whether there are enough of them to be `conclusive`.
    calibration : polars.DataFrame or None
        Promised and observed bad rates in bands of the score, then and now.
    unknown_cells : dict of str to int
        For each variable in use, its cells that were unreadable or an unseen category.
    first_reasons : dict of str to int
        For each variable, the refused borrowers whose first reason it is, the commonest first.
    groups : GroupComparison or None
        A `table` of approvals and errors by group, and the groups that are `behind`.
    periods : dict of str to MonitorCheck
        With `time`, the same for each period, the earliest first. See `trend_table`.
    young : tuple of str
        The latest periods, if their loans are too young to judge. `now` leaves them out.
    latest : tuple of str
        The periods that also decide the verdict: the last that has enough borrowers, and the last
        of those that is not young.
    """

    FEWEST_ROWS: ClassVar[int] = 50

    verdict: MonitorVerdict
    rows: int
    refused: int
    approval_rate: float
    mean_score: float
    score: Shift
    variables: tuple[Shift, ...]
    used: frozenset[str]
    points_shift: dict[str, float]
    lost: dict[str, tuple[float, float]]
    overlap: float
    floor: int | None
    then: Performance
    outcomes: OutcomeTest | None
    calibration: pl.DataFrame | None = None
    unknown_cells: dict[str, int] = field(default_factory=dict)
    first_reasons: dict[str, int] = field(default_factory=dict)
    groups: GroupComparison | None = None
    periods: Mapping[str, "MonitorCheck"] = field(default_factory=dict)
    young: tuple[str, ...] = ()
    latest: tuple[str, ...] = ()

    @property
    def now(self) -> Performance | None:
        return self.outcomes.now if self.outcomes else None

    @property
    def drifted(self) -> list[Shift]:
        """The variables that have moved or shifted, used or not."""
        return [shift for shift in self.variables if shift.has_drifted]

    @property
    def has_drifted(self) -> bool:
        """Whether the score has moved, or a variable that the model uses."""
        return self.score.has_drifted or any(shift.name in self.used for shift in self.drifted)

    def psi_table(self) -> pl.DataFrame:
        """The rows of `psi.csv`: the score, and then each variable."""
        shifts = [self.score, *self.variables]
        in_all = sum(self.points_shift.values()) if self.points_shift else None
        points = [in_all, *(self.points_shift.get(shift.name) for shift in self.variables)]
        return pl.DataFrame(
            {
                "variable": ["(the score)", *(shift.name for shift in self.variables)],
                "psi": [shift.psi for shift in shifts],
                "p_value": [shift.p_value for shift in shifts],
                "verdict": [shift.verdict.value for shift in shifts],
                "in_model": [True, *(shift.name in self.used for shift in self.variables)],
                "points_shift": pl.Series(points, dtype=pl.Float64),
                "most_grown_bin": [shift.bins.labels[shift.most_grown] for shift in shifts],
                "share_then": [shift.then[shift.most_grown] for shift in shifts],
                "share_now": [shift.now[shift.most_grown] for shift in shifts],
            }
        )

    def trend_table(self) -> pl.DataFrame:
        """The rows of `trend.csv`: approvals, PSI, AUC and calibration for each period."""
        rows = []
        for name, check in self.periods.items():
            test = check.outcomes
            ranked = test if test and test.measures_auc else None
            rows.append(
                {
                    "period": name,
                    "rows": check.rows,
                    "approval_rate": check.approval_rate,
                    "mean_score": check.mean_score,
                    "psi": check.score.psi,
                    "outcomes": test.now.rows if test else 0,
                    "auc": ranked.now.auc if ranked else math.nan,
                    "auc_error": ranked.now.auc_error if ranked else math.nan,
                    "auc_expected": ranked.alike.auc if ranked else math.nan,
                    "predicted": test.now.expected if test else math.nan,
                    "observed": test.now.observed if test else math.nan,
                    "young": name in self.young,
                    "verdict": check.verdict.value,
                }
            )
        return pl.DataFrame(rows).fill_nan(None)

    def variable_trend_table(self) -> pl.DataFrame:
        """The rows of `variable_trend.csv`: each variable's PSI and shift in points, by period."""
        shown = (pl.col("variable"), "psi", "verdict", "in_model", "points_shift")
        tables = [
            check.psi_table()[1:].select(pl.lit(name).alias("period"), *shown)
            for name, check in self.periods.items()
        ]
        return pl.concat(tables) if tables else pl.DataFrame()

    def __repr__(self) -> str:
        drifted = [shift.name for shift in self.drifted]
        return f"MonitorCheck(verdict={self.verdict.value!r}, rows={self.rows}, drifted={drifted})"


@dataclass(frozen=True, eq=False)
class Judge:
    """Sets totals beside the baseline of a model that approves from `lowest_approved` points."""

    baseline: Baseline
    scorer: Scorer
    lowest_approved: int

    def check(self, totals: BatchTotals) -> MonitorCheck:
        """The verdict on all the borrowers, with that of each period."""
        by_period = {
            name: BatchTotals.sum(totals.periods[month] for month in months)
            for name, months in named_periods(totals.periods).items()
        }
        periods = {name: self._alone(own, own.scores) for name, own in by_period.items()}
        young = self._young(periods, by_period)
        mature = [own for name, own in by_period.items() if name not in young]
        tested = totals.scores
        if young and any(own.scores.known.rows for own in mature):
            tested = BatchTotals.sum(mature).scores
        whole = self._alone(totals, tested)
        large = [name for name, check in periods.items() if check.rows >= whole.FEWEST_ROWS]
        latest = dict.fromkeys([*[name for name in large if name not in young][-1:], *large[-1:]])

        used, column = self.scorer.names, totals.group_column
        reasons = sorted(totals.first_reasons.items(), key=lambda item: (-item[1], item[0]))
        return replace(
            whole,
            verdict=_with_latest(whole.verdict, [periods[name] for name in latest]),
            calibration=self._calibration(tested) if whole.outcomes else None,
            unknown_cells={name: totals.unknown[name] for name in used if totals.unknown[name]},
            first_reasons=dict(reasons),
            groups=None if column is None else GroupComparison.of(totals.scores, column, used),
            periods=periods,
            young=young,
            latest=tuple(latest),
        )

    def _alone(self, totals: BatchTotals, tested: ScoreCounts) -> MonitorCheck:
        """The check of some borrowers, with the outcomes of those that are `tested`."""
        scores = totals.scores
        baseline, floor = self.baseline.like(scores, self.lowest_approved)
        lost = self._lost(totals, baseline)
        if lost:  # A lost input takes the low scores away too, with no loan refused.
            baseline, floor = self.baseline, None
        variables = [
            one.profile.shift(totals.bins[one.name], baseline.rows, scores.effective_rows)
            for one in baseline.variables
            if one.name in totals.bins
        ]
        check = MonitorCheck(
            verdict=MonitorVerdict.HOLDS,
            rows=scores.rows,
            refused=scores.refused_rows,
            approval_rate=scores.approval_rate,
            mean_score=scores.mean_score,
            score=baseline.score_shift(scores),
            variables=tuple(sorted(variables, key=lambda shift: -shift.psi)),
            used=frozenset(self.scorer.names),
            points_shift=self._points_shift(totals),
            lost=lost,
            overlap=self._overlap(totals),
            floor=floor,
            then=Performance.of(baseline.held_out, self.scorer.scale),
            outcomes=self._tested(tested),
        )
        return replace(check, verdict=_verdict(check))

    def _tested(self, scores: ScoreCounts) -> OutcomeTest | None:
        return OutcomeTest.of(scores, self.baseline.held_out, self.scorer.scale)

    def _young(
        self, checks: Mapping[str, MonitorCheck], totals: Mapping[str, BatchTotals]
    ) -> tuple[str, ...]:
        """The latest periods that each look young, if together they are so beyond chance."""
        run: list[str] = []
        for name, check in reversed(list(checks.items())):
            if check.outcomes and not check.outcomes.looks_young:
                break
            run.insert(0, name)
        while any(checks[name].outcomes for name in run):
            together = self._tested(BatchTotals.sum(totals[name] for name in run).scores)
            if together and together.immature:
                break
            del run[0]
        has_outcomes = any(check.outcomes for check in checks.values())
        return tuple(run) if has_outcomes else ()

    def _points_shift(self, totals: BatchTotals) -> dict[str, float]:
        if not isinstance(self.scorer, CardScorer):
            return {}
        weight = totals.scores.weights.sum()
        return {
            one.binned.name: float(
                totals.points[one.binned.name] / weight
                - np.average(one.points, weights=one.binned.counts.sum(axis=1))
            )
            for one in self.scorer.model.characteristics
        }

    def _lost(self, totals: BatchTotals, baseline: Baseline) -> dict[str, tuple[float, float]]:
        """The inputs that say nothing for most rows, and for far more of them than in training."""
        weight, rows = totals.scores.weights.sum(), totals.scores.effective_rows
        lost = {}
        for one in baseline.variables:
            if one.name not in self.scorer.names:
                continue
            then, now = min(one.gap_share, 1.0), float(totals.gaps[one.name] / weight)
            error = math.sqrt(then * (1 - then) * (1 / rows + 1 / baseline.rows))
            if now > 0.5 and now - then > max(min(_MORE_GAPS, (1 - then) / 2), _ERRORS * error):
                lost[one.name] = (then, now)
        return lost

    def _overlap(self, totals: BatchTotals) -> float:
        """Equal counts tell too, where rows are too coarse to hash or no hashes were saved."""
        counts = [
            (one.profile.counts, totals.bins[one.name])
            for one in self.baseline.variables
            if one.name in self.scorer.names
        ]
        shares = [(then / then.sum(), now / now.sum()) for then, now in counts]
        is_as_large = math.isclose(totals.scores.effective_rows, self.baseline.rows, rel_tol=1e-6)
        if is_as_large and counts and all(np.allclose(*pair) for pair in shares):
            return 1.0
        fingerprint = self.baseline.fingerprint
        return fingerprint.overlap(totals.sampled, totals.found) if fingerprint else 0.0

    def _calibration(self, now: ScoreCounts) -> pl.DataFrame:
        return pl.concat(
            scores.calibration(self.scorer.scale).select(pl.lit(when).alias("when"), pl.all())
            for when, scores in (("then", self.baseline.held_out), ("now", now))
        )


def _verdict(check: MonitorCheck) -> MonitorVerdict:
    test = check.outcomes
    has_decayed = test is not None and (test.ranks_worse or test.miscalibrated)
    is_unchecked = test is None or not test.measures_auc
    if check.rows < check.FEWEST_ROWS:
        return MonitorVerdict.TOO_FEW_ROWS
    if check.lost or has_decayed or (check.score.verdict == DriftVerdict.SHIFTED and is_unchecked):
        return MonitorVerdict.FAILS
    if check.overlap >= _SEEN_FROM:
        return MonitorVerdict.TRAINING_ROWS
    if check.has_drifted or (test is not None and test.immature):
        return MonitorVerdict.WATCH
    if test is not None and not test.conclusive:
        return MonitorVerdict.INCONCLUSIVE
    return MonitorVerdict.HOLDS


def _with_latest(verdict: MonitorVerdict, latest: Sequence[MonitorCheck]) -> MonitorVerdict:
    """A year of healthy months must not hide a fault in the last one."""
    if any(check.verdict == MonitorVerdict.FAILS for check in latest):
        return MonitorVerdict.FAILS
    is_quiet = verdict in (MonitorVerdict.HOLDS, MonitorVerdict.INCONCLUSIVE)
    if is_quiet and any(check.has_drifted for check in latest):
        return MonitorVerdict.WATCH
    return verdict

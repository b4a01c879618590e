"""Known outcomes beside those of training, like with like.

On a live book only the approved have an outcome, and the young have not had time to go bad. Both
lower the AUC of a perfectly healthy model. So the held-out training rows are first made as narrow
and as young as the loans that they are compared with.
"""

import math
from dataclasses import dataclass
from typing import Self

from finmine.credit._monitor.scores import ScoreCounts
from finmine.credit._scorecard.card import Scale

FEWEST_OF_A_CLASS = 10
# A change counts when it is both this large and this many standard errors (1%, two-sided).
_AUC_FALL = 0.03
RATE_RATIO = 1.25
_ERRORS = 2.58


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


@dataclass(frozen=True, kw_only=True)
class OutcomeTest:
    """The loans with an outcome, `now`, beside the training rows that are `alike`.

    `open_share` is the share of the approved whose outcome is not known. A gap in the bad rate is
    `miscalibrated` if youth cannot explain it, and otherwise `immature`. `looks_young` says that
    there is such a gap, whether or not it is beyond chance.
    """

    now: Performance
    alike: Performance
    open_share: float
    measures_auc: bool
    ranks_worse: bool
    miscalibrated: bool
    immature: bool
    looks_young: bool

    @classmethod
    def of(cls, scores: ScoreCounts, held_out: ScoreCounts, scale: Scale) -> Self | None:
        """Test some scored borrowers, unless none has an outcome."""
        if not scores.known.rows:
            return None
        now, then = Performance.of(scores, scale), Performance.of(held_out, scale)
        matched = held_out.matched_to(scores.known)
        alike = Performance.of(matched, scale)
        # The scores' promise, with and without the bias that they already had in training.
        bias = alike.observed / alike.expected
        least, most = sorted((now.expected, min(now.expected * bias, 1.0)))
        rows = 1 / (1 / now.effective_rows + 1 / alike.effective_rows)

        def exceeds(high: float, low: float) -> bool:
            middle = (high + low) / 2
            return high > max(
                low * RATE_RATIO, low + _ERRORS * math.sqrt(middle * (1 - middle) / rows)
            )

        # Bads are known first. Even so, the rate is no lower than if every open loan ends well.
        at_least = now.observed * (1 - scores.open_share)
        miscalibrated = exceeds(at_least, most)
        is_off = exceeds(now.observed, most) or exceeds(least, now.observed)
        if now.observed < least:
            alike = Performance.of(matched.younger(now.observed / least), scale)
        measures_auc = scores.rows_of_rarer_class >= FEWEST_OF_A_CLASS
        return cls(
            now=now,
            alike=alike,
            open_share=scores.open_share,
            measures_auc=measures_auc,
            ranks_worse=measures_auc and _has_fallen(then, now) and _has_fallen(alike, now),
            miscalibrated=miscalibrated,
            immature=is_off and not miscalibrated,
            looks_young=now.observed * RATE_RATIO < least
            or at_least <= most * RATE_RATIO < now.observed,
        )


def _has_fallen(then: Performance, now: Performance) -> bool:
    error = math.hypot(then.auc_error, now.auc_error)
    return then.auc - now.auc > max(_AUC_FALL, _ERRORS * error)

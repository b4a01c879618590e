"""Discrimination and calibration of one score on one sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine.credit._monitor.outcomes import FEWEST_OF_A_CLASS, RATE_RATIO, rules_out_doubling
from finmine.credit._monitor.scores import ScoreCounts
from finmine.metrics import Z_95, auc_error_by_chance, brier, calibration, roc_curve, two_sided

_LEVEL = 0.01
_USEFUL_AUC = 0.65
_CURVE_POINTS = 200
_SUREST = 1e-6


class SampleVerdict(StrEnum):
    """What a sample says of a score. Each member equals its text."""

    SOUND = "sound"
    RANKS = "ranks"
    MISCALIBRATED = "miscalibrated"
    NO_SKILL = "no skill"
    BACKWARDS = "backwards"
    TOO_FEW = "too few"


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleTest:
    """One score on one sample. A figure that cannot be had is NaN.

    Attributes
    ----------
    verdict : str
        "sound" if it ranks and is calibrated, "ranks" if it promises no probability or the loans
        are too few to bear it out, or else "miscalibrated", "no skill", "backwards" or "too few".
    rows, bads : int
        The loans, and the bad ones among them.
    auc, auc_error, ks : float
        The area under the ROC curve, DeLong's standard error, and the Kolmogorov-Smirnov statistic.
    observed, predicted : float
        The weighted bad rate, and the one that the score promises.
    brier, brier_baseline : float
        The mean squared error of the probabilities, and that of promising `observed` to everyone.
    level_p, hosmer_lemeshow_p : float
        The chance of a gap so wide between promise and outcome: in all, and over the bands.
    bands : polars.DataFrame
        Up to ten bands of the score, from the safest, with their promised and observed bad rates.
    roc : polars.DataFrame
        The shares of the `goods` and of the `bads` that each of some cut-offs refuses.
    """

    verdict: SampleVerdict
    rows: int
    bads: int
    auc: float
    auc_error: float
    ks: float
    observed: float
    predicted: float
    brier: float
    brier_baseline: float
    level_p: float
    hosmer_lemeshow_p: float
    bands: pl.DataFrame
    roc: pl.DataFrame

    @classmethod
    def of(cls, counts: ScoreCounts, sign: int, promise: Callable[[Floats], Floats] | None) -> Self:
        """Test counts of a score in which higher is safer, and which the user knows times `sign`.

        `promise` gives the probability of bad at each of the user's scores.
        """
        is_bad, weights = counts.frame["outcome"].to_numpy() == 1, counts.weights
        squares, observed = counts.frame["squares"].to_numpy(), counts.bad_rate
        auc, auc_error = counts.auc()
        ks, roc = math.nan, pl.DataFrame(schema=dict.fromkeys(("goods", "bads"), pl.Float64))
        if not math.isnan(auc):
            curve = roc_curve(is_bad, -counts.scores, weights)
            shown = np.unique(np.linspace(0, len(curve.goods) - 1, _CURVE_POINTS).astype(int))
            ks, roc = curve.ks, pl.DataFrame({"goods": curve.goods, "bads": curve.bads})[shown]

        chance = None if promise is None else promise(sign * counts.scores)
        bands = _bands(counts, sign, chance)
        predicted = error = level_p = bands_p = math.nan
        if chance is not None:
            predicted, error = (
                float(np.average(chance, weights=weights)),
                brier(is_bad, chance, weights),
            )
            spread = math.sqrt(squares @ _variance(chance)) / weights.sum()
            level_p, bands_p = two_sided(observed - predicted, spread), _hosmer_lemeshow(bands)

        bads = int(counts.frame["rows"].filter(is_bad).sum())
        if counts.rows_of_rarer_class < FEWEST_OF_A_CLASS:
            verdict = SampleVerdict.TOO_FEW
        # DeLong's error shrinks to nothing on a few lucky rows; that of a useless score does not.
        elif abs(auc - 0.5) < Z_95 * max(auc_error, auc_error_by_chance(counts.rows - bads, bads)):
            may_be_useful = auc + Z_95 * auc_error > _USEFUL_AUC
            verdict = SampleVerdict.TOO_FEW if may_be_useful else SampleVerdict.NO_SKILL
        elif auc < 0.5:
            verdict = SampleVerdict.BACKWARDS
        elif chance is None:
            verdict = SampleVerdict.RANKS
        elif _is_off(bands, observed / max(predicted, _SUREST), level_p, bands_p):
            verdict = SampleVerdict.MISCALIBRATED
        elif rules_out_doubling(predicted, observed, counts.effective_rows):
            verdict = SampleVerdict.SOUND
        else:
            verdict = SampleVerdict.RANKS
        return cls(
            verdict=verdict,
            rows=counts.rows,
            bads=bads,
            auc=auc,
            auc_error=auc_error,
            ks=ks,
            observed=observed,
            predicted=predicted,
            brier=error,
            brier_baseline=math.nan if chance is None else observed * (1 - observed),
            level_p=level_p,
            hosmer_lemeshow_p=bands_p,
            bands=bands.drop("z"),
            roc=roc,
        )

    def figures(self) -> dict[str, object]:
        """Its row of `validation.csv`."""
        return {
            "rows": self.rows,
            "bads": self.bads,
            "auc": self.auc,
            "auc_low": float(np.clip(self.auc - Z_95 * self.auc_error, 0, 1)),
            "auc_high": float(np.clip(self.auc + Z_95 * self.auc_error, 0, 1)),
            "gini": 2 * self.auc - 1,
            "ks": self.ks,
            "predicted": self.predicted,
            "observed": self.observed,
            "brier": self.brier,
            "brier_baseline": self.brier_baseline,
            "level_p": self.level_p,
            "hosmer_lemeshow_p": self.hosmer_lemeshow_p,
            "verdict": self.verdict.value,
        }


def _bands(counts: ScoreCounts, sign: int, chance: Floats | None) -> pl.DataFrame:
    """The bands, with each one's gap between outcome and promise in standard errors, `z`."""
    frame, is_bad = counts.frame, counts.frame["outcome"] == 1
    # Only the order matters for the bands, so ranks will do where there is no probability.
    ranks = (-frame["score"]).rank("dense").to_numpy()
    risk = ranks / ranks.max() if chance is None else chance
    banded = calibration(is_bad, risk, frame["weight"], squared_weights=frame["squares"])
    score = pl.col("score") * sign
    table = (
        frame.with_columns(band=banded.band, variance=_variance(risk))
        .group_by("band")
        .agg(
            lowest_score=score.min().cast(pl.Float64),
            highest_score=score.max().cast(pl.Float64),
            rows=pl.sum("rows"),
            bads=pl.col("rows").filter(pl.col("outcome") == 1).sum(),
            error=(pl.col("squares") * pl.col("variance")).sum().sqrt() / pl.sum("weight"),
        )
        .sort("band")
    )
    predicted = np.full(len(table), np.nan) if chance is None else banded.predicted
    z = (banded.observed - predicted) / table["error"].to_numpy()
    return (
        table.drop("band", "error")
        .with_columns(
            predicted=predicted,
            observed=banded.observed,
            low=banded.low,
            high=banded.high,
            p_value=np.array([two_sided(one, 1) for one in z]),
            z=z,
        )
        .fill_nan(None)
    )


def _variance(chance: Floats) -> Floats:
    """A score may be sure, and a test must still divide by its variance."""
    unsure = chance.clip(_SUREST, 1 - _SUREST)
    return unsure * (1 - unsure)


def _hosmer_lemeshow(bands: pl.DataFrame) -> float:
    """With a degree of freedom for each band, as for a score that was not fitted on these rows."""
    from scipy.special import chdtrc

    return float(chdtrc(len(bands), (bands["z"] ** 2).sum()))


def _is_off(bands: pl.DataFrame, ratio: float, level_p: float, bands_p: float) -> bool:
    """A gap counts if it is beyond chance, and wide. On a large book, any gap is beyond chance."""
    if level_p < _LEVEL and not 1 / RATE_RATIO <= ratio <= RATE_RATIO:
        return True
    promised = pl.col("predicted")
    is_wide = (pl.col("low") > promised * RATE_RATIO) | (pl.col("high") < promised / RATE_RATIO)
    return bands_p < _LEVEL and not bands.filter(is_wide).is_empty()

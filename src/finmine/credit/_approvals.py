"""Whom a score approves: the cut-off for a share, and who changes places with the score in use."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._tabular.examples import row_weights
from finmine.metrics import auc, checked_labels, delong

_LEVEL = 0.05


def lowest_approved(scores: Ints, share: float, weights: Floats | None = None) -> int:
    """The cut-off that comes nearest to approving this share. Equal scores go together.

    >>> lowest_approved(np.array([500, 510, 520, 530]), 0.7)
    510
    """
    distinct, places = np.unique(scores, return_inverse=True)
    approved = np.bincount(places, weights)[::-1].cumsum()[::-1]
    return int(distinct[np.abs(approved / approved[0] - share).argmin()])


@dataclass(frozen=True, eq=False, kw_only=True)
class SwapSets:
    """A new score against the incumbent, where both approve the same share.

    Attributes
    ----------
    table : polars.DataFrame
        The `loans`, `share`, `bads` and `bad_rate` of each `set`: "both approve", "swap in" (only
        the new score approves), "swap out" and "both refuse". Where the incumbent's ties straddle
        its cut-off, those loans count in part.
    approval_rate : float
        The share that each approves.
    higher_is_safer : bool
        Which way the incumbent runs, as the outcomes show.
    auc, incumbent_auc : float
        Of the new score and of the incumbent, on the loans that have both.
    p_value : float
        DeLong's test of that difference.
    rows, unscored_rows : int
        The loans that were compared, and those that the incumbent has no score for.

    Examples
    --------
    >>> swaps = SwapSets.of([4, 3, 2, 1], [4, 2, 3, 1], [0, 0, 1, 1], lowest_approved=3)
    >>> swaps.bads_saved, swaps.table["loans"].to_list()
    (1.0, [1.0, 1.0, 1.0, 1.0])
    """

    table: pl.DataFrame
    approval_rate: float
    higher_is_safer: bool
    auc: float
    incumbent_auc: float
    p_value: float
    rows: int
    unscored_rows: int

    @classmethod
    def of(
        cls,
        scores: ArrayLike,
        incumbent: ArrayLike,
        y: ArrayLike,
        lowest_approved: float,
        sample_weight: Any = None,
    ) -> Self:
        """Compare two scores of the same loans.

        Parameters
        ----------
        scores : array-like of shape (n_rows,)
            The new scores, held out. Higher is safer.
        incumbent : array-like of shape (n_rows,)
            The score or the probability in use, with NaN where there is none.
        y : array-like of shape (n_rows,)
            1 for bad and 0 for good.
        lowest_approved : float
            The new score's cut-off. The incumbent's is set to approve as many.
        sample_weight : array-like of shape (n_rows,), optional
            How many loans each row stands for.
        """
        new, old = np.asarray(scores, np.float64), np.asarray(incumbent, np.float64)
        is_bad, weights = checked_labels(y, len(new)), row_weights(sample_weight, len(new))
        has_both = np.isfinite(old)
        new, old, is_bad, weights = (
            new[has_both],
            old[has_both],
            is_bad[has_both],
            weights[has_both],
        )
        if is_bad.all() or not is_bad.any():
            raise InputError("`incumbent` must have a score for some good and some bad loans.")
        higher_is_safer = auc(is_bad, -old, weights).value >= 0.5
        old = old if higher_is_safer else -old
        by_new = (new >= lowest_approved).astype(np.float64)
        by_old = _approved_parts(old, weights, float(weights @ by_new))
        parts = {
            "both approve": by_new * by_old,
            "swap in": by_new * (1 - by_old),
            "swap out": (1 - by_new) * by_old,
            "both refuse": (1 - by_new) * (1 - by_old),
        }
        loans, bads = (np.array(list(parts.values())) @ w for w in (weights, weights * is_bad))
        table = pl.DataFrame(
            {"set": list(parts), "loans": loans, "share": loans / loans.sum(), "bads": bads}
        )
        areas = [auc(is_bad, -values, weights) for values in (new, old)]
        return cls(
            table=table.with_columns(bad_rate=(pl.col("bads") / pl.col("loans")).fill_nan(None)),
            approval_rate=float(np.average(by_new, weights=weights)),
            higher_is_safer=higher_is_safer,
            auc=areas[0].value,
            incumbent_auc=areas[1].value,
            p_value=delong(*areas),
            rows=len(new),
            unscored_rows=int(np.count_nonzero(~has_both)),
        )

    @property
    def bads_saved(self) -> float:
        """How many fewer bads the new score approves."""
        return float(self.table["bads"][2] - self.table["bads"][1])

    @property
    def incumbent_bads(self) -> float:
        """How many bads the incumbent approves."""
        return float(self.table["bads"][0] + self.table["bads"][2])

    @property
    def verdict(self) -> str:
        """Whether the new score ranks "better" or "worse" by more than chance, or is "level"."""
        if not self.p_value < _LEVEL:
            return "level"
        return "better" if self.auc > self.incumbent_auc else "worse"


def _approved_parts(scores: Floats, weights: Floats, approved: float) -> Floats:
    """How much of each row is approved, if the highest scores are until that weight is reached."""
    _, places = np.unique(-scores, return_inverse=True)
    sizes = np.bincount(places, weights)
    return np.clip((approved - (sizes.cumsum() - sizes)) / np.maximum(sizes, 1e-300), 0, 1)[places]

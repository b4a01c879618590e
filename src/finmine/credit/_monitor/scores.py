"""Scored borrowers in summary, which stays small however many there are."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._tabular.frames import category_key
from finmine.binning import MISSING
from finmine.credit._scorecard.card import Scale
from finmine.metrics import auc, wilson

_KEYS = ("score", "refused", "outcome")
_SUMS = ("rows", "weight", "squares")

WEIGHT = pl.col("weight")
IS_BAD, IS_GOOD, IS_REFUSED = pl.col("outcome") == 1, pl.col("outcome") == 0, pl.col("refused")
IS_KNOWN = pl.col("outcome") >= 0


def share_of(part: pl.Expr, whole: pl.Expr | None = None) -> pl.Expr:
    """The weighted share of the `whole` that is also in `part`, or null if there is none."""
    weight = WEIGHT if whole is None else WEIGHT * whole
    return ((weight * part).sum() / weight.sum()).fill_nan(None)


def effective_rows() -> pl.Expr:
    """How many unweighted rows would be as precise."""
    return (WEIGHT.sum() ** 2 / pl.col("squares").sum()).fill_nan(0)


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """For each score, decision, outcome (-1 if unknown) and group: rows, weights, squared weights.

    >>> scores, outcomes = np.array([500, 600, 600, 700]), np.array([1, 0, 0, np.nan])
    >>> ledger = ScoreCounts.of(scores, scores < 550, outcomes)
    >>> ledger.rows, ledger.approval_rate, ledger.known.rows, ledger.auc()[0]
    (4, 0.75, 3, 1.0)
    """

    frame: pl.DataFrame

    @classmethod
    def of(
        cls,
        scores: Ints,
        refused: Flags,
        outcomes: Floats | Flags | None = None,
        weight: Floats | None = None,
        group: pl.Series | None = None,
    ) -> Self:
        """Sum up some rows. An outcome is 1 for bad, 0 for good, or NaN."""
        known = np.full(len(scores), -1) if outcomes is None else np.nan_to_num(outcomes, nan=-1)
        rows = pl.DataFrame(
            {"score": scores, "refused": refused, "outcome": known.astype(np.int64)}
        )
        rows = rows.with_columns(
            rows=pl.repeat(1, pl.len(), dtype=pl.Int64),
            weight=pl.repeat(1.0, pl.len()) if weight is None else pl.Series(weight + 0.0),
        ).with_columns(squares=WEIGHT**2)
        return cls._summed(rows if group is None else rows.with_columns(group=group.cast(str)))

    @classmethod
    def _summed(cls, frame: pl.DataFrame) -> Self:
        keys = [name for name in frame.columns if name not in _SUMS]
        return cls(frame.group_by(keys).agg(pl.sum(*_SUMS)).sort(keys))

    def __add__(self, other: Self) -> Self:
        return self._summed(pl.concat([self.frame, other.frame]))

    @property
    def known(self) -> Self:
        """The rows that have an outcome."""
        return type(self)(self.frame.filter(IS_KNOWN, WEIGHT > 0))

    @property
    def rows(self) -> int:
        return int(self.frame["rows"].sum())

    @property
    def effective_rows(self) -> float:
        return self._figure(effective_rows())

    @property
    def approval_rate(self) -> float:
        return self._figure(share_of(~IS_REFUSED))

    @property
    def bad_rate(self) -> float:
        """Of the rows that have an outcome."""
        return self._figure(share_of(IS_BAD, IS_KNOWN))

    def expected_bad_rate(self, scale: Scale) -> float:
        """The bad rate that the scores promise."""
        return self._figure(share_of(pl.lit(self._promised(scale))))

    def auc(self) -> tuple[float, float]:
        """The area under the ROC curve and its standard error, or NaN without both outcomes."""
        known = self.known.frame
        if known["outcome"].n_unique() < 2:
            return math.nan, math.nan
        outcome, score, weight, squares = known["outcome", "score", "weight", "squares"]
        area = auc(outcome == 1, -score, weight)
        return area.value, math.sqrt(
            ((area.influence / weight.to_numpy()) ** 2) @ squares.to_numpy()
        )

    def calibration(self, scale: Scale, bands: int = 10) -> pl.DataFrame:
        """Promised against observed bad rates, with 95% intervals, in bands from the safest."""
        known = self.known
        before = (WEIGHT.cum_sum() - WEIGHT) / WEIGHT.sum()
        found = (
            known.frame.with_columns(promised=known._promised(scale), before=before)
            .with_columns(band=(pl.min("before").over("score") * bands).floor())
            .group_by("band")
            .agg(
                pl.sum("rows"),
                lowest_score=pl.min("score"),
                highest_score=pl.max("score"),
                predicted=share_of(pl.col("promised")),
                observed=share_of(IS_BAD),
                effective=effective_rows(),
            )
            .sort("band", descending=True)
        )
        return with_interval(found, "observed").drop("band")

    def _promised(self, scale: Scale) -> pl.Series:
        return pl.Series(scale.probabilities(self.frame["score"].to_numpy()))

    def _figure(self, figure: pl.Expr) -> float:
        return self.frame.select(figure.fill_null(math.nan)).item()

    def to_state(self) -> State:
        return {name: self.frame[name].to_numpy() for name in (*_KEYS, *_SUMS)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        types = (np.int64, np.bool_, np.int64, np.int64, np.float64, np.float64)
        size = len(state["score"])
        named = zip((*_KEYS, *_SUMS), types, strict=True)
        return cls(pl.DataFrame({name: stored_array(state, name, to, size) for name, to in named}))


def with_interval(frame: pl.DataFrame, share: str) -> pl.DataFrame:
    """Replace the column `effective` by the `low` and `high` of a share's 95% Wilson interval."""
    ends = [wilson(value or 0.0, rows) for value, rows in frame[share, "effective"].iter_rows()]
    low, high = np.reshape(ends, (-1, 2)).T
    return frame.drop("effective").with_columns(low=low, high=high)


def cutoff_table(ledger: ScoreCounts, cost: float) -> pl.DataFrame:
    """For each score, the result of approving it and all above.

    `bad_rate` is that of the approved. `cost` is for each borrower, where refusing a good one
    costs 1 and approving a bad one costs `cost`.

    >>> scores = np.array([500, 600, 600, 700])
    >>> ledger = ScoreCounts.of(scores, scores < 0, np.array([1, 1, 0, 0]))
    >>> cutoff_table(ledger, cost=5)["cutoff", "approval_rate", "cost"].rows()
    [(500, 1.0, 2.5), (600, 0.75, 1.25), (700, 0.25, 0.25)]
    """
    goods, bads = pl.col("goods"), pl.col("bads")
    goods_in, bads_in = goods.cum_sum(reverse=True), bads.cum_sum(reverse=True)
    goods_out, total = goods.cum_sum().shift(fill_value=0), goods.sum() + bads.sum()
    return (
        ledger.known.frame.group_by("score")
        .agg(goods=(WEIGHT * IS_GOOD).sum(), bads=(WEIGHT * IS_BAD).sum())
        .sort("score")
        .select(
            cutoff="score",
            approval_rate=(goods_in + bads_in) / total,
            bad_rate=bads_in / (goods_in + bads_in),
            goods_refused=goods_out / goods.sum(),
            bads_refused=bads.cum_sum().shift(fill_value=0) / bads.sum(),
            cost=(goods_out + cost * bads_in) / total,
        )
    )


def landmarks(cutoffs: pl.DataFrame, chosen: int) -> pl.DataFrame:
    """The rows nearest to each tenth of approvals, with the first at or above `chosen`."""
    gaps = np.abs(cutoffs["approval_rate"].to_numpy()[:, None] - np.arange(1, 11) / 10)
    at_chosen = np.flatnonzero(cutoffs["cutoff"] >= chosen)[:1]
    return cutoffs[np.union1d(gaps.argmin(axis=0), at_chosen)]


MOST_GROUPS = 100
FEWEST_ROWS = 30


def require_few_groups(ledger: ScoreCounts, column: str) -> None:
    """Refuse a column that has too many values to compare, before more rows are read."""
    spellings = ledger.frame["group"].unique()
    if pl.select(category_key(pl.lit(spellings)).n_unique()).item() > MOST_GROUPS:
        raise InputError(
            f'--group: column "{column}" has more than {MOST_GROUPS} values. '
            "Put them in bands in a column of their own, and name that."
        )


def group_table(ledger: ScoreCounts) -> pl.DataFrame:
    """A row for each group, largest first.

    `low` and `high` bound the approval rate at 95%. `approval_ratio` is to the best rate of any
    group of 30 rows or more. The errors are shares of the group's goods and of its bads.

    >>> import numpy as np
    >>> scores, sex = np.array([500, 600, 600, 600]), pl.Series(["F", " f", "M", "F"])
    >>> table = group_table(ScoreCounts.of(scores, scores < 550, np.zeros(4), group=sex))
    >>> table["group", "rows", "goods_refused"].rows()
    [('F', 3, 0.333...), ('M', 1, 0.0)]
    """
    spelling, rate = pl.col("group"), pl.col("approval_rate")
    commonest = spelling.sort_by(-pl.col("spelled"), spelling).first().str.strip_chars()
    best = pl.coalesce(rate.filter(pl.col("rows") >= FEWEST_ROWS).max(), rate.max())
    found = (
        ledger.frame.with_columns(key=category_key(spelling), spelled=pl.sum("rows").over("group"))
        .group_by("key")
        .agg(
            group=commonest,
            rows=pl.sum("rows"),
            mean_score=share_of(pl.col("score")),
            approval_rate=share_of(~IS_REFUSED),
            bad_rate=share_of(IS_BAD, IS_KNOWN),
            goods_refused=share_of(IS_REFUSED, IS_GOOD),
            bads_approved=share_of(~IS_REFUSED, IS_BAD),
            effective=effective_rows(),
        )
        .with_columns(
            group=pl.when(pl.col("key").is_null()).then(pl.lit(MISSING)).otherwise(spelling),
            approval_ratio=(rate / best).fill_nan(None),
        )
        .sort(-pl.col("rows"), "group")
    )
    first = ("group", "rows", "mean_score", "approval_rate", "low", "high", "approval_ratio")
    return with_interval(found, "approval_rate").select(*first, pl.exclude(*first, "key"))

"""Scored borrowers in summary, and what it tells: AUC, calibration, cut-offs and gaps by group.

The summary counts the borrowers at each score, and so stays small however many there are.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._tabular.frames import category_key
from finmine._tabular.privacy import FEWEST_SHARING, RARE
from finmine.binning import MISSING
from finmine.credit._scorecard.card import Scale
from finmine.metrics import auc, calibration, wilson

if TYPE_CHECKING:
    from finmine.credit._compare import Comparison

_MOST_GROUPS = 100
# The rule of thumb for adverse impact in the US Uniform Guidelines (29 CFR 1607.4).
_FOUR_FIFTHS = 0.8
_DECILES = np.arange(1, 10) / 10
_KEYS = ("score", "refused", "outcome")
_SUMS = ("rows", "weight", "squares")

_WEIGHT = pl.col("weight")
_IS_BAD, _IS_GOOD, _IS_REFUSED = pl.col("outcome") == 1, pl.col("outcome") == 0, pl.col("refused")
_IS_KNOWN = pl.col("outcome") >= 0


def _share_of(part: pl.Expr, whole: pl.Expr | None = None) -> pl.Expr:
    """The weighted share of the `whole` that is also in `part`, or null if there is none."""
    weight = _WEIGHT if whole is None else _WEIGHT * whole
    return ((weight * part).sum() / weight.sum()).fill_nan(None)


def _effective_rows() -> pl.Expr:
    """How many unweighted rows would be as precise."""
    return (_WEIGHT.sum() ** 2 / pl.col("squares").sum()).fill_nan(0)


def _reweighted(frame: pl.DataFrame, factor: pl.Expr) -> pl.DataFrame:
    return frame.with_columns(_WEIGHT * factor, pl.col("squares") * factor**2)


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """For each score, decision, outcome (-1 if unknown) and group: rows, weights, squared weights.

    >>> scores, outcomes = np.array([500, 600, 600, 700]), np.array([1, 0, 0, np.nan])
    >>> counts = ScoreCounts.of(scores, scores < 550, outcomes)
    >>> counts.rows, counts.approval_rate, counts.known.rows, counts.auc()[0]
    (4, 0.75, 3, 1.0)
    """

    frame: pl.DataFrame

    @classmethod
    def of(
        cls,
        scores: Ints | Floats,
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
            weight=pl.repeat(1.0, pl.len())
            if weight is None
            else pl.Series(weight, dtype=pl.Float64),
        ).with_columns(squares=_WEIGHT**2)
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
        return type(self)(self.frame.filter(_IS_KNOWN, _WEIGHT > 0))

    @property
    def scores(self) -> Floats:
        """The score of each line of the summary."""
        return self.frame["score"].to_numpy().astype(np.float64)

    @property
    def weights(self) -> Floats:
        """The weight of each line of the summary."""
        return self.frame["weight"].to_numpy()

    @property
    def rows(self) -> int:
        return int(self.frame["rows"].sum())

    @property
    def refused_rows(self) -> int:
        return int(self.frame.filter(_IS_REFUSED)["rows"].sum())

    @property
    def rows_of_rarer_class(self) -> int:
        known = self.known.frame
        return min(int(known.filter(side)["rows"].sum()) for side in (_IS_GOOD, _IS_BAD))

    @property
    def effective_rows(self) -> float:
        return self._figure(_effective_rows())

    @property
    def approval_rate(self) -> float:
        return self._figure(_share_of(~_IS_REFUSED))

    @property
    def bad_rate(self) -> float:
        """Of the rows that have an outcome."""
        return self._figure(_share_of(_IS_BAD, _IS_KNOWN))

    @property
    def bad_rate_of_approved(self) -> float:
        """NaN if nobody with an outcome is approved."""
        return self._figure(_share_of(_IS_BAD, _IS_KNOWN & ~_IS_REFUSED))

    @property
    def mean_score(self) -> float:
        return self._figure(_share_of(pl.col("score")))

    @property
    def open_share(self) -> float:
        """The share of the approved that have no outcome, from the lowest score that has one."""
        lowest = pl.col("score").filter(_IS_KNOWN).min()
        granted = ~_IS_REFUSED & (pl.col("score") >= lowest)
        return self._figure(_share_of(~_IS_KNOWN, granted).fill_null(0))

    def share_below(self, score: float) -> float:
        return self._figure(_share_of(pl.col("score") < score))

    def decided_from(self, lowest_approved: int) -> Self:
        """The same borrowers under another cut-off."""
        return self._summed(self.frame.with_columns(refused=pl.col("score") < lowest_approved))

    def matched_to(self, other: Self) -> Self:
        """These borrowers, weighted so that their scores are spread as the others' are.

        This is direct standardisation, in the deciles of both. If no band is shared, nothing can
        be matched, and they stay as they are.
        """
        theirs = other.scores
        edges = np.unique(
            [
                *(theirs.min(), theirs.max() + 1),
                *theirs[~other.frame["refused"].to_numpy()][:1],
                *np.quantile(theirs, _DECILES, weights=other.weights, method="inverted_cdf"),
                *np.quantile(self.scores, _DECILES, weights=self.weights, method="inverted_cdf"),
            ]
        )
        bands = edges.searchsorted(self.scores, "right")
        own = np.bincount(bands, self.weights, len(edges) + 1)
        wanted = np.bincount(edges.searchsorted(theirs, "right"), other.weights, len(edges) + 1)
        factors = np.divide(wanted, own, np.zeros(len(own)), where=own > 0)[bands]
        return type(self)(_reweighted(self.frame, pl.lit(factors))) if factors.any() else self

    def younger(self, shown: float) -> Self:
        """These loans at an age when only the share `shown` of their bads has gone bad."""
        goods, bads = self.frame.filter(~_IS_BAD), self.frame.filter(_IS_BAD)
        hidden = _reweighted(bads, pl.lit(1 - shown)).with_columns(
            outcome=pl.lit(0, pl.Int64), rows=pl.lit(0, pl.Int64)
        )
        return self._summed(pl.concat([goods, hidden, _reweighted(bads, pl.lit(shown))]))

    def points_to_promise(self, bad_rate: float, scale: Scale) -> int:
        """The whole points that, added to every score, bring the promise nearest to a bad rate."""
        from scipy.optimize import brentq

        def excess(points: float) -> float:
            promised = scale.probabilities(self.scores + points)
            return float(np.average(promised, weights=self.weights)) - bad_rate

        # The answer lies between the moves that give that rate to the best and to the worst score.
        score = scale.even_score + scale.factor * math.log((1 - bad_rate) / bad_rate)
        return round(brentq(excess, score - self.scores.max() - 1, score - self.scores.min() + 1))

    def reanchored(self, points: int, scale: Scale) -> Self:
        """These borrowers in a world where each one's odds of good are `points` better."""
        before = pl.lit(self._promised(scale))
        after = pl.lit(scale.probabilities(self.scores + points))
        factor = pl.when(_IS_BAD).then(after / before).otherwise((1 - after) / (1 - before))
        frame = _reweighted(self.frame, factor.fill_nan(1)).with_columns(pl.col("score") + points)
        # The new promise replaces any bias that the old one had.
        promised, observed = self._figure(_share_of(after)), type(self)(frame).bad_rate
        level = (
            pl.when(_IS_BAD).then(promised / observed).otherwise((1 - promised) / (1 - observed))
        )
        return type(self)(_reweighted(frame, level))

    def expected_bad_rate(self, scale: Scale) -> float:
        """The bad rate that the scores promise."""
        return self._figure(_share_of(pl.lit(self._promised(scale))))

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
        is_bad, weight, squares = known.frame.select(_IS_BAD, "weight", "squares")
        banded = calibration(is_bad, known._promised(scale), weight, bands, squared_weights=squares)
        return (
            known.frame.group_by(band=pl.Series(banded.band))
            .agg(pl.sum("rows"), lowest_score=pl.min("score"), highest_score=pl.max("score"))
            .sort("band")
            .drop("band")
            .with_columns(
                predicted=banded.predicted,
                observed=banded.observed,
                low=banded.low,
                high=banded.high,
            )
        )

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


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutScores:
    """A model's probability of bad, and its decision, for rows that it was not fitted on.

    `cutoff` is the probability from which to refuse new borrowers.
    """

    probability: Floats
    refused: Flags
    is_bad: Flags
    weights: Floats
    cutoff: float

    @classmethod
    def of(cls, comparison: "Comparison", name: str) -> Self:
        """Those of one model of a comparison, which follow its `tested` rows."""
        evaluation = comparison.evaluations[name]
        return cls(
            probability=evaluation.probability,
            refused=evaluation.refused,
            is_bad=comparison.held_out.is_bad,
            weights=comparison.held_out.weights,
            cutoff=evaluation.cutoff,
        )

    @classmethod
    def at(cls, cutoff: float, probability: Floats, is_bad: Flags, weights: Floats) -> Self:
        """Decide every row by one cut-off, which was not chosen on them."""
        refused = probability >= cutoff
        return cls(
            probability=probability, refused=refused, is_bad=is_bad, weights=weights, cutoff=cutoff
        )

    def counts(self, scale: Scale, group: pl.Series | None = None) -> ScoreCounts:
        scores = scale.scores(self.probability)
        return ScoreCounts.of(scores, self.refused, self.is_bad, self.weights, group)


def cutoff_table(counts: ScoreCounts, cost: float) -> pl.DataFrame:
    """For each score, the result of approving it and all above.

    `bad_rate` is that of the approved. `cost` is for each borrower, where refusing a good one
    costs 1 and approving a bad one costs `cost`.

    >>> scores = np.array([500, 600, 600, 700])
    >>> counts = ScoreCounts.of(scores, scores < 0, np.array([1, 1, 0, 0]))
    >>> cutoff_table(counts, cost=5)["cutoff", "approval_rate", "cost"].rows()
    [(500, 1.0, 2.5), (600, 0.75, 1.25), (700, 0.25, 0.25)]
    """
    goods, bads = pl.col("goods"), pl.col("bads")
    goods_in, bads_in = goods.cum_sum(reverse=True), bads.cum_sum(reverse=True)
    goods_out, total = goods.cum_sum().shift(fill_value=0), goods.sum() + bads.sum()
    return (
        counts.known.frame.group_by("score")
        .agg(goods=(_WEIGHT * _IS_GOOD).sum(), bads=(_WEIGHT * _IS_BAD).sum())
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


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupComparison:
    """Approvals and errors for each value of a `column`, such as sex.

    `table` is the `group_table`, and `comparable` its groups of enough rows, the least approved
    first. Those `behind` are approved under four fifths as often as the best. `is_used` says
    whether the model itself uses the column.
    """

    FEWEST_ROWS: ClassVar[int] = 30

    column: str
    table: pl.DataFrame
    comparable: pl.DataFrame
    behind: tuple[str, ...]
    is_used: bool
    counts: ScoreCounts

    @classmethod
    def of(cls, counts: ScoreCounts, column: str, used: Collection[str]) -> Self:
        """Compare the groups of some counts, for a model of the `used` variables."""
        require_few_groups(counts.frame["group"], column)
        table = group_table(counts)
        comparable = table.filter(pl.col("rows") >= cls.FEWEST_ROWS).sort("approval_rate", "group")
        return cls(
            column=column,
            table=table,
            comparable=comparable,
            behind=tuple(comparable.filter(pl.col("approval_ratio") < _FOUR_FIFTHS)["group"]),
            is_used=column.casefold() in {name.casefold() for name in used},
            counts=counts,
        )

    def at_cutoffs(self, cutoffs: Ints) -> pl.DataFrame:
        """The `comparable` groups' `approval_rate` and `approval_ratio` from each `cutoff` up."""
        key = category_key(pl.col("group")).fill_null(category_key(pl.lit(MISSING)))
        rates = (
            self.counts.frame.group_by(key.alias("key"), "score")
            .agg(_WEIGHT.sum())
            .join(pl.DataFrame({"cutoff": cutoffs}), how="cross")
            .group_by("key", "cutoff")
            .agg(approval_rate=_share_of(pl.col("score") >= pl.col("cutoff")))
        )
        rate = pl.col("approval_rate")
        return (
            self.comparable.select("group", "rows", key=key)
            .join(rates, "key")
            .with_columns(approval_ratio=(rate / rate.max().over("cutoff")).fill_nan(None))
            .sort("cutoff", -pl.col("rows"), "group")
            .drop("key")
        )


def require_few_groups(groups: pl.Series, column: str) -> None:
    """Refuse a column that has too many values to compare, before more rows are read."""
    spellings = groups.unique()
    if pl.select(category_key(pl.lit(spellings)).n_unique()).item() > _MOST_GROUPS:
        raise InputError(
            f'Column "{column}" has more than {_MOST_GROUPS} values, too many for a group. '
            "Put them in bands in a column of their own, and name that."
        )


def group_table(counts: ScoreCounts) -> pl.DataFrame:
    """A row for each group, largest first. Groups of under ten rows are put together.

    `low` and `high` bound the approval rate at 95%. `approval_ratio` is to the best rate of any
    group of 30 rows or more. The errors are shares of the group's goods and of its bads.

    >>> scores, sex = np.tile([500, 600, 600, 600], 5), pl.Series(["F", " f", "M", "F"] * 5)
    >>> table = group_table(ScoreCounts.of(scores, scores < 550, np.zeros(20), group=sex))
    >>> table["group", "rows", "goods_refused"].rows()
    [('F', 15, 0.333...), ('(rare)', 5, 0.0)]
    """
    spelling, rate = pl.col("group"), pl.col("approval_rate")
    commonest = spelling.sort_by(-pl.col("spelled"), spelling).first().str.strip_chars()
    best = pl.coalesce(rate.filter(pl.col("rows") >= GroupComparison.FEWEST_ROWS).max(), rate.max())
    key = category_key(spelling)
    is_rare = key.is_not_null() & (pl.sum("rows").over(key) < FEWEST_SHARING)
    groups = (
        counts.frame.with_columns(group=pl.when(is_rare).then(pl.lit(RARE)).otherwise(spelling))
        .with_columns(key=key, spelled=pl.sum("rows").over("group"))
        .group_by("key")
        .agg(
            group=commonest,
            rows=pl.sum("rows"),
            mean_score=_share_of(pl.col("score")),
            approval_rate=_share_of(~_IS_REFUSED),
            bad_rate=_share_of(_IS_BAD, _IS_KNOWN),
            goods_refused=_share_of(_IS_REFUSED, _IS_GOOD),
            bads_approved=_share_of(~_IS_REFUSED, _IS_BAD),
            effective=_effective_rows(),
        )
        .with_columns(
            group=pl.when(pl.col("key").is_null()).then(pl.lit(MISSING)).otherwise(spelling),
            approval_ratio=(rate / best).fill_nan(None),
        )
        .sort(-pl.col("rows"), "group")
    )
    ends = [
        wilson(share or 0.0, rows) for share, rows in groups["approval_rate", "effective"].rows()
    ]
    low, high = np.reshape(ends, (-1, 2)).T
    first = ("group", "rows", "mean_score", "approval_rate", "low", "high", "approval_ratio")
    return groups.with_columns(low=low, high=high).select(
        *first, "bad_rate", "goods_refused", "bads_approved"
    )

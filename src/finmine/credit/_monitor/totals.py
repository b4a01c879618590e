"""What scored borrowers come to, in sums that add up over batches and over periods."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._tabular.columns import EncodedTable
from finmine.credit._monitor.baseline import Baseline
from finmine.credit._monitor.scorers import CardScorer, Scorer
from finmine.credit._monitor.scores import ScoreCounts, require_few_groups
from finmine.credit._periods import Period, require_few_periods

_Key = TypeVar("_Key")


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchTotals:
    """The totals of some scored rows. Those of two batches add up.

    By variable, `bins` holds the weight in each bin of its profile, `gaps` that of the cells that
    say nothing, `points` the weighted sum of a card's points, and `unknown` the cells that were an
    unseen category or unreadable. `first_reasons` counts refused borrowers. `sampled` and `found`
    are the matches of the baseline's fingerprint. `periods` has the same for each month.
    """

    scores: ScoreCounts
    bins: Mapping[str, Floats]
    gaps: Mapping[str, float]
    points: Mapping[str, float]
    sampled: int
    found: int
    unknown: Counter[str] = field(default_factory=Counter)
    first_reasons: Counter[str] = field(default_factory=Counter)
    group_column: str | None = None
    periods: Mapping[Period, Self] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.group_column is not None:
            require_few_groups(self.scores.frame["group"], self.group_column)
        require_few_periods(self.periods)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            scores=self.scores + other.scores,
            bins=_added(self.bins, other.bins),
            gaps=_added(self.gaps, other.gaps),
            points=_added(self.points, other.points),
            sampled=self.sampled + other.sampled,
            found=self.found + other.found,
            unknown=self.unknown + other.unknown,
            first_reasons=self.first_reasons + other.first_reasons,
            group_column=self.group_column,
            periods=_added(self.periods, other.periods),
        )

    @classmethod
    def sum(cls, parts: Iterable[Self]) -> Self:
        """The totals of one batch or more, together."""
        return reduce(add, parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredBatch:
    """Some rows with their scores, decisions, outcomes and weights, before they are summed."""

    baseline: Baseline
    scorer: Scorer
    table: EncodedTable
    scores: Ints
    refused: Flags
    outcomes: Floats
    weights: Floats

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            scores=self.scores[rows],
            refused=self.refused[rows],
            outcomes=self.outcomes[rows],
            weights=self.weights[rows],
        )

    def totals(self, groups: pl.Series | None = None) -> BatchTotals:
        table, used, weights = self.scorer.as_read(self.table), self.scorer.names, self.weights
        values = dict(zip(table.columns.names, table.values, strict=True))
        present = [one for one in self.baseline.variables if one.name in values]
        points = {}
        if isinstance(self.scorer, CardScorer):
            sums = np.einsum("vr,r->v", self.scorer.model.points(table), weights)
            points = dict(zip(used, sums.tolist(), strict=True))
        fingerprint = self.baseline.fingerprint
        sampled, found = fingerprint.matches(table, used) if fingerprint else (0, 0)
        return BatchTotals(
            scores=ScoreCounts.of(self.scores, self.refused, self.outcomes, weights, groups),
            bins={one.name: one.profile.count(values[one.name], weights) for one in present},
            gaps={
                one.name: float(weights[one.gaps(values[one.name])].sum())
                for one in present
                if one.name in used
            },
            points=points,
            sampled=sampled,
            found=found,
            group_column=None if groups is None else groups.name,
        )


def _added(first: Mapping[_Key, Any], second: Mapping[_Key, Any]) -> dict[_Key, Any]:
    both = {key: value + second[key] for key, value in first.items() if key in second}
    return {**first, **second, **both}

"""Population stability: how far new borrowers have moved from those of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Column
from finmine.binning import Bins, CategoryBins, NumericBins, Outcomes, Tally, quantile_edges

# The usual rules of thumb. A small sample passes them by chance, so a test must also agree.
MOVED, SHIFTED = 0.1, 0.25
_CHANCE = 0.001
_DECILES = np.arange(1, 10) / 10
_MOST_CATEGORIES = 20


def psi(then: Floats, now: Floats) -> float:
    """The population stability index of two samples, from their counts in the same bins.

    A bin that only one sample fills would make it infinite, so the other gets half a row there.

    >>> round(psi(np.array([500.0, 500]), np.array([30.0, 70])), 4)
    0.1695
    """
    first, second = then / then.sum(), now / now.sum()
    first, second = (
        np.where(own > 0, own, np.minimum(0.5 / rows, other))
        for own, other, rows in ((first, second, then.sum()), (second, first, now.sum()))
    )
    filled = first > 0
    return float((second - first)[filled] @ np.log(second[filled] / first[filled]))


@dataclass(frozen=True, eq=False)
class Shift:
    """The shares of a variable's bins then and now, and the chance of a gap so wide."""

    bins: Bins
    then: Floats
    now: Floats
    psi: float
    p_value: float

    @property
    def name(self) -> str:
        return self.bins.column.name

    @property
    def verdict(self) -> Literal["stable", "moved", "shifted"]:
        if self.psi < MOVED or self.p_value > _CHANCE:
            return "stable"
        return "moved" if self.psi < SHIFTED else "shifted"

    @property
    def most_grown(self) -> int:
        """The bin that gained most."""
        return int((self.now - self.then).argmax())


@dataclass(frozen=True, eq=False)
class Profile:
    """How a variable was spread in training: the weight in each of its deciles or categories."""

    bins: Bins
    counts: Floats

    @classmethod
    def of(
        cls, column: Column, values: Floats, weight: Floats | None, special: Sequence[float] = ()
    ) -> Self:
        """Profile encoded values. Special codes, missing cells and new categories count apart."""
        bins: Bins
        if column.is_categorical:
            rows = np.bincount(values[values >= 0].astype(np.int64))
            commonest = np.argsort(-rows, kind="stable")[:_MOST_CATEGORIES]
            bins = CategoryBins(column, tuple((code,) for code in commonest.tolist()))
        else:
            tally = Tally.of(values, Outcomes(np.zeros(len(values), bool), weight), special)
            after, deciles = np.unique(quantile_edges(tally, _DECILES), return_counts=True)
            edges = np.union1d(after, after[deciles > 1] - 1)  # a very common value stands alone
            inner = edges[(edges > 0) & (edges < len(tally.values))]
            bins = NumericBins(column, tuple(map(tally.cut_at, inner)), tuple(special))
        return cls(bins, np.bincount(bins.codes(values), weight, len(bins)).astype(np.float64))

    def count(self, values: Floats, weight: Floats | None = None) -> Floats:
        """The weight of new values in each bin. The counts of several batches add up."""
        return np.bincount(self.bins.codes(values), weight, len(self.bins)).astype(np.float64)

    def shift(self, counts: Floats, rows_then: float, rows_now: float) -> Shift:
        """Compare new counts with training, by PSI and a likelihood-ratio test on so many rows."""
        from scipy.special import chdtrc, rel_entr

        then, now = self.counts / self.counts.sum(), counts / counts.sum()
        table = np.array([then * rows_then, now * rows_now])
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        freedom = max(np.count_nonzero(table.any(axis=0)) - 1, 1)
        p_value = chdtrc(freedom, max(2 * rel_entr(table, expected).sum(), 0))
        return Shift(self.bins, then, now, psi(*table), float(p_value))

    def to_state(self) -> State:
        return {**self.bins.to_state(), "counts": self.counts.tolist()}

    @classmethod
    def from_state(cls, state: State, column: Column) -> Self:
        bins = Bins.from_state(state, column)
        return cls(bins, stored_array(state, "counts", np.float64, len(bins)))

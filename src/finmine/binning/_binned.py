"""A variable's bins with the goods and bads in each: the table that a credit analyst reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Column
from finmine.binning._bins import Bins
from finmine.binning._evidence import information, weight_of_evidence


@dataclass(frozen=True, eq=False)
class Binned:
    """`counts` is bins × (goods, bads), in rows that each weigh `unit` as the user gave it.

    >>> from finmine.binning import NumericBins
    >>> counts = np.array([[10.0, 30], [90, 70], [0, 0]])
    >>> Binned(NumericBins(Column("age"), (25.0,)), counts).table()["bin", "woe"].rows()
    [('< 25', -1.098...), ('>= 25', 0.251...), ('(missing)', 0.0)]
    """

    bins: Bins
    counts: Floats
    unit: float = 1.0

    @property
    def name(self) -> str:
        return self.bins.column.name

    @cached_property
    def woe(self) -> Floats:
        """Each bin's weight of evidence, which is positive where borrowers are safer."""
        return weight_of_evidence(self.counts, self.counts.sum(axis=0))

    @property
    def iv(self) -> float:
        """The information value of the variable."""
        return float(self._information.sum())

    @property
    def _information(self) -> Floats:
        return information(self.counts, self.counts.sum(axis=0), self.woe)

    def table(self) -> pl.DataFrame:
        """A row for each bin. The bad rate of an empty bin is null."""
        rows, goods, bads = pl.col("count"), *(self.counts.T * self.unit)
        is_whole = not (goods % 1).any() and not (bads % 1).any()
        counts = pl.DataFrame({"count": goods + bads, "goods": goods, "bads": bads})
        return counts.cast(pl.Int64 if is_whole else pl.Float64).select(
            variable=pl.lit(self.name),
            bin=pl.Series(self.bins.labels),
            count=rows,
            share=rows / rows.sum(),
            goods="goods",
            bads="bads",
            bad_rate=(pl.col("bads") / rows).fill_nan(None),
            woe=self.woe,
            iv=self._information + 0.0,
        )

    def to_state(self) -> State:
        return {**self.bins.to_state(), "counts": self.counts.tolist(), "unit": self.unit}

    @classmethod
    def from_state(cls, state: State, column: Column) -> Self:
        bins = Bins.from_state(state, column)
        counts = stored_array(state, "counts", np.float64, len(bins), 2)
        return cls(bins, counts, float(state["unit"]))

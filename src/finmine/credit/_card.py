"""A table of points. Scoring needs nothing else, and so loads no scikit-learn."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Columns, Encoded
from finmine.binning import Binned
from finmine.credit._scale import Scale

BASE = "(base)"


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One variable's bins, and the whole points of each."""

    binned: Binned
    points: Ints

    @property
    def best(self) -> int:
        """The points that reasons are measured from: those of the best ordinary or common bin.

        If a few gaps happen to score well, a spotless record is still no reason for refusal.
        """
        rows = self.binned.counts.sum(axis=1)
        is_ordinary = (np.arange(len(rows)) < self.binned.bins.ordinary) & (rows > 0)
        return int(self.points[is_ordinary | (rows >= min(rows.sum() / 4, rows.max()))].max())

    @property
    def spread(self) -> float:
        """The standard deviation of the points in the training table: how much they matter."""
        rows = self.binned.counts.sum(axis=1)
        gaps = self.points - np.average(self.points, weights=rows)
        return float(np.sqrt(np.average(gaps**2, weights=rows)))


@dataclass(frozen=True, eq=False)
class Card:
    """A score is `base` plus the points of one bin of each characteristic. Higher is safer.

    The methods take any encoded table that has the card's `columns`.
    """

    base: int
    characteristics: tuple[Characteristic, ...]
    scale: Scale

    @cached_property
    def columns(self) -> Columns:
        """The columns that the card uses, in its own order."""
        return Columns(tuple(one.binned.bins.column for one in self.characteristics))

    def scores(self, table: Encoded) -> Ints:
        """Each row's score."""
        return self.total(self._values(table), len(table))

    def total(self, columns: Iterable[Floats], rows: int) -> Ints:
        """The scores, from the encoded values of each of the card's `columns` in turn."""
        total, points = np.full(rows, self.base, np.float64), np.empty(rows)
        for one, values in zip(self.characteristics, columns, strict=True):
            total += one.binned.bins.look_up(values, one.points, points)
        return total.astype(np.int64)

    def points(self, table: Encoded) -> Floats:
        """The points of every cell, as characteristics × rows."""
        points = np.empty((len(self.characteristics), len(table)))
        for one, values, out in zip(self.characteristics, self._values(table), points, strict=True):
            one.binned.bins.look_up(values, one.points, out)
        return points

    def losses(self, table: Encoded) -> Floats:
        """How far each cell falls short of its characteristic's best, as `points` is laid out."""
        best = np.array([one.best for one in self.characteristics])
        return best[:, None] - self.points(table)

    def table(self) -> pl.DataFrame:
        """The base, then a row for each bin with its points and its training rows."""
        base = pl.DataFrame({"variable": BASE, "bin": "every borrower", "points": [self.base]})
        shown = ("variable", "bin", "points", "count", "share", "bad_rate", "woe")
        bins = (
            one.binned.table().with_columns(points=one.points).select(shown)
            for one in self.characteristics
        )
        return pl.concat([base, *bins], how="diagonal_relaxed")

    def _values(self, table: Encoded) -> list[Floats]:
        by_name = dict(zip(table.columns.names, table.values, strict=True))
        return [by_name[name] for name in self.columns.names]

    def to_state(self) -> State:
        return {
            "base": self.base,
            "scale": self.scale.to_state(),
            "columns": self.columns.to_state(),
            "characteristics": [
                {**one.binned.to_state(), "points": one.points.tolist()}
                for one in self.characteristics
            ],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        characteristics = []
        columns = Columns.from_state(state["columns"])
        for stored, column in zip(state["characteristics"], columns, strict=True):
            binned = Binned.from_state(stored, column)
            points = stored_array(stored, "points", np.int64, len(binned.bins))
            characteristics.append(Characteristic(binned, points))
        return cls(int(state["base"]), tuple(characteristics), Scale.from_state(state["scale"]))

"""Goods and bads counted once for each distinct value, which is all that a choice of cuts needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.kernel import kernel


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Which rows are bad, and how many rows' worth of evidence each one is (None for 1 each).

    `unit` is the weight, as the user gave it, of one row's worth.
    """

    is_bad: Flags
    weight: Floats | None = None
    unit: float = 1.0

    @classmethod
    def weighted(cls, is_bad: Flags, weight: Floats | None) -> "Outcomes":
        """Whole weights from 1 up repeat a row. Others re-balance a sample, and add no evidence.

        Those are scaled until the log odds are as uncertain as Kish's effective counts make them.

        >>> Outcomes.weighted(np.array([True, False]), np.array([50.0, 50.0])).weight
        array([1., 1.])
        """
        if weight is None or (weight == 1).all():
            return cls(is_bad)
        if weight[weight > 0].min() == 1 and (weight % 1 == 0).all():
            return cls(is_bad, weight)
        classes = (weight[is_bad], weight[~is_bad])
        variance = sum((part**2).sum() / part.sum() ** 2 for part in classes)
        unit = float(variance / sum(1 / part.sum() for part in classes))
        return cls(is_bad, weight / unit, unit)

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """The goods' rows, and the bads'."""
        return np.flatnonzero(~self.is_bad), np.flatnonzero(self.is_bad)

    @cached_property
    def totals(self) -> Floats:
        """All goods, and all bads."""
        weight = self.weight
        return np.array(
            [len(rows) if weight is None else weight[rows].sum() for rows in self.rows], float
        )

    def counts(self, codes: Ints, size: int) -> Floats:
        """The goods (column 0) and bads (column 1) that have each code."""
        counts = np.bincount(2 * codes + self.is_bad, self.weight, 2 * size)
        return counts.reshape(size, 2).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Tally:
    """A numeric column's ordinary `values`, distinct and ascending.

    `below[i]` holds the goods and bads under `values[i]`, and its last row those of them all.
    An edge i is a cut between `values[i - 1]` and `values[i]`. `apart` holds the goods and bads of
    each special code, then of the missing cells.
    """

    values: Floats
    below: Floats
    apart: Floats

    @classmethod
    def of(cls, column: Floats, outcomes: Outcomes, special: Sequence[float] = ()) -> "Tally":
        """Count a column, in which whatever is not finite is missing.

        >>> outcomes = Outcomes(np.array([True, False, True, False]))
        >>> tally = Tally.of(np.array([5, 5, 99, np.nan]), outcomes, [99])
        >>> tally.values.tolist(), tally.below.tolist(), tally.apart.tolist()
        ([5.0], [[0.0, 0.0], [1.0, 1.0]], [[0.0, 1.0], [1.0, 0.0]])
        """
        classes = []
        for rows in outcomes.rows:
            values = column.take(rows)
            if outcomes.weight is None:
                values.sort()
                classes += [values, np.empty(0)]
            else:
                order = values.argsort()
                classes += [values[order], outcomes.weight[rows[order]]]
        values, below = np.empty(len(column)), np.empty((len(column) + 1, 2))
        apart = np.zeros((len(special) + 1, 2))
        size = _merge(*classes, np.array(special, np.float64), values, below, apart)  # type: ignore[call-arg]
        return cls(values[:size], below[: size + 1], apart)

    def between(self, edges: Ints) -> Floats:
        """The goods and bads between each edge and the next."""
        return np.diff(self.below[edges], axis=0)

    def cut_at(self, edge: int) -> float:
        """The roundest number that cuts at an edge: above the value before, and at most its own."""
        return roundest(float(self.values[edge - 1]), float(self.values[edge]))


def roundest(low: float, high: float) -> float:
    """The number of fewest digits in (low, high], and of those the nearest to the middle.

    Between whole neighbours it is the upper one.

    >>> roundest(0, 1), roundest(0.1234, 0.1391), roundest(1875, 2140), roundest(-3, 4)
    (1.0, 0.13, 2000.0, 0.0)
    """
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    nears = (high,) if high - low == 1 and high % 1 == 0 else (middle, high)
    for digits in range(15):
        for near in nears:
            if low < (cut := float(f"{near:.{digits}e}")) <= high:
                return cut
    return float(high)


@kernel
def _merge(
    goods: Floats,
    good_weight: Floats,
    bads: Floats,
    bad_weight: Floats,
    special: Floats,
    values: Floats,
    below: Floats,
    apart: Floats,
) -> int:
    """Merge the two classes' sorted values (NaN last) into a tally. No weights means 1 each."""
    good = bad = size = 0
    good_sum = bad_sum = 0.0
    while good < len(goods) or bad < len(bads):
        value = goods[good] if good < len(goods) else np.nan
        if bad < len(bads) and not value <= bads[bad] and bads[bad] == bads[bad]:
            value = bads[bad]
        good_run = bad_run = 0.0
        while good < len(goods) and (goods[good] == value or value != value):
            good_run += good_weight[good] if len(good_weight) else 1.0
            good += 1
        while bad < len(bads) and (bads[bad] == value or value != value):
            bad_run += bad_weight[bad] if len(bad_weight) else 1.0
            bad += 1
        place = 0
        while place < len(special) and special[place] != value:
            place += 1
        if place < len(special) or not abs(value) < np.inf:
            apart[place, 0] += good_run
            apart[place, 1] += bad_run
        elif good_run + bad_run > 0:
            values[size], below[size, 0], below[size, 1] = value, good_sum, bad_sum
            good_sum, bad_sum, size = good_sum + good_run, bad_sum + bad_run, size + 1
    below[size, 0], below[size, 1] = good_sum, bad_sum
    return size

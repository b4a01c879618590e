"""The scale on which prices are drawn together: the one nearest to how a view compares them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Floats
from finmine.prices import log_prices, z_normalize
from finmine.report.charts import Axis


@dataclass(frozen=True, eq=False)
class Scale:
    """With the `average` growth of a market, prices relative to it. Without, z-normalised."""

    average: Floats | None = None

    @classmethod
    def of(cls, by: str, members: Floats, *, is_dated: bool) -> Self:
        """The scale for a view, from members × steps that have every step."""
        if by == "shape" or not is_dated:
            return cls()
        return cls(log_prices(members / members[:, :1]).mean(axis=0))

    def __call__(self, lines: Floats) -> Floats:
        """Lines × steps on this scale. All start on the same step."""
        if self.average is None:
            return z_normalize(lines)
        return 100 * np.exp(log_prices(lines / lines[:, :1]) - self.average)

    @property
    def axis(self) -> Axis:
        return Axis() if self.average is None else Axis(format=",.3~r", log=True)

    @property
    def name(self) -> str:
        if self.average is None:
            return "in standard deviations from their own means"
        return "relative to the average stock, from 100"

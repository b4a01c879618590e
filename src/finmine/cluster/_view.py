"""A view is one answer to "what makes two stocks alike?", with the steps that follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine.cluster._residuals import MarketResiduals
from finmine.cluster._rows import Rows, as_rows
from finmine.cluster._shapes import Shapes
from finmine.distance import Window, pairwise

_FEWEST_DAYS = 3


@dataclass(frozen=True)
class View:
    """The features (`by`), distance, method, treatment of outliers and rule for k of a grouping."""

    by: str
    metric: str
    method: str
    outliers: str
    k_rule: str
    window: Window = 0.1


VIEWS: Mapping[str, View] = {
    "returns": View("returns", "correlation", "spectral", "none", "eigenvalues"),
    "shape": View("shape", "dtw", "ward", "none", "merge_gap"),
}


class Features(Protocol):
    """Turns data into what the metric compares. Each is a dataclass of plain arrays."""

    def transform(self, data: Rows, /) -> Rows: ...


FEATURES: Mapping[str, Callable[[Rows], Features]] = {
    "returns": MarketResiduals.fit,
    "shape": Shapes.fit,
}


@dataclass(frozen=True, eq=False)
class FittedView:
    """A view with what it learned from some stocks, ready to measure others against them."""

    view: View
    learned: Features

    @classmethod
    def fit(cls, view: View, data: Any) -> Self:
        """Learn from finite data, in the form that `group` takes."""
        return cls(view, FEATURES[view.by](as_rows(data)))

    def transform(self, data: Any) -> Rows:
        """The features of any stocks, with NaN on the days that they lack."""
        return self.learned.transform(as_rows(data))

    def distances(self, features: Rows, others: Rows | None = None) -> Floats:
        """The distances between finite features, or from them to `others`."""
        return pairwise(features, others, metric=self.view.metric, window=self.view.window)

    def distances_from(self, newcomers: Any, members: Rows) -> Floats:
        """From each newcomer's data to the features of `members`, on the days that it has."""
        features = self.transform(newcomers)
        present = [np.isfinite(row).reshape(len(row), -1).all(axis=1) for row in features]
        by_days: dict[bytes, list[int]] = {}
        for row, days in enumerate(present):
            if days.sum() < min(_FEWEST_DAYS, len(days)):
                raise InputError(f"Newcomer {row} has under {_FEWEST_DAYS} days. Leave it out.")
            by_days.setdefault(days.tobytes(), []).append(row)
        distances = np.empty((len(features), len(members)))
        for rows in by_days.values():
            days, others = present[rows[0]], members
            if not days.all() and members.shape[1:2] == days.shape:
                others = Shapes().transform(members[:, days])
            distances[rows] = self.distances(np.array([features[r][days] for r in rows]), others)
        return distances

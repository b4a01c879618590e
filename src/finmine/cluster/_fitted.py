"""What a view learned from some stocks, so that it can measure others against them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine.cluster._bars import BarComponents
from finmine.cluster._residuals import MarketResiduals
from finmine.cluster._rows import Rows, as_rows
from finmine.cluster._shapes import Shapes
from finmine.cluster._view import View
from finmine.distance import pairwise

Features: TypeAlias = MarketResiduals | Shapes | BarComponents
_FEATURES: Mapping[str, type[Features]] = {
    "returns": MarketResiduals,
    "shape": Shapes,
    "bars": BarComponents,
}
_FEWEST_DAYS = 3


@dataclass(frozen=True, eq=False)
class FittedView:
    """Turns data into features, and features into distances, as it did for its own stocks.

    `settings` are the keywords of `pairwise`. Eros's weights and Mahalanobis's covariance are
    not among them: those come from the members that newcomers are measured against.
    """

    by: str
    learned: Features
    settings: Mapping[str, Any]

    @classmethod
    def fit_transform(cls, view: View, data: Any) -> tuple[Self, Rows]:
        """Learn from finite data, in the form that `group` takes, and give its features too."""
        rows = as_rows(data)
        learned = _FEATURES[view.by].fit(rows)
        features = learned.transform(rows)
        settings = {"metric": view.resolved(len(rows)).metric, "window": view.window}
        return cls(view.by, learned, {**settings, **view.options}), features

    def transform(self, data: Any) -> Rows:
        """The features of any stocks, with NaN on the days that they lack."""
        return self.learned.transform(as_rows(data))

    def distances(self, features: Rows, others: Rows | None = None) -> Floats:
        """The distances between finite features, or from them to `others`."""
        return pairwise(features, others, **self.settings)

    def distances_from(self, newcomers: Any, members: Rows) -> Floats:
        """From each newcomer's data to the features of `members`, on the days that it has."""
        features = self.transform(newcomers)
        present = [np.isfinite(row).reshape(len(row), -1).all(axis=1) for row in features]
        # Eros compares no day with another, so the members keep all of theirs.
        by_day = self.settings["metric"] != "eros"
        batches: dict[bytes, list[int]] = {}
        for row, days in enumerate(present):
            if days.sum() < min(_FEWEST_DAYS, len(days)):
                raise InputError(f"Newcomer {row} has under {_FEWEST_DAYS} days. Leave it out.")
            batches.setdefault(days.tobytes() if by_day else b"", []).append(row)
        distances = np.empty((len(features), len(members)))
        for rows in batches.values():
            days, others = present[rows[0]], members
            own = as_rows([features[row][present[row]] for row in rows])
            if by_day and not days.all() and members.shape[1:2] == days.shape:
                own, others = Shapes().transform(own), Shapes().transform(members[:, days])
            distances[rows] = self.distances(own, others)
        return distances

    def to_state(self) -> State:
        """What a model file keeps."""
        learned = self.learned.to_state()
        return {"by": self.by, "learned": learned, "settings": dict(self.settings)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The view that `to_state` described."""
        learned = _FEATURES[state["by"]].from_state(state["learned"])
        return cls(state["by"], learned, dict(state["settings"]))

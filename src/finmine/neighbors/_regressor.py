"""Numbers by the mean of the nearest members, with an error bar and a calibrated interval."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_choice
from finmine._core.stored import State, stored_array
from finmine.neighbors._best import Neighbors
from finmine.neighbors._members import Likeness, Members
from finmine.neighbors._search import require_k
from finmine.neighbors._votes import WEIGHTS, weigh

_LARGEST = 1e70  # squares of squared misses stay finite below this


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each query's prediction, and how its neighbours scatter around that (NaN for k = 1)."""

    predictions: Floats
    error_bars: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """How far left-out members missed, sorted, each in units of its error bar plus `floor`.

    A few neighbours may agree by luck, and the floor keeps their interval from vanishing.
    """

    misses: Floats
    floor: float

    @classmethod
    def of(cls, estimates: Estimates, truth: Floats, k: int) -> Self:
        bars = np.nan_to_num(estimates.error_bars)
        floor = float(bars.mean()) / math.sqrt(k) or 1.0
        return cls(np.sort(np.abs(truth - estimates.predictions) / (bars + floor)), floor)

    def interval(self, estimates: Estimates, level: float) -> tuple[Floats, Floats]:
        """Bounds that hold a share `level` of new outcomes. Too few misses give no bounds."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level cannot be {level!r}. Give a share such as 0.9.")
        rank = math.ceil((len(self.misses) + 1) * level - 1e-9)
        miss = self.misses[max(rank - 1, 0)] if rank <= len(self.misses) else np.inf
        reach = miss * (np.nan_to_num(estimates.error_bars) + self.floor)
        return estimates.predictions - reach, estimates.predictions + reach


@dataclass(frozen=True, eq=False)
class Regressor:
    """Member i has the outcome `targets[i]`. Calibration takes a search, and waits until needed."""

    members: Members
    targets: Floats
    weights: str
    k: int
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_k(self.k, len(self.members))

    @classmethod
    def fit(cls, X: Any, y: Floats, likeness: Likeness, weights: str, k: int) -> Self:
        if np.abs(y).max(initial=0) > _LARGEST:
            raise InputError(
                f"An outcome is over {_LARGEST:g}, too large to score. Scale them down."
            )
        members = Members.learn(X, y, likeness)
        return cls(members, y[members.rows], weights, k)

    def estimate(self, found: Neighbors) -> Estimates:
        predictions = self.predictions_by_k(found)[:, -1]
        squares = np.square(self.targets[found.indices] - predictions[:, None]).sum(axis=1)
        return Estimates(predictions, np.sqrt(squares / (found.indices.shape[1] - 1 or np.nan)))

    def predictions_by_k(self, found: Neighbors) -> Floats:
        """The weighted mean of the first 1, 2, 3 … neighbours: queries × k."""
        weights = weigh(found.distances, self.weights)
        return (weights * self.targets[found.indices]).cumsum(axis=1) / weights.cumsum(axis=1)

    @staticmethod
    def losses(predictions: Floats, truth: Floats) -> Floats:
        return np.square(predictions - truth)

    def calibrate(
        self, left_out: Neighbors | None = None, n_jobs: int | None = None
    ) -> Calibration:
        """The calibration, from the neighbours of left-out members if those are in hand."""
        if self.calibration is not None:
            return self.calibration
        if not (k := min(self.k, len(self.members) - 1)):
            return Calibration(np.empty(0), 1.0)
        found = self.members.left_out(k, n_jobs) if left_out is None else left_out.first(k)
        return Calibration.of(self.estimate(found), self.targets[: len(found.indices)], k)

    def calibrated(self, left_out: Neighbors | None = None, n_jobs: int | None = None) -> Self:
        return replace(self, calibration=self.calibrate(left_out, n_jobs))

    def to_state(self) -> State:
        calibration = self.calibrate()
        return {
            "members": self.members.to_state(),
            "targets": self.targets,
            "weights": self.weights,
            "k": int(self.k),
            "misses": calibration.misses,
            "floor": calibration.floor,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        members = Members.from_state(state["members"])
        targets = stored_array(state, "targets", np.float64, len(members))
        misses = stored_array(state, "misses", np.float64, None)
        calibration = Calibration(misses, float(state["floor"]))
        return cls(members, targets, state["weights"], state["k"], calibration)

"""The fitted models, which need no scikit-learn: a vote for classes, and a mean for numbers."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.stored import State, stored_array
from finmine.neighbors._best import Neighbors
from finmine.neighbors._search import require_k
from finmine.neighbors._training_set import NeighborParams, TrainingSet
from finmine.neighbors._votes import WEIGHTS, Votes, vote, weigh, winners_by_k

_LARGEST = 1e70  # squares of squared misses stay finite below this


@dataclass(frozen=True, eq=False)
class NeighborClassifier:
    """Member i is of the class `classes[targets[i]]`."""

    task: ClassVar[str] = "classify"
    members: TrainingSet
    targets: Ints
    classes: NDArray[Any]
    weights: str
    k: int

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_k(self.k, len(self.members))

    @classmethod
    def fit(cls, X: Any, y: NDArray[Any], params: NeighborParams, weights: str, k: int) -> Self:
        classes, targets = np.unique(y, return_inverse=True)
        members = TrainingSet.learn(X, targets, params)
        return cls(members, targets[members.rows], classes, weights, k)

    def predict(self, neighbors: Neighbors) -> NDArray[Any]:
        """The class that wins each query's vote."""
        return self.classes[self.predictions_by_k(neighbors)[:, -1]]

    def vote(self, neighbors: Neighbors) -> Votes:
        """Each query's class, as its place in `classes`, and the shares of the vote."""
        return vote(
            self.targets[neighbors.indices], neighbors.distances, len(self.classes), self.weights
        )

    def draw(self, neighbors: Neighbors, rng: np.random.Generator) -> Ints:
        """A class for each query, drawn in proportion to the vote."""
        totals = weigh(neighbors.distances, self.weights).cumsum(axis=1)
        luck = np.empty(len(totals))
        # Dealt out by what the queries found, so that their order changes nothing.
        luck[np.lexsort((*neighbors.indices.T, *neighbors.distances.T))] = rng.random(len(totals))
        drawn = (totals > luck[:, None] * totals[:, -1:]).argmax(axis=1)
        return self.targets[neighbors.indices[np.arange(len(drawn)), drawn]]

    def predictions_by_k(self, neighbors: Neighbors) -> Ints:
        """The class from the first 1, 2, 3 … neighbours: queries × k."""
        weights = weigh(neighbors.distances, self.weights)
        return winners_by_k(self.targets[neighbors.indices], weights, len(self.classes))

    @staticmethod
    def losses(predictions: NDArray[Any], truth: NDArray[Any]) -> Floats:
        return (predictions != truth).astype(np.float64)

    @staticmethod
    def error(mean_loss: Floats) -> Floats:
        """The share of wrong classes."""
        return mean_loss

    def to_state(self) -> State:
        return {
            "members": self.members.to_state(),
            "targets": self.targets,
            "classes": self.classes.tolist(),
            "weights": self.weights,
            "k": int(self.k),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        members, classes = (
            TrainingSet.from_state(state["members"]),
            np.array(list(state["classes"])),
        )
        targets = stored_array(state, "targets", np.int64, len(members), within=range(len(classes)))
        return cls(members, targets, classes, state["weights"], state["k"])


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each query's prediction, and how its neighbours scatter around that (NaN for k = 1)."""

    predictions: Floats
    error_bars: Floats


@dataclass(frozen=True, eq=False)
class IntervalCalibration:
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
            raise InputError(f"`level` cannot be {level!r}. Give a share such as 0.9.")
        rank = math.ceil((len(self.misses) + 1) * level - 1e-9)
        miss = self.misses[max(rank - 1, 0)] if rank <= len(self.misses) else np.inf
        reach = miss * (np.nan_to_num(estimates.error_bars) + self.floor)
        return estimates.predictions - reach, estimates.predictions + reach


@dataclass(frozen=True, eq=False)
class NeighborRegressor:
    """Member i has the outcome `targets[i]`. Calibration takes a search, and waits until needed."""

    task: ClassVar[str] = "regress"
    members: TrainingSet
    targets: Floats
    weights: str
    k: int
    calibration: IntervalCalibration | None = None

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_k(self.k, len(self.members))

    @classmethod
    def fit(cls, X: Any, y: Floats, params: NeighborParams, weights: str, k: int) -> Self:
        if np.abs(y).max(initial=0) > _LARGEST:
            raise InputError(
                f"An outcome is over {_LARGEST:g}, too large to score. Scale them down."
            )
        members = TrainingSet.learn(X, y, params)
        return cls(members, y[members.rows], weights, k)

    def predict(self, neighbors: Neighbors) -> Floats:
        """The weighted mean of each query's neighbours."""
        return self.predictions_by_k(neighbors)[:, -1]

    def estimate(self, neighbors: Neighbors) -> Estimates:
        """The predictions, with their error bars."""
        predictions = self.predict(neighbors)
        squares = np.square(self.targets[neighbors.indices] - predictions[:, None]).sum(axis=1)
        return Estimates(predictions, np.sqrt(squares / (neighbors.indices.shape[1] - 1 or np.nan)))

    def predictions_by_k(self, neighbors: Neighbors) -> Floats:
        """The weighted mean of the first 1, 2, 3 … neighbours: queries × k."""
        weights = weigh(neighbors.distances, self.weights)
        return (weights * self.targets[neighbors.indices]).cumsum(axis=1) / weights.cumsum(axis=1)

    @staticmethod
    def losses(predictions: Floats, truth: Floats) -> Floats:
        return np.square(predictions - truth)

    @staticmethod
    def error(mean_loss: Floats) -> Floats:
        """The root mean square miss."""
        return np.sqrt(mean_loss)

    def calibrate(
        self, left_out: Neighbors | None = None, n_jobs: int | None = None
    ) -> IntervalCalibration:
        """The calibration, from the neighbours of left-out members if those are in hand."""
        if self.calibration is not None:
            return self.calibration
        if not (k := min(self.k, len(self.members) - 1)):
            return IntervalCalibration(np.empty(0), 1.0)
        neighbors = self.members.left_out(k, n_jobs) if left_out is None else left_out.first(k)
        return IntervalCalibration.of(
            self.estimate(neighbors), self.targets[: len(neighbors.indices)], k
        )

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
        members = TrainingSet.from_state(state["members"])
        targets = stored_array(state, "targets", np.float64, len(members))
        misses = stored_array(state, "misses", np.float64, None)
        calibration = IntervalCalibration(misses, float(state["floor"]))
        return cls(members, targets, state["weights"], state["k"], calibration)


NeighborModel: TypeAlias = NeighborClassifier | NeighborRegressor

TASKS: dict[str, type[NeighborModel]] = {
    "classify": NeighborClassifier,
    "regress": NeighborRegressor,
}

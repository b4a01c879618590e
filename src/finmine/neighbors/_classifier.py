"""Classes by the vote of the nearest members."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import require_choice
from finmine._core.stored import State, stored_array
from finmine.neighbors._best import Neighbors
from finmine.neighbors._members import Likeness, Members
from finmine.neighbors._search import require_k
from finmine.neighbors._votes import WEIGHTS, Votes, vote, weigh, winners_by_k


@dataclass(frozen=True, eq=False)
class Classifier:
    """Member i is of the class `classes[targets[i]]`."""

    members: Members
    targets: Ints
    classes: NDArray[Any]
    weights: str
    k: int

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_k(self.k, len(self.members))

    @classmethod
    def fit(cls, X: Any, y: NDArray[Any], likeness: Likeness, weights: str, k: int) -> Self:
        classes, targets = np.unique(y, return_inverse=True)
        members = Members.learn(X, targets, likeness)
        return cls(members, targets[members.rows], classes, weights, k)

    def vote(self, found: Neighbors) -> Votes:
        return vote(self.targets[found.indices], found.distances, len(self.classes), self.weights)

    def draw(self, found: Neighbors, rng: np.random.Generator) -> Ints:
        """A class for each query, drawn in proportion to the vote."""
        totals = weigh(found.distances, self.weights).cumsum(axis=1)
        luck = np.empty(len(totals))
        # Dealt out by what the queries found, so that their order changes nothing.
        luck[np.lexsort((*found.indices.T, *found.distances.T))] = rng.random(len(totals))
        drawn = (totals > luck[:, None] * totals[:, -1:]).argmax(axis=1)
        return self.targets[found.indices[np.arange(len(drawn)), drawn]]

    def predictions_by_k(self, found: Neighbors) -> Ints:
        """The class from the first 1, 2, 3 … neighbours: queries × k."""
        weights = weigh(found.distances, self.weights)
        return winners_by_k(self.targets[found.indices], weights, len(self.classes))

    @staticmethod
    def losses(predictions: NDArray[Any], truth: NDArray[Any]) -> Floats:
        return (predictions != truth).astype(np.float64)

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
        members, classes = Members.from_state(state["members"]), np.array(list(state["classes"]))
        targets = stored_array(state, "targets", np.int64, len(members), within=range(len(classes)))
        return cls(members, targets, classes, state["weights"], state["k"])

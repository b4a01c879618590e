"""The model that the study saves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.stored import State, stored_array
from finmine.neighbors import Classifier, Regressor
from finmine.studies._model import Model

_TASKS: dict[str, type[Classifier] | type[Regressor]] = {
    "classify": Classifier,
    "regress": Regressor,
}


@dataclass(frozen=True, eq=False)
class KNNModel(Model):
    """The training rows, and how they vote.

    `ids` are columns to copy beside the predictions. Only one training row in a hundred was
    farther than `far` from its nearest neighbour, and a share `copies` had an exact match.
    """

    kind: ClassVar[str] = "knn"
    fitted: Classifier | Regressor
    target: str | None
    row_numbers: Ints
    ids: Sequence[str]
    far: float
    copies: float

    @property
    def task(self) -> str:
        return "classify" if isinstance(self.fitted, Classifier) else "regress"

    @property
    def noun(self) -> tuple[str, str]:
        """What one example is called, and several."""
        return ("series", "series") if self.fitted.members.space is None else ("row", "rows")

    def to_state(self) -> State:
        return {
            "task": self.task,
            "model": self.fitted.to_state(),
            "target": self.target,
            "row_numbers": self.row_numbers,
            "ids": list(self.ids),
            "far": self.far,
            "copies": self.copies,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        fitted = _TASKS[state["task"]].from_state(state["model"])
        row_numbers = stored_array(state, "row_numbers", np.int64, len(fitted.members))
        target = None if state["target"] is None else str(state["target"])
        ids = list(map(str, state["ids"]))
        return cls(fitted, target, row_numbers, ids, float(state["far"]), float(state["copies"]))

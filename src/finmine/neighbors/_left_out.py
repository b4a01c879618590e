"""Leave-one-out for every k, from one search."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine.neighbors._best import Neighbors
from finmine.neighbors._classifier import Classifier
from finmine.neighbors._regressor import Regressor

MOST_K = 50


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The first members, each predicted from the others. Column j is for k = j + 1.

    A loss is 1 for a wrong class, or the square of a miss.
    """

    found: Neighbors
    predictions: NDArray[Any]
    losses: Floats

    @property
    def best_k(self) -> int:
        """The k of least loss, and the smallest of equals."""
        return int(self.losses.sum(axis=0).argmin()) + 1


def leave_one_out(
    model: Classifier | Regressor, most_k: int = MOST_K, n_jobs: int | None = None
) -> LeftOut:
    """Try each k up to `most_k`, or as far as the members allow."""
    found = model.members.left_out(min(most_k, len(model.members) - 1), n_jobs)
    predictions: NDArray[Any] = model.predictions_by_k(found)
    truth: NDArray[Any] = model.targets[: len(predictions), None]
    return LeftOut(found, predictions, model.losses(predictions, truth))

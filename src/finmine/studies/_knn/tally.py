"""How predictions fared against known outcomes, in sums that add up from batch to batch."""

import math
from dataclasses import dataclass, field

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.neighbors import Classifier, Regressor

LEVEL = 0.9
"""The share of outcomes that an interval should hold."""
_SAMPLE = 2000


@dataclass(eq=False)
class Tally:
    """Losses of the model, and of the `baseline`: always the commonest class, or the mean.

    For classes, `counts` is actual × predicted, with a last row for classes that training lacked.
    For numbers, `sample` holds the outcome and the prediction of the first rows.
    """

    model: Classifier | Regressor
    rows: int = 0
    loss: float = 0.0
    baseline_loss: float = 0.0
    covered: int = 0
    _squared_gains: float = 0.0
    baseline: float = field(init=False)
    counts: Ints = field(init=False)
    sample: Floats = field(default_factory=lambda: np.empty((0, 2)))

    def __post_init__(self) -> None:
        targets = self.model.targets
        if isinstance(self.model, Regressor):
            self.baseline, size = float(targets.mean()), 0
        else:
            sizes = np.bincount(self.model.targets)
            self.baseline, size = targets[sizes[self.model.targets].argmax()], len(sizes)
        self.counts = np.zeros((size + 1, size), dtype=np.int64)

    def add(
        self, truth: Floats, predictions: Floats, bounds: tuple[Floats, Floats] | None = None
    ) -> None:
        """Count the rows whose `truth` is not NaN. A class is its code."""
        known = ~np.isnan(truth)
        if bounds is not None:
            self.covered += int(((bounds[0] <= truth) & (truth <= bounds[1])).sum())
        truth, predictions = truth[known], predictions[known]
        losses = self.model.losses(predictions, truth)
        baseline_losses = self.model.losses(np.full(len(truth), self.baseline), truth)
        self.rows += len(truth)
        self.loss += math.fsum(losses)
        self.baseline_loss += math.fsum(baseline_losses)
        self._squared_gains += math.fsum(np.square(baseline_losses - losses))
        if isinstance(self.model, Classifier):
            np.add.at(self.counts, (truth.astype(np.int64), predictions.astype(np.int64)), 1)
        else:
            pairs = np.column_stack([truth, predictions])[: _SAMPLE - len(self.sample)]
            self.sample = np.concatenate([self.sample, pairs])

    @property
    def error(self) -> float:
        """The share of wrong classes, or the root mean square miss."""
        return float(as_error(self.model, self.loss / self.rows))

    @property
    def baseline_error(self) -> float:
        return float(as_error(self.model, self.baseline_loss / self.rows))

    @property
    def beats_baseline(self) -> bool:
        """Whether the gain is over two standard errors. For classes, this is McNemar's test."""
        return self.baseline_loss - self.loss > 2 * math.sqrt(self._squared_gains)


def as_error(model: Classifier | Regressor, mean_loss: Floats | float) -> Floats:
    """A mean loss in the units of the outcome."""
    return np.asarray(mean_loss if isinstance(model, Classifier) else np.sqrt(mean_loss))

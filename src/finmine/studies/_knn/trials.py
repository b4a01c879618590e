"""Choose k, and for series the distance, and score that choice on rows that had no say in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import InputError
from finmine.neighbors import (
    MOST_K,
    Z_NORMALIZE,
    Calibration,
    Classifier,
    LeftOut,
    Likeness,
    Regressor,
    leave_one_out,
)
from finmine.studies._knn.tally import LEVEL, Tally
from finmine.studies._knn.training import Training

_FOLDS = 10
_BAND = 0.1
_UNBANDED_STEPS = 150_000  # in all the series: beyond this, trying DTW with no band takes long


@dataclass(frozen=True, eq=False)
class Trial:
    """One distance, with every k tried by leave-one-out."""

    model: Classifier | Regressor
    left_out: LeftOut


@dataclass(frozen=True, eq=False)
class Choice:
    """The trials, the `best` of them, its model at the chosen k, and an honest `tally`."""

    trials: Sequence[Trial]
    best: Trial
    model: Classifier | Regressor
    tally: Tally
    chose_k: bool


def candidates(training: Training, metric: str | None, asked: Likeness) -> list[Likeness]:
    """The distances to try. Of two that do equally well, the earlier wins."""
    if metric is not None or isinstance(training.X, pl.DataFrame):
        return [replace(asked, metric=metric or "euclidean")]
    if asked.window is not None:
        return [replace(asked, metric="dtw")]
    lengths = [len(values) for values in training.X]
    tried = [replace(asked, metric="dtw", window=_BAND)]
    tried += [replace(asked, metric="dtw")] if sum(lengths) <= _UNBANDED_STEPS else []
    tried += [replace(asked, metric="euclidean")] if len(set(lengths)) == 1 else []
    if asked.scale == "auto" and not all(map(_is_normalized, training.X)):
        tried.append(replace(tried[0], scale=Z_NORMALIZE))
    return tried


def _is_normalized(series: Floats) -> bool:
    return bool(abs(series.mean()) < 0.01 and abs(series.std() - 1) < 0.1)


def choose(training: Training, tried: Sequence[Likeness], weights: str, k: int | None) -> Choice:
    """Search once under each distance. A given k is kept, and a few around it are shown."""
    kind = Regressor if training.y.dtype.kind == "f" else Classifier
    models = [
        kind.fit(training.X, training.y, likeness, weights, 1 if k is None else k)
        for likeness in tried
    ]
    if k == len(training.y):
        raise InputError(f"k cannot be {k}, since no row could be left out. Give a smaller one.")
    most_k = MOST_K if k is None else max(k, min(MOST_K, 2 * k + 8))
    trials = [Trial(model, leave_one_out(model, most_k)) for model in models]
    rows = min(len(trial.left_out.losses) for trial in trials)
    best, best_k = _best(trials, np.ones(rows, dtype=bool), k)
    model = replace(best.model, k=best_k)
    if isinstance(model, Regressor):
        model = model.calibrated(best.left_out.found)
    return Choice(trials, best, model, _held_out(trials, model, rows, k), chose_k=k is None)


def _best(trials: Sequence[Trial], rows: Flags, k: int | None) -> tuple[Trial, int]:
    """The trial and the k of least loss on the flagged members."""
    losses = np.array([trial.left_out.losses[: len(rows)][rows].sum(axis=0) for trial in trials])
    if k is not None:
        return trials[int(losses[:, k - 1].argmin())], k
    trial, column = divmod(int(losses.argmin()), losses.shape[1])
    return trials[trial], column + 1


def _held_out(
    trials: Sequence[Trial], model: Classifier | Regressor, rows: int, k: int | None
) -> Tally:
    """The least of many errors flatters. So each fold is scored by the choice of the others."""
    tally, truth = Tally(model), model.targets[:rows].astype(np.float64)
    for fold in range(min(_FOLDS, rows)):
        held = np.arange(rows) % _FOLDS == fold  # the members are in no order of their own
        trial, fold_k = _best(trials, ~held, k)
        predictions = trial.left_out.predictions[:rows, fold_k - 1]
        tally.add(truth[held], predictions[held], _bounds(trial, fold_k, truth, held))
    return tally


def _bounds(trial: Trial, k: int, truth: Floats, held: Flags) -> tuple[Floats, Floats] | None:
    if not isinstance(model := trial.model, Regressor):
        return None
    found = trial.left_out.found.first(k)
    others, own = (model.estimate(found.of(np.flatnonzero(rows))) for rows in (~held, held))
    return Calibration.of(others, truth[~held], k).interval(own, LEVEL)

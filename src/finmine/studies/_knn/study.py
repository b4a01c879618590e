"""Predict a class or a number from the nearest known examples, and say how well that works."""

from dataclasses import dataclass

import numpy as np

from finmine._settings.knn import KNNSettings
from finmine.neighbors import NeighborSelection, select_neighbors
from finmine.studies._classes import MissedClasses
from finmine.studies._knn import page
from finmine.studies._knn.model import FAR_SHARE, MANY_COPIES, KNNModel, KNNPredictions, predict_all
from finmine.studies._knn.training import KNNTraining, load_training
from finmine.studies._result import Result
from finmine.studies._study import study_of


@dataclass(frozen=True, eq=False, kw_only=True)
class KNNResult:
    """All that the study found. There are `predictions` if it was given data to test.

    `missed` is by leave-one-out, and `copies_flatter` says whether rows entered twice make that
    score too good.
    """

    training: KNNTraining
    selection: NeighborSelection
    model: KNNModel
    predictions: KNNPredictions | None
    missed: MissedClasses | None
    copies_flatter: bool


@study_of(KNNSettings)
def knn(settings: KNNSettings) -> Result:
    """Learn from a table or labelled series, score that by leave-one-out, and predict `test`.

    `finmine.neighbors.select_neighbors` chooses k and the distance.

    Returns
    -------
    Result
        With the model, the table "error_by_k" and, if `test` is given, "predictions".

    Examples
    --------
    >>> from finmine.datasets import make_patterns
    >>> from finmine.io import SeriesSet
    >>> X, y = make_patterns(60, 40)
    >>> knn(SeriesSet(X, y), test=X[:3], k=1).tables["predictions"]["neighbor_1"].to_list()
    [1, 2, 3]
    """
    training = load_training(settings)
    selection = select_neighbors(
        training.X,
        training.y,
        form="series" if training.is_series else "table",
        metric=settings.metric,
        k=settings.k,
        window=settings.window,
        weights=settings.weights,
        p=settings.p,
        scale=settings.scale,
        categorical=training.categorical,
    )
    nearest = selection.best.neighbors.distances[:, 0]
    model = KNNModel(
        fitted=selection.model,
        target=training.target,
        row_numbers=training.row_numbers,
        ids=training.ids,
        far=float(np.quantile(nearest, 1 - FAR_SHARE, method="higher")),
        copies=float(np.mean(nearest == 0)),
    )
    test = settings.test
    result = KNNResult(
        training=training,
        selection=selection,
        model=model,
        predictions=None if test is None else predict_all(model, test, **settings.reading),
        missed=model.missed(selection.score),
        copies_flatter=_copies_flatter(selection),
    )
    return page.learned(result)


def _copies_flatter(selection: NeighborSelection) -> bool:
    """Whether many rows have an exact copy, which nearly always shares their outcome.

    Rows of a few coarse columns are alike by chance, but then their outcomes often differ.
    """
    trial, score = selection.best, selection.score
    is_copy = trial.neighbors.distances[: score.rows, 0] == 0
    loss, share = trial.losses[: score.rows, 0][is_copy].sum(), is_copy.mean()
    return bool(share > MANY_COPIES and loss <= score.baseline_loss * share / 20)

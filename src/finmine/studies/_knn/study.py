"""Predict a class or a number from the nearest known examples, and say how well that works."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from finmine._core.errors import InputError
from finmine.distance import Window
from finmine.io import Reading, SeriesSet, Source
from finmine.neighbors import SERIES_METRICS, Z_NORMALIZE, Likeness
from finmine.studies._knn import page
from finmine.studies._knn.answers import answer
from finmine.studies._knn.model import KNNModel
from finmine.studies._knn.training import Roles, load_training
from finmine.studies._knn.trials import candidates, choose
from finmine.studies._result import Result
from finmine.studies._study import study

_FAR_QUANTILE = 0.99


@study
def knn(
    data: Source | SeriesSet,
    *,
    target: str | None = None,
    test: Source | SeriesSet | None = None,
    metric: str | None = None,
    k: int | str = "auto",
    window: Window = None,
    weights: str = "uniform",
    p: float = 2,
    scale: str = "auto",
    task: str | None = None,
    form: str | None = None,
    exclude: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Learn from a table or labelled series, score that by leave-one-out, and predict `test`.

    With no `metric`, a table gets "euclidean", and series the best of that and DTW. `task` is
    "classify" or "regress", and `form` is "table" or "series"; left out, the data tells.

    >>> from finmine.datasets import make_patterns
    >>> X, y = make_patterns(60, 40)
    >>> knn(SeriesSet(X, y), test=X[:3], k=1).tables["predictions"]["neighbor_1"].to_list()
    [1, 2, 3]
    """
    if isinstance(k, str) and k != "auto":
        raise InputError(f'k cannot be {k!r}. Give a whole number, or "auto".')
    roles = Roles(exclude, include, categorical)
    for_series = metric in SERIES_METRICS or scale == Z_NORMALIZE
    if form is None and (for_series or (metric is None and window is not None)):
        form = "series"
    elif form is None and (roles or scale not in ("auto", "none")):
        form = "table"
    elif form == "table" and for_series:
        raise InputError("That metric or scale is for series. Leave it out, or --form table.")
    training = load_training(data, target, form, task, roles, **reading)
    asked = Likeness(window=window, p=p, scale=scale, categorical=training.categorical)
    given_k = None if isinstance(k, str) else k
    choice = choose(training, candidates(training, metric, asked), weights, given_k)
    nearest = choice.best.left_out.found.distances[:, 0]
    far, copies = np.quantile(nearest, _FAR_QUANTILE, method="higher"), np.mean(nearest == 0)
    model = KNNModel(
        choice.model, training.target, training.row_numbers, training.ids, float(far), float(copies)
    )
    answers = None if test is None else answer(model, test, **reading)
    return page.learned(training, choice, model, answers)

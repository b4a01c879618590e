"""Fitting each model on each fold, as blocks of one parallel map."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import Examples
from finmine.credit._models import MODELS


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit's probabilities of bad on its fold, the model if it saw every row, or why it failed."""

    probability: Floats | None = None
    model: TableClassifier | None = None
    seconds: float = 0.0
    failure: str | None = None


def run_trial(
    block: tuple[str, int | None],
    models: Mapping[str, TableClassifier],
    examples: Examples,
    fold: Ints,
) -> Trial:
    """Fit the named model without one fold and score that fold, or with None fit it on all rows."""
    name, left_out = block
    rows = np.flatnonzero(fold != left_out) if left_out is not None else np.arange(len(fold))
    most = MODELS[name].most_rows if name in MODELS else None
    if most is not None and len(rows) > most:
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]
    table = examples.table if len(rows) == len(fold) else examples.table.take(rows)
    training = Examples(table, examples.y[rows], examples.weights[rows], examples.classes)
    started = time.thread_time()
    try:
        model = clone(models[name]).fit_examples(training)
        seconds = time.thread_time() - started
        if left_out is None:
            return Trial(model=model)
        probability = model.predict_proba(examples.table.take(fold == left_out))[:, 1]
    except Exception as error:  # whatever sinks one model must not sink the rest
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return Trial(failure=f"{kind}{error}".splitlines()[0])
    if not np.isfinite(probability).all():
        return Trial(failure="Some of its probabilities are not numbers.")
    return Trial(probability.astype(np.float64), seconds=seconds)

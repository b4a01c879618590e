"""A prediction for each new row or series, with what stands behind it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._tabular.numbers import parse_numbers
from finmine.io import Reading, SeriesSet, Source, Spool
from finmine.neighbors import Classifier, Neighbors, Regressor
from finmine.studies._knn.batches import Batch, batches
from finmine.studies._knn.model import KNNModel
from finmine.studies._knn.tally import LEVEL, Tally
from finmine.studies._knn.target import class_codes

_NEIGHBORS_LISTED = 5
_CLASSES_LISTED = 20
_NOTES_KEPT = 20


@dataclass(eq=False)
class Answers:
    """The table of predictions, and the counts that the report needs of it."""

    tally: Tally
    table: Spool = field(default_factory=Spool)
    rows: int = 0
    far: int = 0
    copies: int = 0
    empty: int = 0
    unknown: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def answer(model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]) -> Answers:
    """Predict every row, and score those that come with their outcome."""
    answers = Answers(Tally(model.fitted))
    for batch in batches(model, data, **reading):
        if not batch.usable.any():
            raise InputError("None of the series has a value. Check the file.")
        predictions = _predict(model, batch, answers.tally)
        if not batch.usable.all():  # a row for each input row, blank where there was no answer
            places = pl.Series(batch.usable.cumsum() - 1).set(pl.Series(~batch.usable), None)
            predictions = predictions.select(pl.all().gather(places))
        numbers = pl.Series("row", answers.rows + 1 + np.arange(len(predictions)))
        ids = [cells for cells in batch.ids if cells.name not in {"row", *predictions.columns}]
        answers.table.append(pl.DataFrame([numbers, *ids, *predictions]))
        answers.rows += len(predictions)
        answers.far += int(predictions["unlike_training"].sum())
        answers.copies += int((predictions["distance"] == 0).sum())
        answers.empty += int(np.count_nonzero(~batch.usable))
        answers.unknown.update(batch.unknown)
        answers.notes += batch.notes[: _NOTES_KEPT - len(answers.notes)]
    return answers


def _predict(model: KNNModel, batch: Batch, tally: Tally) -> pl.DataFrame:
    fitted = model.fitted
    found = fitted.members.nearest(batch.X, fitted.k)
    outcomes = None if batch.outcomes is None else batch.outcomes.filter(batch.usable)
    if isinstance(fitted, Classifier):
        columns = _classes(fitted, found, outcomes, tally)
    else:
        outcomes = None if outcomes is None else parse_numbers(outcomes, batch.decimal)
        truth = None if outcomes is None else outcomes.to_numpy()
        columns = _numbers(fitted, found, truth, tally)
    rows = model.row_numbers[fitted.members.rows[found.indices[:, :_NEIGHBORS_LISTED]]]
    return pl.DataFrame(
        {
            **columns,
            **({} if outcomes is None else {"actual": outcomes}),
            "distance": found.distances[:, 0],
            "unlike_training": found.distances[:, 0] > model.far,
            **{f"neighbor_{rank}": column for rank, column in enumerate(rows.T, start=1)},
        },
        nan_to_null=True,
    )


def _classes(
    fitted: Classifier, found: Neighbors, outcomes: pl.Series | None, tally: Tally
) -> dict[str, Floats]:
    votes = fitted.vote(found)
    if outcomes is not None:
        tally.add(class_codes(outcomes, fitted.classes), votes.winners.astype(np.float64))
    shares = votes.shares.round(12)
    columns = {"prediction": fitted.classes[votes.winners], "vote_share": shares.max(axis=1)}
    if len(fitted.classes) > _CLASSES_LISTED:
        return columns
    return columns | {f"share_{name}": shares[:, code] for code, name in enumerate(fitted.classes)}


def _numbers(
    fitted: Regressor, found: Neighbors, truth: Floats | None, tally: Tally
) -> dict[str, Floats]:
    estimates = fitted.estimate(found)
    low, high = fitted.calibrate().interval(estimates, LEVEL)
    if truth is not None:
        tally.add(truth, estimates.predictions, (low, high))
    return {
        "prediction": estimates.predictions,
        "error_bar": estimates.error_bars,
        f"lo_{LEVEL * 100:.0f}": low,
        f"hi_{LEVEL * 100:.0f}": high,
    }

"""The model that the study saves, and its predictions with what stands behind each."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import UNSEEN
from finmine._tabular.frames import as_column, category_key
from finmine._tabular.names import match_columns
from finmine._tabular.numbers import parse_numbers
from finmine.io import Reading, SeriesSet, Source, Spool, table_batches
from finmine.neighbors import (
    LEVEL,
    TASKS,
    ErrorTally,
    NeighborClassifier,
    NeighborModel,
    NeighborRegressor,
    Neighbors,
    TableSpace,
)
from finmine.studies._inputs.series import FilledSeries, series_for_model
from finmine.studies._model import Model

FAR_SHARE = 0.01
MANY_COPIES = 0.05
_NEIGHBORS_LISTED = 5
_CLASSES_LISTED = 20
_NOTES_KEPT = 20


@dataclass(frozen=True, eq=False)
class KNNModel(Model):
    """The training rows, and how they vote.

    `ids` are columns to copy beside the predictions. Only one training row in a hundred was
    farther than `far` from its nearest neighbour, and a share `copies` had an exact match.
    """

    kind: ClassVar[str] = "knn"
    fitted: NeighborModel
    target: str | None
    row_numbers: Ints
    ids: Sequence[str]
    far: float
    copies: float

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes, or None for a model of numbers."""
        return self.fitted.classes if isinstance(self.fitted, NeighborClassifier) else None

    @property
    def noun(self) -> tuple[str, str]:
        """What one example is called, and several."""
        return ("series", "series") if self.fitted.members.space is None else ("row", "rows")

    def to_state(self) -> State:
        return {
            "task": self.fitted.task,
            "model": self.fitted.to_state(),
            "target": self.target,
            "row_numbers": self.row_numbers,
            "ids": list(self.ids),
            "far": self.far,
            "copies": self.copies,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        fitted = TASKS[state["task"]].from_state(state["model"])
        row_numbers = stored_array(state, "row_numbers", np.int64, len(fitted.members))
        target = None if state["target"] is None else str(state["target"])
        ids = list(map(str, state["ids"]))
        return cls(fitted, target, row_numbers, ids, float(state["far"]), float(state["copies"]))


@dataclass(eq=False)
class KNNPredictions:
    """The table of predictions, and the counts that the report needs of it."""

    model: KNNModel
    tally: ErrorTally
    table: Spool = field(default_factory=Spool)
    rows: int = 0
    far: int = 0
    copies: int = 0
    empty: int = 0
    unknown: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def copies_flatter(self) -> bool:
        """Whether so many rows are copies of training rows that the score on them flatters."""
        are_many = self.copies >= MANY_COPIES * self.rows
        return are_many and _exceeds(self.copies, self.rows * self.model.copies)

    @property
    def many_are_far(self) -> bool:
        """Whether more rows lie far from the training data than chance explains."""
        usual = max(FAR_SHARE, 1 / (len(self.model.fitted.members) + 1))
        return _exceeds(self.far, (self.rows - self.empty) * usual)


@dataclass(frozen=True, eq=False)
class _Batch:
    """The `usable` rows as `X`, with the outcomes and ids of all rows where the data has them.

    `unknown` counts the cells of each column that are unreadable, or of a new category.
    """

    X: Any
    usable: Flags
    outcomes: pl.Series | None
    notes: Sequence[str]
    ids: Sequence[pl.Series] = ()
    unknown: Mapping[str, int] = field(default_factory=dict)
    decimal: str | None = None


def predict_all(
    model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]
) -> KNNPredictions:
    """Predict every row, and score those that come with their outcome."""
    result = KNNPredictions(model, ErrorTally(model.fitted))
    for batch in _batches(model, data, **reading):
        if not batch.usable.any():
            raise InputError("None of the series has a value. Check the file.")
        predictions = _predict(model, batch, result.tally)
        if not batch.usable.all():  # a row for each input row, blank where there was no answer
            places = pl.Series(batch.usable.cumsum() - 1).set(pl.Series(~batch.usable), None)
            predictions = predictions.select(pl.all().gather(places))
        numbers = pl.Series("row", result.rows + 1 + np.arange(len(predictions)))
        ids = [cells for cells in batch.ids if cells.name not in {"row", *predictions.columns}]
        result.table.append(pl.DataFrame([numbers, *ids, *predictions]))
        result.rows += len(predictions)
        result.far += int(predictions["unlike_training"].sum())
        result.copies += int((predictions["distance"] == 0).sum())
        result.empty += int(np.count_nonzero(~batch.usable))
        result.unknown.update(batch.unknown)
        result.notes += batch.notes[: _NOTES_KEPT - len(result.notes)]
    return result


def _batches(
    model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]
) -> Iterator[_Batch]:
    """The rows of the data, in order."""
    if (space := model.fitted.members.space) is None:
        members = model.fitted.members.search.members
        steps = None if members.is_ragged else int(members.lengths[0])
        series = series_for_model(data, model.target, steps, **reading)
        filled, labels = FilledSeries.of(series), None if series.y is None else as_column(series.y)
        yield _Batch(filled.X, filled.usable, labels, filled.notes)
    elif isinstance(data, SeriesSet):
        raise InputError("The model was made from a table. Give it a table, not series.")
    else:
        yield from _table_batches(model, space, data, **reading)


def _table_batches(
    model: KNNModel, space: TableSpace, data: Source, **reading: Unpack[Reading]
) -> Iterator[_Batch]:
    columns = space.columns
    wanted = [*columns.names, *model.ids, model.target or ""]
    dates = {column.name for column in columns if column.kind == "date"}
    # Cells are read as the training table's were, whatever this file's own would suggest.
    for table in table_batches(
        data, text=[name for name in wanted if name not in dates], **reading
    ):
        written = match_columns(wanted, table.frame.columns)
        cells = {name: table.frame[own].alias(name) for name, own in written.items()}
        rows = table.frame.to_numpy() if isinstance(data, np.ndarray) else cells
        encoded = columns.encode(rows, table.decimal)
        yield _Batch(
            encoded,
            np.ones(len(encoded), dtype=bool),
            cells.get(model.target or ""),
            table.notes,
            [cells[name] for name in model.ids if name in cells],
            encoded.unknown_counts(),
            table.decimal,
        )


def _predict(model: KNNModel, batch: _Batch, tally: ErrorTally) -> pl.DataFrame:
    fitted = model.fitted
    neighbors = fitted.members.nearest(batch.X, fitted.k)
    outcomes = None if batch.outcomes is None else batch.outcomes.filter(batch.usable)
    if isinstance(fitted, NeighborClassifier):
        columns = _classes(fitted, neighbors, outcomes, tally)
    else:
        outcomes = None if outcomes is None else parse_numbers(outcomes, batch.decimal)
        truth = None if outcomes is None else outcomes.to_numpy()
        columns = _numbers(fitted, neighbors, truth, tally)
    if outcomes is not None:
        columns["actual"] = outcomes
    rows = model.row_numbers[fitted.members.rows[neighbors.indices[:, :_NEIGHBORS_LISTED]]]
    return pl.DataFrame(
        {
            **columns,
            "distance": neighbors.distances[:, 0],
            "unlike_training": neighbors.distances[:, 0] > model.far,
            **{f"neighbor_{rank}": column for rank, column in enumerate(rows.T, start=1)},
        },
        nan_to_null=True,
    )


def _classes(
    fitted: NeighborClassifier, neighbors: Neighbors, outcomes: pl.Series | None, tally: ErrorTally
) -> dict[str, Any]:
    votes = fitted.vote(neighbors)
    if outcomes is not None:
        tally.add(_class_codes(outcomes, fitted.classes), votes.winners.astype(np.float64))
    shares = votes.shares.round(12)
    columns = {"prediction": fitted.classes[votes.winners], "vote_share": shares.max(axis=1)}
    if len(fitted.classes) > _CLASSES_LISTED:
        return columns
    return columns | {f"share_{name}": shares[:, code] for code, name in enumerate(fitted.classes)}


def _numbers(
    fitted: NeighborRegressor, neighbors: Neighbors, truth: Floats | None, tally: ErrorTally
) -> dict[str, Any]:
    estimates = fitted.estimate(neighbors)
    low, high = fitted.calibrate().interval(estimates, LEVEL)
    if truth is not None:
        tally.add(truth, estimates.predictions, (low, high))
    return {
        "prediction": estimates.predictions,
        "error_bar": estimates.error_bars,
        f"lo_{LEVEL * 100:.0f}": low,
        f"hi_{LEVEL * 100:.0f}": high,
    }


def _class_codes(cells: pl.Series, classes: NDArray[Any]) -> Floats:
    """Each cell's place in `classes`, in any spelling: NaN if missing, and UNSEEN if another.

    >>> _class_codes(pl.Series(["1.0", "7", "NA"]), np.array([0, 1])).tolist()
    [1.0, -1.0, nan]
    """
    keys = pl.select(category_key(pl.lit(pl.Series(classes)))).to_series()
    key = category_key(pl.lit(cells))
    code = key.replace_strict(keys, np.arange(len(keys), dtype=float), default=UNSEEN)
    return pl.select(pl.when(key.is_not_null()).then(code)).to_series().to_numpy()


def _exceeds(count: int, expected: float) -> bool:
    """Whether a count is over twice what is expected, by more than chance."""
    return count > 2 * expected + 3 * expected**0.5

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
from finmine._series import PackedSeries, pack
from finmine._tabular.columns import UNSEEN
from finmine._tabular.frames import as_column, category_key
from finmine._tabular.names import match_columns
from finmine._tabular.numbers import parse_numbers
from finmine._tabular.privacy import are_plain_codes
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
from finmine.studies._classes import MissedClasses
from finmine.studies._inputs.series import FilledSeries, series_for_model
from finmine.studies._model import Model

FAR_SHARE = 0.01
MANY_COPIES = 0.05
_NEIGHBORS_LISTED = 5
_CLASSES_LISTED = 20
_NOTES_KEPT = 20
_ROWS_KEPT = 5_000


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
    def is_of_series(self) -> bool:
        return self.fitted.members.space is None

    @property
    def member_rows(self) -> Ints:
        """Each member's row in the training file."""
        return self.row_numbers[self.fitted.members.rows]

    @property
    def outcomes(self) -> NDArray[Any]:
        """Each member's class or number."""
        fitted = self.fitted
        if isinstance(fitted, NeighborClassifier):
            return fitted.classes[fitted.targets]
        return fitted.targets

    def missed(self, tally: ErrorTally) -> MissedClasses | None:
        """The classes that a tally shows to be seldom found. A model of numbers has none."""
        return None if self.classes is None else MissedClasses.of(tally.counts, self.classes)

    @property
    def noun(self) -> tuple[str, str]:
        """What one example is called, and several."""
        return ("series", "series") if self.is_of_series else ("row", "rows")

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


@dataclass(frozen=True, eq=False)
class PredictedSeries:
    """The new series that have values, as they were compared, with their rows of the table."""

    X: PackedSeries
    neighbors: Neighbors
    answers: pl.DataFrame
    is_miss: Flags


@dataclass(eq=False)
class KNNPredictions:
    """The table of predictions, and what the report needs of it.

    `first` and `misses` hold the first rows of the table and the first that got a wrong class,
    without any ids that could name a person.
    """

    model: KNNModel
    tally: ErrorTally
    table: Spool = field(default_factory=Spool)
    first: pl.DataFrame = field(default_factory=pl.DataFrame)
    misses: pl.DataFrame = field(default_factory=pl.DataFrame)
    series: PredictedSeries | None = None
    rows: int = 0
    far: int = 0
    copies: int = 0
    empty: int = 0
    unknown: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def missed(self) -> MissedClasses | None:
        return self.model.missed(self.tally)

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
    """The `usable` rows as `X`, with the `rows` in the file, and any outcomes and ids, of them all.

    `unknown` counts the cells of each column that are unreadable, or of a new category.
    """

    X: Any
    usable: Flags
    rows: Ints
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
    personal = set[str]()
    for batch in _batches(model, data, **reading):
        if not batch.usable.any():
            raise InputError("None of the series has a value. Check the file.")
        members = model.fitted.members
        neighbors = members.nearest(batch.X, model.fitted.k)
        answers = _predict(model, batch, neighbors, result.tally)
        is_miss, predictions = _is_miss(model, answers), answers
        if not batch.usable.all():  # a row for each input row, blank where there was no answer
            places = pl.Series(batch.usable.cumsum() - 1).set(pl.Series(~batch.usable), None)
            predictions = answers.select(pl.all().gather(places))
        ids = [cells for cells in batch.ids if cells.name not in {"row", *predictions.columns}]
        table = pl.DataFrame([pl.Series("row", batch.rows), *ids, *predictions])
        result.table.append(table)
        if not model.is_of_series:
            personal |= {cells.name for cells in ids if not are_plain_codes(cells)}
        shown = table.select(pl.exclude("^share_.*$"))
        result.first = _first_rows(result.first, shown, personal)
        result.misses = _first_rows(
            result.misses, shown.filter(batch.usable).filter(is_miss), personal
        )
        if model.is_of_series:
            X, listed = pack(members.as_compared(batch.X)), neighbors.first(_NEIGHBORS_LISTED)
            result.series = PredictedSeries(X, listed, shown.filter(batch.usable), is_miss)
        result.rows += len(predictions)
        result.far += int(predictions["unlike_training"].sum())
        result.copies += int((predictions["distance"] == 0).sum())
        result.empty += int(np.count_nonzero(~batch.usable))
        result.unknown.update(batch.unknown)
        result.notes += batch.notes[: _NOTES_KEPT - len(result.notes)]
    return result


def _is_miss(model: KNNModel, answers: pl.DataFrame) -> Flags:
    """Which rows have a class, and got another."""
    if model.classes is None or "actual" not in answers.columns:
        return np.zeros(len(answers), dtype=bool)
    actual, said = (_class_codes(answers[name], model.classes) for name in ("actual", "prediction"))
    return ~np.isnan(actual) & (actual != said)


def _first_rows(kept: pl.DataFrame, more: pl.DataFrame, hidden: set[str]) -> pl.DataFrame:
    joined = pl.concat([kept, more.head(_ROWS_KEPT - len(kept))], how="diagonal_relaxed")
    return joined.drop(hidden, strict=False)


def _batches(
    model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]
) -> Iterator[_Batch]:
    """The rows of the data, in order."""
    if (space := model.fitted.members.space) is None:
        members = model.fitted.members.search.members
        steps = None if members.is_ragged else int(members.lengths[0])
        series = series_for_model(data, model.target, steps, **reading)
        filled, labels = FilledSeries.of(series), None if series.y is None else as_column(series.y)
        ids = [] if series.ids is None else [pl.Series("id", series.ids)]
        yield _Batch(filled.X, filled.usable, series.row_numbers, labels, filled.notes, ids)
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
            table.rows,
            cells.get(model.target or ""),
            table.notes,
            [cells[name] for name in model.ids if name in cells],
            encoded.unknown_counts(),
            table.decimal,
        )


def _predict(
    model: KNNModel, batch: _Batch, neighbors: Neighbors, tally: ErrorTally
) -> pl.DataFrame:
    fitted = model.fitted
    outcomes = None if batch.outcomes is None else batch.outcomes.filter(batch.usable)
    if isinstance(fitted, NeighborClassifier):
        columns = _classes(fitted, neighbors, outcomes, tally)
    else:
        outcomes = None if outcomes is None else parse_numbers(outcomes, batch.decimal)
        truth = None if outcomes is None else outcomes.to_numpy()
        columns = _numbers(fitted, neighbors, truth, tally)
    if outcomes is not None:
        columns["actual"] = outcomes
    rows = model.member_rows[neighbors.indices[:, :_NEIGHBORS_LISTED]]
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

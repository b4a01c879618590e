"""New data in the form that a model takes: a table batch by batch, or series at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Flags
from finmine._core.errors import InputError
from finmine.distance import as_floats
from finmine.io import (
    NO_LABEL,
    Reading,
    SeriesSet,
    Source,
    column_place,
    load_series,
    table_batches,
)
from finmine.neighbors import TableSpace
from finmine.studies._knn.model import KNNModel
from finmine.studies._series import Filled


@dataclass(frozen=True, eq=False)
class Batch:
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


def batches(
    model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]
) -> Iterator[Batch]:
    """The rows of the data, in order."""
    if (space := model.fitted.members.space) is None:
        series = _series(model, data, **reading)
        filled, labels = Filled.of(series), None if series.y is None else pl.Series(series.y)
        yield Batch(filled.X, filled.usable, labels, filled.notes)
    elif isinstance(data, SeriesSet):
        raise InputError("The model was made from a table. Give it a table, not series.")
    else:
        yield from _table_batches(model, space, data, **reading)


def _table_batches(
    model: KNNModel, space: TableSpace, data: Source, **reading: Unpack[Reading]
) -> Iterator[Batch]:
    columns = space.columns
    wanted = [*columns.names, *model.ids, model.target or ""]
    dates = {column.name for column in columns if column.kind == "date"}
    # Cells are read as the training table's were, whatever this file's own would suggest.
    for table in table_batches(
        data, text=[name for name in wanted if name not in dates], **reading
    ):
        names = table.frame.columns
        places = {name: column_place(name, names, numbered=False) for name in wanted}
        found = {
            name: table.frame[:, at].alias(name) for name, at in places.items() if at is not None
        }
        rows = table.frame.to_numpy() if isinstance(data, np.ndarray) else found
        encoded = columns.encode(rows, table.decimal)
        yield Batch(
            encoded,
            np.ones(len(encoded), dtype=bool),
            found.get(model.target or ""),
            table.notes,
            [found[name] for name in model.ids if name in found],
            encoded.unknown_counts(),
            table.decimal,
        )


def _series(model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]) -> SeriesSet:
    if isinstance(data, SeriesSet):
        return data
    if isinstance(data, np.ndarray) and data.ndim > 1:
        return SeriesSet(as_floats(data, "The series"), None)
    if isinstance(data, list) and data and np.ndim(data[0]):
        return SeriesSet([as_floats(item, "The series") for item in data], None)
    if "label" in (reading.get("columns") or {}):
        return load_series(data, **reading)
    if model.target is not None:
        with suppress(InputError):  # new series need not have the column of labels
            return load_series(data, target=model.target, **reading)
    series = load_series(data, **reading)
    # Where a file has no header, a first step of whole numbers passes for a label.
    trained = set(model.fitted.members.search.members.lengths.tolist())
    is_short = {len(values) + 1 for values in series.X} == trained
    if is_short and series.y is not None and series.y.dtype.kind == "i":
        return load_series(data, target=NO_LABEL, **reading)
    return series

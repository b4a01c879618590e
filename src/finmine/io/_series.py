"""Undated series, with or without labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.io._containers import Opened, as_grid, open_all
from finmine.io._files import Text
from finmine.io._grid import Grid, read_as
from finmine.io._labels import as_labels
from finmine.io._marks import read_numbers
from finmine.io._messages import named_together
from finmine.io._reading import Reading, Source, checked
from finmine.io._series_layout import series_layout
from finmine.io._strays import Skipped
from finmine.io._ts import read_ts

Values: TypeAlias = Floats | list[Floats]
Classes: TypeAlias = NDArray[Any] | None


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Series in the file's order, with NaN for a missing value inside one.

    `X` is series × time, series × time × variables, or a list of series that differ in length.
    `y` has whole numbers, other numbers or text, and is None if there are no labels.
    """

    X: Values
    y: Classes
    notes: tuple[str, ...] = ()


def read_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> tuple[Values, Classes]:
    """Read `(X, y)` from a UCR .tsv, a .ts, or any table with a series in each row.

    `target` names the column of labels, or numbers it from 1. "none" says that there is none.

    >>> X, y = read_series(pl.DataFrame({"label": ["a", "b"], "t1": [1, 3], "t2": [2, 4]}))
    >>> X.tolist(), y.tolist()
    ([[1.0, 2.0], [3.0, 4.0]], ['a', 'b'])
    """
    found = load_series(source, target=target, **reading)
    return found.X, found.y


def load_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> SeriesSet:
    """Read series as `read_series` does, with notes on how."""
    reading = checked(reading)
    return series_of(open_all(source, reading), target, reading)


def series_of(
    sources: Iterable[tuple[str, Opened]], target: str | None, reading: Reading
) -> SeriesSet:
    """The series of several files, one file after another."""
    target = target or (reading.get("columns") or {}).get("label")
    series: list[Floats] = []
    labels: list[str | None] = []
    notes, names = [], []
    for name, opened in sources:
        if isinstance(opened, Text):
            own, written = read_ts(opened)
            notes.append(f"{name}: read as {opened.encoding} text in .ts format.")
        else:
            own, written = _rows(as_grid(opened), target, reading, notes)
        series += [_trimmed(values) for values in own]
        labels += written or [None] * len(own)
        names.append(name)
    place = named_together(names)
    if len({values.shape[1:] for values in series}) > 1:
        raise InputError(f"{place}: the series differ in their number of variables.")
    if not any(map(len, series)):
        raise InputError(f"{place} has no values that can be read. {' '.join(notes[1:])}".strip())
    if gaps := sum(bool(np.isnan(values).any()) for values in series):
        notes.append(f"{place}: values are missing inside {counted(gaps, 'series', 'series')}.")
    X = np.stack(series) if len(set(map(len, series))) == 1 else series
    return SeriesSet(X, _classes(pl.Series(labels, dtype=pl.String), place), tuple(notes))


def _rows(
    grid: Grid, target: str | None, reading: Reading, notes: list[str]
) -> tuple[list[Floats], list[str] | None]:
    layout, skipped, names = series_layout(grid, target), Skipped(), grid.header.names
    cells = grid.cells(skipped, layout.steps)
    steps = [*layout.steps, *range(len(names), cells.width)]  # later rows may be longer
    used = {layout.label, *steps}
    left_out = [name for at, name in enumerate(grid.header.written) if name and at not in used]
    step_names = [names[at] if at < len(names) else f"column_{at + 1}" for at in steps]
    columns, unread = read_numbers(
        cells[:, steps], step_names, grid.name, grid, reading.get("decimal")
    )
    labelled = "no labels" if layout.label is None else f'its label under "{names[layout.label]}"'
    notes += [*read_as([grid]), f"{grid.name}: a series in each row, with {labelled}."]
    notes += [f"{grid.name}: left out the columns {listed(left_out)}."] if left_out else []
    notes += [*skipped.notes(grid.name), *unread]
    labels = None if layout.label is None else cells.to_series(layout.label).cast(pl.String)
    return list(np.column_stack(columns)), None if labels is None else labels.to_list()


def _trimmed(values: Floats) -> Floats:
    """A series without the blanks that pad it to the length of the longest."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    known = np.nonzero(~np.isnan(values))[0]
    return np.ascontiguousarray(values[: known[-1] + 1 if len(known) else 0])


def _classes(written: pl.Series, place: str) -> Classes:
    labels = as_labels(written)
    if not labels.count():
        return None
    if labels.has_nulls():
        row = labels.is_null().arg_true()[0] + 1
        raise InputError(f"{place}: series {row:,} has no label. Give it one, or remove it.")
    numbers = labels.str.replace(",", ".").str.replace("−", "-").cast(pl.Float64, strict=False)
    if numbers.has_nulls() or not numbers.is_finite().all() or labels.str.contains("^0[0-9]").any():
        return np.array(labels.to_list())
    values = numbers.to_numpy(writable=True)
    is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else values

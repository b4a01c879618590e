"""The rows or series to learn from, and what was left out of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.words import counted, listed
from finmine._tabular.frames import category_key
from finmine._tabular.ids import sign_of_an_id
from finmine._tabular.names import find_column, find_columns
from finmine.io import Reading, SeriesSet, Source, Table, load_series, load_table, read_any
from finmine.studies._knn.leaks import restates, settles
from finmine.studies._knn.target import learn_target
from finmine.studies._series import Filled

FORMS = ("table", "series")
_FEWEST_ROWS, _FEWEST_STEPS = 3, 20
_MOST_CODES, _MOST_CODES_OF_SERIES = 20, 100  # more whole numbers than this are amounts


@dataclass(frozen=True)
class Roles:
    """The user's word on columns: to leave out, to keep whatever they seem, or as codes."""

    exclude: str | Sequence[str] = ()
    include: str | Sequence[str] = ()
    categorical: str | Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.exclude or self.include or self.categorical)


@dataclass(frozen=True, eq=False)
class Training:
    """TrainingTable with known outcomes. Example i is row `row_numbers[i]` of the file, from 1.

    `suspects` are columns that were kept, though each alone settles the outcome.
    """

    X: pl.DataFrame | Floats | list[Floats]
    y: NDArray[Any]
    target: str | None
    row_numbers: Ints
    notes: Sequence[str]
    excluded: Mapping[str, str] = field(default_factory=dict)
    ids: Sequence[str] = ()
    categorical: Sequence[str] | None = None
    suspects: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.y) < _FEWEST_ROWS:
            raise InputError(
                f"Only {counted(len(self.y), 'row')} can be learned from, with both values and an "
                f"outcome. Give at least {_FEWEST_ROWS}."
            )
        if (self.y == self.y[0]).all():
            raise InputError(
                f'Every outcome is "{self.y[0]}", so there is nothing to learn. Check --target.'
            )

    @property
    def is_series(self) -> bool:
        return not isinstance(self.X, pl.DataFrame)


def load_training(
    source: Source | SeriesSet,
    target: str | None,
    form: str | None,
    task: str | None,
    roles: Roles,
    **reading: Unpack[Reading],
) -> Training:
    """Read a table or series. With no `form`, the file's layout tells which it is."""
    if form is not None:
        require_choice("form", form, FORMS)
    found: object
    if isinstance(source, SeriesSet):
        found = source
    elif form == "series":
        found = load_series(source, target=target, **reading)
    elif form == "table":
        found = load_table(source, **reading)
    else:
        found = read_any(source, target=target, **reading)
        if target is not None and isinstance(found, SeriesSet) and _may_be_columns(found):
            found = load_table(source, **reading)
    if isinstance(found, SeriesSet):
        if roles:
            raise InputError("--exclude, --include and --categorical are for tables, not series.")
        return _from_series(found, target, task)
    if isinstance(found, Table):
        return _from_table(found, target, task, roles)
    raise InputError(
        "These are dated prices. For the stocks nearest to one, use `finmine similar`. "
        "To predict a column, name it with --target."
    )


def _may_be_columns(series: SeriesSet) -> bool:
    """A few columns named x1, x2 … are more often separate measures than steps in time."""
    return all(values.ndim == 1 and len(values) < _FEWEST_STEPS for values in series.X)


def _from_series(series: SeriesSet, target: str | None, task: str | None) -> Training:
    if series.y is None:
        raise InputError(
            "The series have no labels. Name the column that holds them with --target."
        )
    filled = Filled.of(series)
    labels = pl.Series(target or "label", np.asarray(series.y)[filled.usable])
    y, known = learn_target(labels, task, _MOST_CODES_OF_SERIES)
    X = filled.X if known.all() else [filled.X[row] for row in np.flatnonzero(known)]
    empty = {f"series {row + 1}": "it has no values" for row in np.flatnonzero(~filled.usable)}
    return Training(X, y, target, np.flatnonzero(filled.usable)[known] + 1, filled.notes, empty)


def _from_table(table: Table, target: str | None, task: str | None, roles: Roles) -> Training:
    names = table.frame.columns
    if target is None:
        raise InputError(f"Name the column to predict with --target: {listed(names, 30)}.")
    target = find_column(target, names, "--target")
    exclude, include, categorical = (
        find_columns(given, names, f"--{flag}") for flag, given in vars(roles).items()
    )
    y, known = learn_target(table.frame[target], task, _MOST_CODES)
    frame = table.frame.filter(known)
    excluded, ids, suspects = dict.fromkeys(exclude, "left out by --exclude"), [], []
    for cells in (cells for cells in frame if cells.name not in {target, *exclude, *include}):
        values = cells if cells.dtype != pl.String else pl.select(category_key(pl.lit(cells)))[:, 0]
        if values.n_unique() == 1:
            excluded[cells.name] = "constant" if values.count() else "empty: every value is missing"
        elif sign := sign_of_an_id(values.rename(cells.name)):
            excluded[cells.name] = f"an id: {sign}"
            ids.append(cells.name)
        elif restates(values, y):
            excluded[cells.name] = "the outcome under other names: keep it with --include"
        elif settles(values, y):
            suspects.append(cells.name)
    features = pl.DataFrame([cells for cells in frame if cells.name not in {target, *excluded}])
    if not features.width:
        raise InputError(
            f'No column is left to predict "{target}" from, since ids, constants and copies of it '
            "are left out. Add columns, or keep one with --include."
        )
    notes = list(table.notes)
    if not known.all():
        notes.append(f'Left out {counted(int((~known).sum()), "row")} where "{target}" is missing.')
    codes = [name for name in categorical if name in features.columns] or None
    row_numbers = np.flatnonzero(known) + 1
    return Training(features, y, target, row_numbers, notes, excluded, ids, codes, suspects)

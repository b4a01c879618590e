"""The rows or series to learn from, their outcomes, and what was left out of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine._settings.knn import KNNSettings
from finmine._tabular.columns import Columns
from finmine._tabular.frames import as_column, category_key
from finmine._tabular.ids import sign_of_an_id
from finmine._tabular.names import find_column, find_columns
from finmine._tabular.numbers import parse_numbers
from finmine._tabular.privacy import FEWEST_SHARING, RARE, pooled, without_rare_text
from finmine.credit import screen
from finmine.distance import METRICS
from finmine.io import SeriesSet, TypedTable, load_series, load_table, read_any
from finmine.neighbors import Z_NORMALIZE
from finmine.studies._inputs.series import FilledSeries, series_in_memory

_FEWEST_ROWS, _FEWEST_STEPS = 3, 20
_MOST_CLASSES = 1000
_MOST_CODES, _MOST_CODES_OF_SERIES = 20, 100  # more whole numbers than this are amounts
_FEWEST_FOR_A_LEAK = 30
_ROWS_A_VALUE = 10  # with fewer, a value's rows could share their outcome by luck


@dataclass(frozen=True, eq=False, kw_only=True)
class KNNTraining:
    """Examples with known outcomes. Example i is row `row_numbers[i]` of the file, from 1.

    `suspects` are columns that were kept, though each alone gives the outcome away.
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
                f'Every outcome is "{self.y[0]}", so there is nothing to learn. Check `target`.'
            )

    @property
    def is_series(self) -> bool:
        return not isinstance(self.X, pl.DataFrame)


def load_training(settings: KNNSettings) -> KNNTraining:
    """Read a table or series. Where the settings do not say which, the file's layout tells."""
    data = _read(settings)
    if isinstance(data, TypedTable):
        return _from_table(data, settings)
    if _names_columns(settings):
        raise InputError("`exclude`, `include` and `categorical` are for tables, not series.")
    return _from_series(data, settings.target, settings.task)


def _read(settings: KNNSettings) -> SeriesSet | TypedTable:
    source, target, reading = settings.data, settings.target, settings.reading
    if series := series_in_memory(source, target):
        return series
    assert not isinstance(source, SeriesSet)
    form = settings.form or _implied_form(settings)
    if form == "series":
        return load_series(source, target=target, **reading)
    if form == "table":
        return load_table(source, **reading)
    data = read_any(source, target=target, **reading)
    if not isinstance(data, SeriesSet | TypedTable):
        raise InputError(
            "These are dated prices. For the stocks nearest to one, use `finmine similar`. "
            "To predict a column, name it with `target`."
        )
    if target is not None and isinstance(data, SeriesSet) and _may_be_columns(data):
        return load_table(source, **reading)
    return data


def _implied_form(settings: KNNSettings) -> str | None:
    """The form that the other settings make sense for, if they suit only one."""
    if settings.metric is None:
        warps = settings.window is not None
    else:
        warps = settings.metric in METRICS and METRICS[settings.metric].needs_order
    if warps or settings.scale == Z_NORMALIZE:
        return "series"
    if _names_columns(settings) or settings.scale not in ("auto", "none"):
        return "table"
    return None


def _names_columns(settings: KNNSettings) -> bool:
    return bool(settings.exclude or settings.include or settings.categorical)


def _may_be_columns(series: SeriesSet) -> bool:
    """A few columns named x1, x2 … are more often separate measures than steps in time."""
    return all(values.ndim == 1 and len(values) < _FEWEST_STEPS for values in series.X)


def _from_series(series: SeriesSet, target: str | None, task: str | None) -> KNNTraining:
    if series.y is None:
        raise InputError(
            "The series have no labels. Name the column that holds them with `target`."
        )
    filled = FilledSeries.of(series)
    labels = as_column(series.y[filled.usable], target or "label")
    y, known = _outcomes(labels, task, _MOST_CODES_OF_SERIES)
    empty = series.row_numbers[~filled.usable]
    return KNNTraining(
        X=filled.X if known.all() else [filled.X[row] for row in np.flatnonzero(known)],
        y=y,
        target=target,
        row_numbers=series.row_numbers[filled.usable][known],
        notes=filled.notes,
        excluded={f"series {row}": "it has no values" for row in empty},
    )


def _from_table(table: TypedTable, settings: KNNSettings) -> KNNTraining:
    names = table.frame.columns
    if settings.target is None:
        raise InputError(f"Name the column to predict with `target`: {listed(names, 30)}.")
    target = find_column(settings.target, names, "target")
    exclude = find_columns(settings.exclude, names, "exclude")
    include = find_columns(settings.include, names, "include")
    categorical = find_columns(settings.categorical, names, "categorical")
    y, known = _outcomes(table.frame[target], settings.task, _MOST_CODES)
    frame = table.frame.filter(known)
    excluded, ids, kept = dict.fromkeys(exclude, "left out by --exclude"), [], []
    for cells in frame:
        if cells.name in {target, *exclude, *include}:
            continue
        values = _in_one_spelling(cells)
        if values.n_unique() == 1:
            excluded[cells.name] = "constant" if values.count() else "empty: every value is missing"
        elif sign := sign_of_an_id(values):
            excluded[cells.name] = f"an id: {sign}"
            ids.append(cells.name)
        elif _restates(values, y):
            excluded[cells.name] = "the outcome under other names: keep it with --include"
        elif values.dtype == pl.String and (pooled(values).drop_nulls() == RARE).all():
            excluded[cells.name] = (
                f"free text: under {FEWEST_SHARING} rows share each value. Keep it with --include"
            )
        else:
            kept.append(values)
    features = pl.DataFrame([cells for cells in frame if cells.name not in {target, *excluded}])
    if not features.width:
        raise InputError(
            f'No column is left to predict "{target}" from, since ids, constants and copies of it '
            "are left out. Add columns, or keep one with `include`."
        )
    notes = list(table.notes)
    if not known.all():
        notes.append(f'Left out {counted(int((~known).sum()), "row")} where "{target}" is missing.')
    return KNNTraining(
        X=without_rare_text(features, keep=include),
        y=y,
        target=target,
        row_numbers=table.rows[known],
        notes=notes,
        excluded=excluded,
        ids=ids,
        categorical=[name for name in categorical if name in features.columns] or None,
        suspects=_suspects(kept, y),
    )


def _in_one_spelling(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    return pl.select(category_key(pl.lit(cells)).alias(cells.name)).to_series()


def _outcomes(cells: pl.Series, task: str | None, most_codes: int) -> tuple[NDArray[Any], Flags]:
    """The known outcomes, and which rows have one. Floats are numbers, and all else is classes.

    With no `task`, text is classes, and so are up to `most_codes` whole numbers that repeat.

    >>> _outcomes(pl.Series(["BAD ", "good", None, "bad", "bad"]), None, 20)[0].tolist()
    ['bad', 'good', 'bad', 'bad']
    """
    if task == "regress" or (task is None and _are_amounts(cells, most_codes)):
        if not cells.dtype.is_numeric():
            raise InputError(f'"{cells.name}" holds no numbers to average. Use `task="classify"`.')
        numbers = parse_numbers(cells).to_numpy()
        return numbers[~np.isnan(numbers)], ~np.isnan(numbers)
    column = Columns.learn(cells.to_frame(), cells.name)[0]
    if len(column.labels) > _MOST_CLASSES:
        raise InputError(
            f'"{cells.name}" has {len(column.labels):,} classes, and the limit is '
            f'{_MOST_CLASSES:,}. Choose another `target`, or for amounts `task="regress"`.'
        )
    codes, labels = column.read(cells)[0], pl.Series(column.labels, dtype=pl.String)
    whole = labels.cast(pl.Int64, strict=False)
    classes = np.array((whole if whole.cast(pl.String).equals(labels) else labels).to_list())
    return classes[codes[~np.isnan(codes)].astype(np.int64)], ~np.isnan(codes)


def _are_amounts(cells: pl.Series, most_codes: int) -> bool:
    if not cells.dtype.is_numeric():
        return False
    values = cells.drop_nulls().unique()
    if len(values) <= 2:
        return False
    return bool((values % 1 != 0).any()) or len(values) > min(most_codes, cells.count() / 2)


def _suspects(columns: Sequence[pl.Series], y: NDArray[Any]) -> list[str]:
    """The columns that alone give the outcome away. Two classes are screened as loans are."""
    leaks = set()
    classes, counts = np.unique(y, return_counts=True)
    if columns and y.dtype.kind != "f" and len(classes) == 2:
        screened = screen(pl.DataFrame(columns), y == classes[counts.argmin()])
        leaks = {name for name, exclusion in screened.items() if exclusion.kind == "leak"}
    return [values.name for values in columns if values.name in leaks or _settles(values, y)]


def _restates(values: pl.Series, y: NDArray[Any]) -> bool:
    """Whether a column is the classes under other names: a value for each, and a class for each.

    >>> import numpy as np
    >>> _restates(pl.Series(["paid", "lost"] * 20), np.array([0, 1] * 20))
    True
    """
    return y.dtype.kind != "f" and _settles(values, y) and values.n_unique() == len(set(y.tolist()))


def _settles(values: pl.Series, y: NDArray[Any]) -> bool:
    """Whether a column's few values each have one class, or its numbers rank as the outcomes do."""
    if len(y) < _FEWEST_FOR_A_LEAK:
        return False
    pairs = pl.DataFrame({"value": values, "outcome": y})
    if y.dtype.kind != "f":
        distinct = values.n_unique()
        return distinct * _ROWS_A_VALUE <= len(y) and pairs.n_unique() == distinct
    if not values.dtype.is_numeric() or values.null_count():
        return False
    return bool(abs(pairs.select(pl.corr("value", "outcome", method="spearman")).item()) > 0.99999)

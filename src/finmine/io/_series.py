"""Undated series, with or without labels: from a table with one in each row, or a .ts file.

The .ts format of the UEA and UCR archives has a series to a line, and a colon between variables.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeAlias, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine._tabular.names import column_place, no_such_column, words_of
from finmine.io._cells.decimal_mark import read_numbers
from finmine.io._cells.files import Text
from finmine.io._cells.formats import Opened, as_grid, open_all
from finmine.io._cells.grid import CellGrid, Skipped, numbered_on, read_as
from finmine.io._cells.header import DAY, EMPTY, NUMBER, WORD, Header
from finmine.io._errors import excerpt, named_together, no_rows
from finmine.io._options import Reading, Source, checked
from finmine.io._prices.tickers import as_tickers
from finmine.io._side_files import as_labels
from finmine.io._vendors import chosen_place, find_role

Values: TypeAlias = Floats | list[Floats]
Classes: TypeAlias = NDArray[Any] | None

NO_LABEL = "none"
_FEWEST_STEPS = 8  # of a table that is taken for series without being asked
_FEWEST_NAMED_STEPS = 20  # x1 to x10 beside a target are more often ten measures
_MOST_SPREAD = 30  # between the sizes of the columns of one measure
_FIRST_MOVE = 0.2  # the most that a rebased series leaves its base by in one step
_SURELY_STEPS = 60  # so many numbered columns are steps, whatever their sizes
_FEW_CLASSES = 20  # more rows than this, each with its own text, have ids and not labels
_MOST_OTHER_COLUMNS = 3  # an id, a name and a label


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Series in the order that they were given in, with their labels.

    Attributes
    ----------
    X : ndarray or list of ndarray
        Series × time, series × time × variables, or a list of series that differ in length. NaN is
        a missing value inside a series.
    y : ndarray or None
        A whole number, another number or text for each series. None if there are no labels.
    notes : tuple of str
        How the files were read, in sentences.
    ids : list of str or None
        What the file calls each series, if it has a different name for each.
    rows : ndarray of int or None
        Each series' row under the input's header, from 1, with empty rows counted, and on through
        several files. None if the series are not from rows.
    season : int or None
        The steps in a season, if the file says.

    Examples
    --------
    >>> SeriesSet(np.zeros((2, 5)), np.array(["up", "down"])).X.shape
    (2, 5)
    """

    X: Values
    y: Classes
    notes: tuple[str, ...] = ()
    ids: list[str] | None = None
    rows: Ints | None = None
    season: int | None = None

    @property
    def row_numbers(self) -> Ints:
        """The `rows`, or else each series' place, from 1."""
        return np.arange(1, len(self.X) + 1) if self.rows is None else self.rows

    @property
    def names(self) -> list[str]:
        """The `ids`, or else the row numbers."""
        return self.ids or [str(row) for row in self.row_numbers]


@dataclass(frozen=True)
class SeriesLayout:
    """The places of a table's steps, and of its label and its ids if it has them."""

    steps: list[int]
    label: int | None
    id: int | None = None


def read_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> tuple[Values, Classes]:
    """Read series from a UCR .tsv, a .ts, or any table with a series in each row.

    In a frame or an array, a column of numbers is a label only by its name or by `target`.

    Parameters
    ----------
    source : path, list of paths or data frame
        A file, several, a folder, "-" for standard input, or a pandas or Polars frame.
    target : str, optional
        The column of labels, by name or by number from 1. "none" says that there is none.
    **reading
        What a file does not tell, such as `date_order`. See `finmine.io.Reading`.

    Returns
    -------
    X : ndarray or list of ndarray
        The series, as in `finmine.io.SeriesSet`.
    y : ndarray or None
        Their labels, if they have any.

    Examples
    --------
    >>> X, y = read_series(pl.DataFrame({"label": ["a", "b"], "t1": [1, 3], "t2": [2, 4]}))
    >>> X.tolist(), y.tolist()
    ([[1.0, 2.0], [3.0, 4.0]], ['a', 'b'])
    """
    found = load_series(source, target=target, **reading)
    return found.X, found.y


def load_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> SeriesSet:
    """Read series as `read_series` does, with notes on how.

    Parameters
    ----------
    source : path, list of paths or data frame
        A file, several, a folder, "-" for standard input, or a pandas or Polars frame.
    target : str, optional
        The column of labels, by name or by number from 1. "none" says that there is none.
    **reading
        What a file does not tell, such as `date_order`. See `finmine.io.Reading`.

    Returns
    -------
    SeriesSet
        The series, their labels and the notes.

    Examples
    --------
    >>> load_series(pl.DataFrame({"t1": [1, 3], "t2": [2, 4]})).notes
    ('The data frame: a series in each row, with no labels.',)
    """
    reading = checked(reading)
    layout = partial(series_layout, target=chosen_target(target, reading))
    return series_of(open_all(source, reading), layout, reading)


def load_new_series(
    source: Source, *, target: str | None, length: int | None, **reading: Unpack[Reading]
) -> SeriesSet:
    """Read series for a model that learnt from series of one `length`, labelled under `target`.

    New series need not have labels, and a row of exactly `length` numbers has none among them.

    >>> load_new_series(pl.DataFrame({"t1": [1], "t2": [2.5]}), target="kind", length=2).X.tolist()
    [[1.0, 2.5]]
    """
    reading = checked(reading)
    if chosen := chosen_target(None, reading):
        return load_series(source, target=chosen, **reading)
    layout = partial(_layout_for_model, target=target, length=length)
    return series_of(open_all(source, reading), layout, reading)


def chosen_target(target: str | None, reading: Reading) -> str | None:
    """The column of labels, which either of two settings may name."""
    return target or (reading.get("columns") or {}).get("label")


def series_of(
    sources: Iterable[tuple[str, Opened]],
    layout_of: Callable[[CellGrid], SeriesLayout],
    reading: Reading,
) -> SeriesSet:
    """The series of several files, one file after another."""
    parts, names = [], []
    for name, opened in sources:
        if isinstance(opened, Text):
            parts.append(_read_ts(opened))
        else:
            parts.append(_rows(grid := as_grid(opened), layout_of(grid), reading))
        names.append(name)
    place = named_together(names)
    series = [_trimmed(values) for part in parts for values in part.X]
    notes = [note for part in parts for note in part.notes]
    if len({values.shape[1:] for values in series}) > 1:
        raise InputError(f"{place}: the series differ in their number of variables.")
    if not any(map(len, series)):
        raise InputError(f"{place} has no values that can be read. {' '.join(notes[1:])}".strip())
    if gaps := sum(bool(np.isnan(values).any()) for values in series):
        notes.append(f"{place}: values are missing inside {counted(gaps, 'series', 'series')}.")
    rows = numbered_on(part.row_numbers for part in parts)
    labels = [label for p in parts for label in ([None] * len(p.X) if p.y is None else p.y)]
    ids = [name for part in parts for name in part.ids or ()]
    return SeriesSet(
        stacked_if_equal(series),
        _classes(pl.Series(labels, dtype=pl.String), rows, place),
        tuple(notes),
        ids if len(set(ids) - {""}) == len(series) else None,
        rows,
    )


def stacked_if_equal(series: list[Floats]) -> Values:
    """One array, unless the series differ in length."""
    return np.stack(series) if len(set(map(len, series))) == 1 else series


def _rows(grid: CellGrid, layout: SeriesLayout, reading: Reading) -> SeriesSet:
    """One file's series, with their labels as they are written."""
    skipped, names = Skipped(), grid.header.names
    cells, rows = grid.numbered(skipped, layout.steps)
    steps = [*layout.steps, *range(len(names), cells.width)]  # later rows may be longer
    used = {layout.label, layout.id, *steps}
    left_out = [name for at, name in enumerate(grid.header.written) if name and at not in used]
    step_names = [names[at] if at < len(names) else f"column_{at + 1}" for at in steps]
    columns, unread = read_numbers(
        cells[:, steps], step_names, grid.name, grid, reading.get("decimal")
    )
    labelled = "no labels" if layout.label is None else f'its label under "{names[layout.label]}"'
    notes = [*read_as([grid]), f"{grid.name}: a series in each row, with {labelled}."]
    if left_out:
        notes.append(f"{grid.name}: left out the columns {listed(left_out)}.")
    notes += [*skipped.notes(grid.name), *unread]
    labels, ids = None, None
    if layout.label is not None:
        labels = cells.to_series(layout.label).cast(pl.String).to_numpy()
    if layout.id is not None:
        ids = as_tickers(cells.to_series(layout.id)).fill_null("").to_list()
    return SeriesSet(np.column_stack(columns), labels, tuple(notes), ids, rows)


def _trimmed(values: Floats) -> Floats:
    """A series without the blanks that pad it to the length of the longest."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    known = np.nonzero(~np.isnan(values))[0]
    return np.ascontiguousarray(values[: known[-1] + 1 if len(known) else 0])


def _classes(written: pl.Series, rows: Ints, place: str) -> Classes:
    labels = as_labels(written)
    if not labels.count():
        return None
    if labels.has_nulls():
        row = rows[labels.is_null().arg_true()[0]]
        raise InputError(f"{place}: row {row:,} has no label. Give it one, or remove it.")
    numbers = labels.str.replace(",", ".").str.replace("−", "-").cast(pl.Float64, strict=False)
    if numbers.has_nulls() or not numbers.is_finite().all() or labels.str.contains("^0[0-9]").any():
        return np.array(labels.to_list())
    values = numbers.to_numpy(writable=True)
    is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else values


def series_layout(grid: CellGrid, target: str | None) -> SeriesLayout:
    """The steps are the numbered or numeric columns. Ids and other text are left out."""
    header = grid.header
    steps = _step_columns(header)
    if target is None:
        label = _named_label(grid, steps) if header.written else _unnamed_label(grid)
    elif (label := chosen_place(target, header.names)) is None and target.lower() != NO_LABEL:
        # A file without names cannot have the name, so that is the user's word for its label.
        label = None if header.written else _unnamed_label(grid)
        if label is None:
            raise no_such_column(grid.name, target, header.names)
    steps = [place for place in steps if place != label]
    if len(steps) < 2 or DAY in header.kinds[:1] + header.kinds[steps[0] : steps[-1]]:
        raise InputError(
            f"{grid.name} does not have a series in each row. Expected a row of numbers for each "
            "series, with its label in the first or the last column."
        )
    return SeriesLayout(steps, label, _id_column(header, {label, *steps}))


def unlabelled_layout(grid: CellGrid) -> SeriesLayout:
    """The layout where no labels are expected, so that a first value is not taken for one."""
    is_labelled = _is_ucr(grid) and grid.header.kinds[0] == NUMBER
    return series_layout(grid, None if is_labelled else NO_LABEL)


def has_rows_of_steps(grid: CellGrid) -> bool:
    """Whether the columns have no names but numbers, apart from a few."""
    header = grid.header
    is_unnamed = not header.written or bool(_numbered_columns(header))
    return is_unnamed and DAY not in header.kinds[:1] and header.kinds.count(NUMBER) > 1


def is_matrix(grid: CellGrid) -> bool:
    """Whether a grid is numbers in memory, whose columns have no names but their numbers."""
    header = grid.header
    if not grid.in_memory or len(header.kinds) < 2 or header.kinds.strip(NUMBER + EMPTY):
        return False
    return len(_numbered_columns(header)) == len(header.written)


def looks_like_series(grid: CellGrid, target: str | None) -> bool:
    """Whether the columns are steps of one measure, and not a measure each."""
    header = grid.header
    try:
        steps = series_layout(grid, target).steps
    except InputError:
        return False
    if _is_ucr(grid) and header.kinds.count(WORD) <= 1:
        return True
    fewest = _FEWEST_NAMED_STEPS if header.written and target else _FEWEST_STEPS
    if len(steps) < fewest or len(header.kinds.rstrip(EMPTY)) - len(steps) > _MOST_OTHER_COLUMNS:
        return False
    if header.written and not _numbered_columns(header):
        return False
    sizes = np.abs(np.nan_to_num(header.numbers(steps))).max(axis=0)
    low, high = np.quantile(sizes[sizes > 0], [0.1, 0.9]) if sizes.any() else (1, 1)
    return len(steps) >= _SURELY_STEPS or high <= _MOST_SPREAD * low


def _layout_for_model(grid: CellGrid, target: str | None, length: int | None) -> SeriesLayout:
    """What the model knows comes before anything that the values suggest."""
    header = grid.header
    if target is not None and target.lower() != NO_LABEL:
        if column_place(target, header.written) is not None:
            return series_layout(grid, target)
        if chosen_place(target, header.names) is None:
            target = None
    layout = series_layout(grid, target)
    width = len(header.kinds.rstrip(EMPTY))
    steps = [place for place in _step_columns(header) if place < width]
    is_named = any(
        find_role("label", header.written, loose=way) is not None for way in (False, True)
    )
    if len(steps) == length and layout.label in steps and not is_named:
        return series_layout(grid, NO_LABEL)
    return layout


def _step_columns(header: Header) -> list[int]:
    """Ids are never steps, even under a name like theirs, as V1 is beside V2 and V3."""
    if numbered := _numbered_columns(header):
        return [at for at in numbered if at != numbered[0] or not _holds_ids(header, at)]
    return [
        at
        for at, kind in enumerate(header.kinds)
        if kind in NUMBER + EMPTY and not (header.written and _is_id(header, at))
    ]


def _id_column(header: Header, taken: set[int | None]) -> int | None:
    """A column that is named for ids, or else the first whose texts all differ."""
    others = [at for at, kind in enumerate(header.kinds) if at not in taken and kind != EMPTY]
    named = (at for at in others if any(header.written[at : at + 1]) and _is_id(header, at))
    return next(chain(named, (at for at in others if _holds_ids(header, at))), None)


def _holds_ids(header: Header, place: int) -> bool:
    cells = header.column(place)
    return header.kinds[place] == WORD and len(set(cells)) == len(cells)


def _is_ucr(grid: CellGrid) -> bool:
    return not grid.header.written and grid.name.lower().removesuffix(".gz").endswith(".tsv")


def _is_id(header: Header, place: int) -> bool:
    name = header.written[place : place + 1]
    if not any(name) or "id" in words_of(name[0]):
        return True
    return any(find_role("ticker", name, loose=way) == 0 for way in (False, True))


def _numbered_columns(header: Header) -> list[int]:
    """The columns whose names differ only in their digits, if most are so: t1, t2, t3."""
    shapes = [re.sub(r"-?\d+(?:\.\d+)?", "#", name) for name in header.written]
    common = Counter(shape for shape in shapes if "#" in shape).most_common(1)
    if not common or 2 * common[0][1] <= len(shapes):
        return []
    return [place for place, shape in enumerate(shapes) if shape == common[0][0]]


def _named_label(grid: CellGrid, steps: list[int]) -> int | None:
    """A column named like a label, or the only other one that repeats, or a numbered one."""
    header = grid.header
    for loose in (False, True):
        if (place := find_role("label", header.written, loose=loose)) is not None:
            return place
    others = sorted(set(range(len(header.written))) - set(steps))
    cells = {at: header.column(at) for at in others if not _is_id(header, at)}
    repeating = [at for at, own in cells.items() if len(set(own)) < len(own)]
    if len(repeating) == 1:
        return repeating[0]
    all_numbered = not cells and _numbered_columns(header)
    return _whole_among_fractions(grid, steps) if all_numbered else None


def _unnamed_label(grid: CellGrid) -> int | None:
    """Text at either end, or whole numbers at one end of series that are not whole."""
    header = grid.header
    kinds = header.kinds.rstrip(EMPTY)
    for end in (0, len(kinds) - 1) if kinds else ():
        if kinds[end] == WORD and not (
            len(header.sample) > _FEW_CLASSES and _holds_ids(header, end)
        ):
            return end
    if _is_ucr(grid):
        first = header.numbers([0])
        if not (first % 1 > 0).any():
            return 0
    return _whole_among_fractions(grid, list(range(len(kinds))))


def _whole_among_fractions(grid: CellGrid, steps: list[int]) -> int | None:
    """An end column of whole numbers beside one of fractions, where a file may hide its label."""
    if grid.in_memory or len(steps) < 3:
        return None
    values = grid.header.numbers([steps[0], steps[1], steps[-2], steps[-1]])
    whole = (values % 1 == 0).all(axis=0)
    for end, neighbour in ((0, 1), (3, 2)):
        # Rebased series all start at 0, 1 or 100. In a sorted file, so may the first labels.
        base = values[0, end]
        stays_near = (np.abs(values[:, neighbour] - base) < _FIRST_MOVE * max(base, 1)).all()
        is_base = (values[:, end] == base).all() and stays_near
        if whole[end] and (values[:, neighbour] % 1 > 0).mean() > 0.5 and not is_base:
            return steps[0 if end == 0 else -1]
    return None


def _read_ts(text: Text) -> SeriesSet:
    """Each series as time × variables, with NaN for "?", and the labels if the file has any."""
    tags: dict[str, str] = {}
    series: list[Floats] = []
    labels = []
    with text.open() as stream:
        for number, line in enumerate(map(str.strip, text.lines(stream)), start=1):
            place = f"{text.name}, line {number:,}"
            if not line or line[0] in "#%":
                continue
            if "@data" not in tags:
                tag, value, *_ = [*line.lower().split(), ""]
                if not tag.startswith("@"):
                    raise InputError(f"{place}: data comes before the line @data. Add that line.")
                if (tag, value) == ("@timestamps", "true"):
                    raise InputError(f"{place}: timestamps are not read. Save the values alone.")
                tags[tag] = value
                continue
            variables = line.split(":")
            if "true" in (tags.get("@classlabel"), tags.get("@targetlabel")):
                labels.append(variables.pop())
                if not variables or "," in labels[-1]:
                    raise InputError(
                        f"{place}: no label follows the values. Add one after a colon."
                    )
            series.append(_ts_values(variables, place))
    if not series:
        raise no_rows(text.name)
    note = f"{text.name}: read as {text.encoding} text in .ts format."
    return SeriesSet(series, np.array(labels, dtype=object) if labels else None, (note,))


def _ts_values(variables: list[str], place: str) -> Floats:
    cells = [variable.replace("?", "nan").split(",") for variable in variables]
    if len(set(map(len, cells))) > 1:
        raise InputError(f"{place}: the variables differ in length. Fill the short ones with ?.")
    try:
        values = np.array(cells, dtype=np.float64).T
    except ValueError as error:
        cell = excerpt(str(error).partition(": ")[2].strip("'"))
        raise InputError(f"{place}: {cell} is not a number. Write ? for a missing one.") from None
    return np.where(np.isfinite(values), values, np.nan)

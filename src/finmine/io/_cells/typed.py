"""Sources whose columns have types already: frames, and the files of SAS, SPSS and Stata."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.frames import as_frame
from finmine.io._cells.files import File
from finmine.io._cells.grid import CellGrid, by_place, tidy_grid
from finmine.io._cells.header import Row
from finmine.io._errors import check_shape, no_rows
from finmine.io._vendors import role_of
from finmine.prices import FIELDS

FRAME = "The data frame"
_LONGEST_NUMBER = 10**15  # as in text, more digits make a code
# For each format: the suffix that names pyreadstat's reader, its maker, and how a file begins.
_STATISTICAL = {
    "sav": ("SPSS", (b"$FL2", b"$FL3")),
    "dta": ("Stata", (b"<stata_dta>",)),
    "sas7bdat": ("SAS", (bytes(12) + b"\xc2\xea\x81\x60",)),
    "xport": ("SAS transport", (b"HEADER RECORD*******LIB",)),
}


def frame_grid(frame: Any) -> CellGrid:
    """An array or a frame of any library, with the index and the levels that pandas may have."""
    if isinstance(frame, np.ndarray):
        return typed_grid(FRAME, "", frame, [[]])
    if not hasattr(frame, "reset_index"):
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        return typed_grid(FRAME, "", frame, [list(frame.columns)])
    # pandas keeps dates and tickers in its index, and yfinance has two levels of column names.
    index = frame.index
    kept = any(index.names) or index.dtype.kind not in "iu"
    before = [str(name or "") for name in index.names] if kept else []
    levels = [
        [*before, *(str(name) for name in frame.columns.get_level_values(level))]
        for level in range(frame.columns.nlevels)
    ]
    if kept and len(levels) == 2:
        tickers = min(levels, key=lambda level: sum(role_of(name) in FIELDS for name in set(level)))
        tickers[0] = "Ticker"
    flat = frame.set_axis(range(frame.shape[1]), axis=1).rename(columns=str)
    if kept:
        flat = flat.reset_index(names=[f"index {level}" for level in range(index.nlevels)])
    zoned = [name for name, dtype in flat.dtypes.items() if getattr(dtype, "tz", None)]
    return typed_grid(FRAME, "", flat.assign(**{n: _with_offsets(flat[n]) for n in zoned}), levels)


def _with_offsets(times: Any) -> np.ndarray:
    """pandas' times as text, since Polars lacks some of its zones."""
    codes, distinct = times.factorize()
    return np.array([*map(str, distinct), None], dtype=object)[codes]


def typed_grid(name: str, form: str, frame: Any, levels: Sequence[Row]) -> CellGrid:
    """A frame as a grid, under the first of these rows of names."""
    dtypes = [str(dtype).lower() for dtype in getattr(frame, "dtypes", ())]
    categories = {at for at, dtype in enumerate(dtypes) if dtype.startswith(("categor", "enum"))}
    frame = as_frame(frame)
    if frame.is_empty():
        raise no_rows(name)
    cells = as_cells(frame, long_integers(frame.lazy()))
    names = [column.strip() for column in levels[0]]
    return replace(tidy_grid(name, form, cells, names, levels[1:]), categories=categories)


def long_integers(frame: pl.LazyFrame) -> list[str]:
    """The columns of whole numbers that have more digits than a float keeps."""
    whole = [name for name, dtype in frame.collect_schema().items() if _may_be_long(dtype)]
    if not whole:
        return []
    largest = frame.select(pl.selectors.by_name(whole).max()).collect(engine="streaming")
    return [column.name for column in largest if (column[0] or 0) >= _LONGEST_NUMBER]


def _may_be_long(dtype: pl.DataType) -> bool:
    return dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0)


def as_cells(frame: pl.DataFrame, codes: Collection[str]) -> pl.DataFrame:
    """A block of a grid, in which `codes`, times of day and empty columns are text."""
    text = pl.selectors.by_name(codes) | pl.selectors.by_dtype(pl.Null, pl.Time)
    return by_place(as_frame(frame.with_columns(text.cast(pl.String))))


def statistical_format(file: File) -> str | None:
    """The format of a file of SAS, SPSS or Stata. Stata's older ones have no mark but the name."""
    marked = (form for form, (_, marks) in _STATISTICAL.items() if file.held.startswith(marks))
    return next(marked, "dta" if file.name.lower().removesuffix(".gz").endswith(".dta") else None)


def statistical_grid(file: File, form: str, encoding: str | None) -> CellGrid:
    """The table in such a file. A column whose every value has a label is read as its labels."""
    maker = _STATISTICAL[form][0]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f'{file.name} is a file of {maker}. To read it, run: pip install "finmine[stat]"'
        ) from None
    read, data = getattr(pyreadstat, f"read_{form}"), file.whole()
    try:
        _, about = read(BytesIO(data), metadataonly=True, output_format="dict", encoding=encoding)
        check_shape(file.name, about.number_rows or 0, about.number_columns)
        frame, about = read(BytesIO(data), output_format="polars", encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{file.name} cannot be read as a file of {maker} ({error}). Check `encoding`, or "
            "export it as CSV."
        ) from None
    single = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.with_columns(frame[name].cast(pl.Float32) for name in single)
    for name, labels in about.variable_value_labels.items():
        values = frame[name].drop_nulls().unique()
        if len(values) and all(value in labels for value in values):
            spelt = [labels[value] for value in values]
            frame = frame.with_columns(frame[name].replace_strict(values, spelt, default=None))
    return typed_grid(file.name, f"data from {maker}", frame, [frame.columns])

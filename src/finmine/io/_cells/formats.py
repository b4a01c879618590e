"""Any source as grids: frames, and files of each format, which their bytes tell, not their name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.frames import as_frame
from finmine.io._cells.attributes import arff_grid, tsf_grid
from finmine.io._cells.delimited import delimited_grid, first_lines
from finmine.io._cells.files import Text, list_files, load_file
from finmine.io._cells.grid import CellGrid, tidy_grid
from finmine.io._cells.header import Row
from finmine.io._cells.workbook import workbook_grid
from finmine.io._errors import check_shape, no_rows
from finmine.io._options import Reading
from finmine.io._vendors import role_of
from finmine.prices import FIELDS, Panel

Opened: TypeAlias = CellGrid | Text | InputError

FRAME = "The data frame"
_TSF_TAGS = ("@frequency ", "@horizon ")


def open_all(
    source: Any, reading: Reading, *, any_size: bool = False, role: str | None = None
) -> Iterator[tuple[str, Opened]]:
    """Each file's name, with its grid, its text if it is in .ts format, or why it has neither.

    In a workbook, a sheet with columns for the ticker and for `role` comes before any other.
    """
    if isinstance(source, Panel):
        raise InputError("Expected a table or series here, and got a Panel of prices.")
    if isinstance(source, np.ndarray | pl.LazyFrame) or hasattr(source, "columns"):
        yield FRAME, replace(_frame_grid(source), in_memory=True)
    elif hasattr(source, "to_frame"):
        yield FRAME, replace(_frame_grid(source.to_frame()), in_memory=True)
    else:
        for name, path in list_files(source).items():
            try:
                yield name, _open(name, path, reading, any_size, role)
            except InputError as error:
                if str(path) != "-" and not path.exists():
                    raise
                yield name, error


def as_grid(opened: Opened) -> CellGrid:
    if isinstance(opened, InputError):
        raise opened
    if isinstance(opened, Text):
        raise InputError(f"{opened.name} holds series in .ts format, not a table or dated prices.")
    return opened


def _open(
    name: str, path: Path, reading: Reading, any_size: bool, role: str | None
) -> CellGrid | Text:
    file = load_file(name, path, any_size=any_size)
    if file.held.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook_grid(file.name, file.whole(), reading.get("sheet"), role)
    if file.held.startswith(b"PAR1\x15"):
        return _parquet_grid(file.name, file.whole())
    text = file.text(reading.get("encoding"))
    lines = first_lines(text)
    opening = next((line for line in map(str.strip, lines) if line[:1] not in "#%"), "").lower()
    plain_name = name.lower().removesuffix(".gz")
    if plain_name.endswith(".tsf") or any(line.startswith(_TSF_TAGS) for line in lines):
        return tsf_grid(text)
    if opening.startswith("@relation") or plain_name.endswith(".arff"):
        return arff_grid(text)
    if opening.startswith("@problemname") or plain_name.endswith(".ts"):
        return text
    if opening.startswith(("<!doctype", "<html", "<?xml", '{"', "[{")) or opening in ("{", "["):
        raise InputError(f"{file.name} is a web page, XML or JSON, not a table. Export it as CSV.")
    return delimited_grid(text, lines, reading.get("separator"))


def _parquet_grid(name: str, data: bytes) -> CellGrid:
    try:
        scan = pl.scan_parquet(BytesIO(data))
        check_shape(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(
            f"{name} is a damaged or incomplete Parquet file. Copy it again."
        ) from None
    names = ["" if column.startswith("__index_level_") else column for column in frame.columns]
    return _typed_grid(name, "Parquet", frame, [names])


def _frame_grid(frame: Any) -> CellGrid:
    if isinstance(frame, np.ndarray):
        return _typed_grid(FRAME, "", frame, [[]])
    if not hasattr(frame, "reset_index"):
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        return _typed_grid(FRAME, "", frame, [list(frame.columns)])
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
    return _typed_grid(FRAME, "", flat, levels)


def _typed_grid(name: str, form: str, frame: Any, levels: Sequence[Row]) -> CellGrid:
    cells = as_frame(frame).with_columns(
        pl.selectors.by_dtype(pl.Null, pl.Time).cast(pl.String),
    )
    if cells.is_empty():
        raise no_rows(name)
    dtypes = [str(dtype).lower() for dtype in getattr(frame, "dtypes", ())]
    categories = {at for at, dtype in enumerate(dtypes) if dtype.startswith(("categor", "enum"))}
    names = [column.strip() for column in levels[0]]
    return replace(tidy_grid(name, form, cells, names, levels[1:]), categories=categories)

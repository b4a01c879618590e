"""The cells of a spreadsheet."""

import re
import zipfile
import zlib
from io import BytesIO
from typing import Any

import polars as pl

from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine._tabular.names import column_place
from finmine.io._cells.grid import CellGrid, sheet_grid
from finmine.io._errors import MAX_SHEET_CELLS, check_bytes, no_rows, refuse_over
from finmine.io._vendors import names_holdings, role_of

_QUICK_BYTES = 2**20
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>')


def workbook_grid(name: str, data: bytes, sheet: str | int | None, role: str | None) -> CellGrid:
    """The table on the given sheet, or the first with tickers and `role`, or else the only one."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_size(name, data)
        book = fastexcel.read_excel(data)
        titles = book.sheet_names
        if sheet is not None:
            place = column_place(str(sheet), titles, numbered=True)
            if place is None:
                raise InputError(f'{name} has no sheet "{sheet}". It has {listed(titles, 12)}.')
            titles = [titles[place]]
        sheets = {title: _cells(book, title, "string") for title in titles}
        fitting = (title for title, cells in sheets.items() if role and _names(cells, role))
        title = next(fitting, None) or _main_sheet(name, sheets)
        cells = _at_full_precision(sheets[title], _cells(book, title, "float"))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, NotImplementedError):
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, has a password, or is "
            "some other zip file. Unpack it, or save it again."
        ) from None
    return sheet_grid(name, f'the sheet "{title}" of a workbook', cells)


def _cells(book: Any, title: str, dtype: str) -> pl.DataFrame:
    return book.load_sheet(title, header_row=None, dtypes=dtype).to_polars()


def _names(cells: pl.DataFrame, role: str) -> bool:
    """Whether a row near the top names a column of tickers and one for this role."""
    rows = cells.head(20).fill_null("").iter_rows()
    if role == "holdings":
        return any(map(names_holdings, rows))
    return any({"ticker", role} <= set(map(role_of, row)) for row in rows)


def _main_sheet(name: str, sheets: dict[str, pl.DataFrame]) -> str:
    """Covers and glossaries are passed over, as they hold far fewer numbers than the data."""
    sizes = {
        title: sum(
            text.cast(pl.Float64, strict=False).count() + text.count() / 50 for text in cells
        )
        for title, cells in sheets.items()
    }
    tables = [title for title, size in sizes.items() if 10 * size > max(sizes.values())]
    if not tables:
        raise no_rows(name)
    if len(tables) > 1:
        raise InputError(f"{name} has tables on {listed(tables, 12)}. Say which with `sheet`.")
    return tables[0]


def _at_full_precision(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """A number that is read as text is rounded to nine places, so put its other digits back."""
    columns = []
    for written, exact in zip(text, numbers, strict=True):
        error = (written.cast(pl.Float64, strict=False) - exact).abs()
        rounded = ((error > 0) & (error < 1e-8)).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(rounded, written))
    return pl.DataFrame(columns)


def _check_size(name: str, data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out could take all memory."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_bytes(name, sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]*\.xml", part.filename):
                continue
            with archive.open(part) as stream:
                claimed = _area(_EXTENT.findall(stream.read(4096)))
            # The stated extent may count formats alone, or be wrong. Only a large sheet is trusted.
            if part.file_size < _QUICK_BYTES or not 1 < claimed <= MAX_SHEET_CELLS:
                area = _area(_FILLED_CELL.findall(archive.read(part)))
                advice = "Delete any stray cell far from the table, or save the sheet as CSV."
                refuse_over(MAX_SHEET_CELLS, area, name, "cells in a sheet", advice)


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The size of the rectangle from A1 that holds cells such as (b"AB", b"12")."""
    width = 0
    for letter in max((column for column, _ in cells), key=lambda c: (len(c), c), default=b""):
        width = 26 * width + letter - ord("A") + 1
    return width * max((int(row) for _, row in cells), default=0)

"""The cells of a spreadsheet."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
import polars as pl

from finmine._core.arrays import Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine._tabular.names import column_place
from finmine.io._cells.decimal_mark import marks_told
from finmine.io._cells.grid import CellGrid, sheet_grid
from finmine.io._cells.sheet_looks import Looks, Rows, column_number, sheet_looks
from finmine.io._errors import MAX_SHEET_CELLS, check_bytes, no_rows, refuse_over
from finmine.io._options import Reading
from finmine.io._vendors import names_holdings, role_of

_DAMAGE = (zlib.error, NotImplementedError, KeyError, ExpatError, ParseError)
_STRAY_COMMAS = 1
_NO_LOOKS = (
    "its number formats could not be read, so a cell that shows 10% is taken as 0.1. "
    "Save it as .xlsx to have it taken as 10."
)
_QUICK_BYTES = 2**20
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>')


def workbook_grid(name: str, data: bytes, reading: Reading, role: str | None) -> CellGrid:
    """The table on the given sheet, or the first with tickers and `role`, or else the only one.

    A cell has the text that the sheet would save in a CSV file, but at its full precision.
    """
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_size(name, data)
        book = fastexcel.read_excel(data)
        sheets = _candidates(name, book, reading.get("sheet"))
        texts = {title: sheet.to_polars() for title, sheet in sheets.items()}
        fitting = (title for title, cells in texts.items() if role and _names(cells, role))
        title = next(fitting, None) or _main_sheet(name, texts)
        looks = sheet_looks(data, title)
        left = sheets[title].selected_columns[0].absolute_index if texts[title].width else 0
        cells = _Cells(texts[title], _load(book, title, "float").to_polars(), left)
        percentages = cells.show(looks or Looks())
        decimal = reading.get("decimal") or cells.mark_in_text()
        if decimal == ",":
            cells.write_commas(_load(book, title, "boolean").to_polars())
    except (fastexcel.FastExcelError, zipfile.BadZipFile, *_DAMAGE):
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, or has a password. "
            "Save it again."
        ) from None
    grid = sheet_grid(name, f'the sheet "{title}" of a workbook', pl.DataFrame(cells.columns))
    notes = [_NO_LOOKS] if looks is None else []
    if looks is not None and (errors := sum(map(len, looks.errors.values()))):
        notes.append(f"took {counted(errors, 'cell')} with an error such as #N/A as missing.")
    if looks is not None and looks.merges:
        grid, filled = cells.unmerged(grid, looks.merges)
        notes += [f"gave {counted(filled, 'merged cell')} the value shown."] if filled else []
    return replace(grid, decimal=decimal, percentages=percentages, notes=notes)


def _load(book: Any, title: str, dtype: str) -> Any:
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)


def _candidates(name: str, book: Any, wanted: str | int | None) -> dict[str, Any]:
    """The sheet that is wanted, or else those that show, so long as any of them has cells."""
    titles = book.sheet_names
    if wanted is not None:
        place = column_place(str(wanted), titles, numbered=True)
        if place is None:
            raise InputError(f'{name} has no sheet "{wanted}". It has {listed(titles, 12)}.')
        titles = [titles[place]]
    sheets = {title: _load(book, title, "string") for title in titles}
    shown = {t: sheet for t, sheet in sheets.items() if sheet.visible == "visible" and sheet.width}
    return shown or sheets


class _Cells:
    """A sheet's columns as text, beside their `numbers`. The first is `left` columns from A."""

    def __init__(self, text: pl.DataFrame, numbers: pl.DataFrame, left: int) -> None:
        self.columns = list(map(_at_full_precision, text, numbers))
        self.numbers, self.left, self.height = numbers, left, text.height

    def show(self, looks: Looks) -> set[int]:
        """Write errors and percentages as they are shown, and give the columns of percentages."""
        for at, rows in self._inside(looks.errors):
            self.columns[at].scatter(rows, "#N/A")
        percentages = set()
        for at, rows in self._inside(looks.percentages):
            values = self.numbers.to_series(at).to_numpy()
            if len(rows := rows[~np.isnan(values[rows])]):
                self.columns[at].scatter(rows, [f"{100 * value:.15g}%" for value in values[rows]])
                percentages.add(at)
        return percentages

    def mark_in_text(self) -> str | None:
        """A comma, if that is the mark of the numbers that were typed in as text."""
        cells = pl.concat(
            column.filter(column.str.contains(",", literal=True)) for column in self.columns
        )
        if cells.is_empty():
            return None
        by_point, by_comma = marks_told(cells.to_frame())
        return "," if by_comma.sum() > max(by_point.sum(), _STRAY_COMMAS) else None

    def write_commas(self, flags: pl.DataFrame) -> None:
        """Give true numbers the mark of those in text. Only a true number can be read as a flag."""
        self.columns = [
            column.str.replace(".", ",", literal=True).zip_with(is_number.is_not_null(), column)
            for column, is_number in zip(self.columns, flags, strict=True)
        ]

    def unmerged(self, grid: CellGrid, merges: list[tuple[range, range]]) -> tuple[CellGrid, int]:
        """The grid with each merged value in all of its rows, and how many cells that fills.

        A range across columns is a title or a note, and one in the header is a name.
        """
        filled = 0
        for rows, columns in merges:
            at, below = (
                columns.start - self.left,
                range(rows.start + 1, min(rows.stop, self.height)),
            )
            is_data = len(columns) == 1 and rows.start >= grid.header.start
            if is_data and below and 0 <= at < len(self.columns):
                self.columns[at].scatter(np.array(below), self.columns[at][rows.start])
                filled += len(below)
        return (
            sheet_grid(grid.name, grid.form, pl.DataFrame(self.columns)) if filled else grid
        ), filled

    def _inside(self, marked: Rows) -> Iterator[tuple[int, Ints]]:
        """Formats may reach beyond the cells that hold anything."""
        for column, rows in marked.items():
            places = np.array(rows)
            if 0 <= column - self.left < len(self.columns):
                yield column - self.left, places[places < self.height]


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


def _at_full_precision(written: pl.Series, exact: pl.Series) -> pl.Series:
    """A number that is read as text is rounded to nine places, so put its other digits back."""
    error = (written.cast(pl.Float64, strict=False) - exact).abs()
    rounded = ((error > 0) & (error < 1e-8)).fill_null(False)
    return exact.cast(pl.String).zip_with(rounded, written)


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
    last = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    return (column_number(last.decode()) + 1) * max((int(row) for _, row in cells), default=0)

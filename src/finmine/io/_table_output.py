"""Tables on their way out: held in batches, and written as CSV or a workbook.

In either format, text stays text.
"""

import re
import weakref
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

import polars as pl

from finmine._core.errors import InputError

_FORMULA = r"^[=+\-@\t\r']"
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SHEET_ROWS = 1_048_576
_CELL_CHARS = 32_767
_IN_MEMORY_BYTES = 32 * 2**20


class Spool:
    """A table in batches, which move to a nameless temporary file once they grow large.

    >>> spool = Spool()
    >>> spool.append(pl.DataFrame({"score": [600]})); spool.append(pl.DataFrame({"score": [640]}))
    >>> pl.concat(spool)["score"].to_list()
    [600, 640]
    """

    def __init__(self, batches: Iterable[pl.DataFrame] = ()) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)
        for batch in batches:
            self.append(batch)

    def __reduce__(self) -> tuple[type["Spool"], tuple[list[pl.DataFrame]]]:
        return Spool, (list(self),)

    def append(self, batch: pl.DataFrame) -> None:
        """Add rows at the end."""
        content = batch.write_ipc(None, compression="lz4").getbuffer()
        try:
            self._places.append((self._file.seek(0, 2), self._file.write(content)))
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep the rows in a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, size in self._places:
            self._file.seek(start)
            yield pl.read_ipc(BytesIO(self._file.read(size)))


def write_csv(batches: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """Write a table as UTF-8, with an apostrophe before any text that a spreadsheet would run.

    The readers take that apostrophe off again.
    """
    for number, batch in enumerate(batches):
        text = pl.selectors.by_dtype(pl.String, pl.Categorical) | pl.selectors.enum()
        guarded = _without_nan(batch).with_columns(_guarded(text.cast(pl.String)).name.keep())
        guarded.columns = (
            pl.select(_guarded(pl.lit(pl.Series(batch.columns)))).to_series().to_list()
        )
        buffer = BytesIO()  # Polars would report a full disk as an error of its own
        guarded.write_csv(buffer, include_header=number == 0, datetime_format="%Y-%m-%d %H:%M:%S")
        stream.write(buffer.getbuffer())


def write_workbook(tables: Mapping[str, pl.DataFrame], stream: BinaryIO) -> None:
    """Write each table as a sheet. Text cells are typed as text, so `000001` keeps its zeros."""
    from xlsxwriter import Workbook

    options = dict.fromkeys(["strings_to_formulas", "strings_to_urls"], False)
    buffer = BytesIO()
    with Workbook(buffer, {**options, "nan_inf_to_errors": True, "in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        formats = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        for name, table in tables.items():
            if table.height >= _SHEET_ROWS:
                raise InputError(
                    f"The table {name} has {table.height:,} rows, more than a sheet holds. "
                    "Leave out `xlsx`."
                )
            sheet = workbook.add_worksheet(re.sub(r"\W", "_", name)[:31])
            sheet.add_write_handler(str, _write_text)
            sheet.freeze_panes(1, 0)
            for place, column in enumerate(_without_nan(table)):
                style = workbook.add_format({"num_format": formats.get(type(column.dtype), "")})
                sheet.set_column(place, place, min(max(len(column.name) + 2, 12), 40))
                sheet.write(0, place, column.name, bold)
                sheet.write_column(1, place, column.to_list(), style)
    stream.write(buffer.getbuffer())


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    """Even "{=A1}" is text. What a cell cannot hold is cut short, or the column would end there."""
    fitting = text if len(text) <= _CELL_CHARS else text[: _CELL_CHARS - 1] + "…"
    return int(sheet.write_string(row, column, fitting, style))


def _guarded(text: pl.Expr) -> pl.Expr:
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text)


def _without_nan(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.selectors.float().fill_nan(None))

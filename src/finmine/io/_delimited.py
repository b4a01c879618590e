"""Text with a separator between its cells, cut into blocks of rows."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import StringIO
from itertools import islice, zip_longest
from typing import Any

import polars as pl

from finmine._core.errors import InputError
from finmine.io import _limits
from finmine.io._files import Text
from finmine.io._grid import Grid
from finmine.io._header import EMPTY, SAMPLE_ROWS, WORD, Header, Row, find_header
from finmine.io._messages import no_rows, quoted
from finmine.io._separator import SEPARATORS, find_separator, row_reader, split_apart
from finmine.io._strays import Skipped, is_prose

BLOCK_CHARS = 4 * 2**20
_SAMPLE_CHARS = 2**20
_SEP_LINE = re.compile(r'"?sep=(.)', re.IGNORECASE)


def first_lines(text: Text) -> list[str]:
    """Enough of the top of a file to tell its layout."""
    lines, size = [], 0
    with text.open() as stream:
        for line in islice(text.lines(stream), SAMPLE_ROWS):
            lines.append(line)
            size += len(line)
            if size > _SAMPLE_CHARS and len(lines) >= 8:
                break
    return lines


def delimited_grid(text: Text, lines: Sequence[str], separator: str | None) -> Grid:
    """The table in a text file that starts with these lines."""
    if not any(map(str.strip, lines)):
        raise no_rows(text.name)
    if declared := _SEP_LINE.match(lines[0]):
        lines = ["\n", *lines[1:]]
    separator = separator or (declared[1] if declared else find_separator(lines))
    _limits.check_shape(text.name, 0, 0 if separator == " " else lines[-1].count(separator) + 1)
    reader = row_reader(lines, separator)
    with _explained(text.name, reader, 0):
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    width = max(map(len, rows))
    _limits.check_shape(text.name, 0, width)
    usual = len(rows[len(rows) // 2])
    header = find_header([*(split_apart(row, usual) for row in rows[:4]), *rows[4:]])
    header = _with_row_names(header, lines)
    if len(header.kinds) == 1 and all(re.search("[,;\t].*[,;\t]", row[0]) for row in rows if row):
        raise InputError(
            f"{text.name}: each line is one cell, such as {quoted(lines[-1])}. Check --separator, "
            "or in a spreadsheet split the text into columns and save it again."
        )
    body = _Body(text, separator, header, ends[header.start - 1] if header.start else 0)
    form = f"{text.encoding} text separated by {SEPARATORS.get(separator, repr(separator))}"
    form += "" if header.written else ", with no header"
    return Grid(text.name, form, header, body.parse, separator)


def _with_row_names(header: Header, lines: Sequence[str]) -> Header:
    """R numbers its rows, in quotes, in a first column for which its header has no cell."""
    numbered = len(lines) > 1 and lines[1].startswith('"1"')
    if numbered and len(header.written) == len(header.kinds) - 1 > 0:
        return replace(header, written=["", *header.written])
    return header


@dataclass(frozen=True)
class _Body:
    """The lines below the header. Polars cuts regular ones, and the csv module all others."""

    text: Text
    separator: str
    header: Header
    lines_above: int

    def parse(self, skipped: Skipped, numbers: Collection[int]) -> Iterator[pl.DataFrame]:
        line = self.lines_above
        for chunk in self._chunks():
            if len(chunk) * len(self.header.kinds) > _limits.TABLE_CELLS:
                _limits.check_shape(self.text.name, chunk.count("\n"), len(self.header.kinds))
            block = self._regular(chunk, numbers)
            if block is None:
                block, lines = self._irregular(chunk, line, skipped)
            else:
                lines = chunk.count("\n") if '"' in chunk else block.height
            line += lines
            yield block

    def _chunks(self) -> Iterator[str]:
        """Pieces of the text that end with a line, and not inside quotes."""
        with self.text.open() as stream:
            lines = self.text.lines(stream)
            for _ in islice(lines, self.lines_above):
                pass
            while chunk := stream.read(BLOCK_CHARS).removeprefix("\ufeff"):
                parts = [chunk, next(lines, "")]
                quotes = (chunk.count('"') if '"' in chunk else 0) + parts[1].count('"')
                while quotes % 2 and len(parts) < 10_000 and (line := next(lines, "")):
                    parts.append(line)
                    quotes += line.count('"')
                yield "".join(parts)

    def _regular(self, chunk: str, numbers: Collection[int]) -> pl.DataFrame | None:
        if '"' in chunk and (self.separator == " " or f'{self.separator} "' in chunk):
            return None
        if "\r" in chunk and chunk.count("\r") != chunk.count("\r\n"):
            return None
        if self.separator == " ":
            chunk = "".join(" ".join(line.split()) + "\n" for line in StringIO(chunk))
        data, width = chunk.encode(), len(self.header.kinds)
        # With a comma between the cells and no quotes, a point can only be the decimal mark.
        plain = numbers and self.separator == "," and '"' not in chunk
        for floats in (set(numbers), set()) if plain else (set(),):
            with suppress(pl.exceptions.PolarsError):
                block = pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.separator,
                    schema={
                        str(at): pl.Float64 if at in floats else pl.String for at in range(width)
                    },
                    null_values="" if '"' in chunk else None,
                )
                return block if self._is_rectangle(block, chunk) else None
        return None

    def _is_rectangle(self, block: pl.DataFrame, chunk: str) -> bool:
        """Whether every line had a cell for each name, and nothing beyond the names."""
        named = len(self.header.written) or block.width
        if any(block.to_series(at).count() for at in range(named, block.width)):
            return False
        if not self.header.written or not block.to_series(named - 1).has_nulls():
            return True
        return chunk.count(self.separator) >= block.height * (named - 1)

    def _irregular(self, chunk: str, above: int, skipped: Skipped) -> tuple[pl.DataFrame, int]:
        name, written = self.text.name, self.header.written
        named = max((at + 1 for at, cell in enumerate(written) if cell), default=0)
        lines = StringIO(chunk, newline="").readlines()
        reader, start, short = row_reader(lines, self.separator), 0, 0
        rows: list[Row] = []
        with _explained(name, reader, above):
            for row in reader:
                if reader.line_num > start + 1 or (row and row[-1].endswith("\n")):
                    self._check_quotes(lines[start : reader.line_num], above + start + 1)
                start = reader.line_num
                if written and "".join(row[len(written) :]).strip():
                    self._skip_long_note(row, above + start, skipped)
                    continue
                short += len(row) < named and not is_prose(row)
                rows.append(row[: len(written)] if written else row)
        if (
            short == 1
            and len(rows[-1]) < named
            and not is_prose(rows[-1])
            and chunk[-1] not in "\r\n"
        ):
            raise InputError(
                f"{name} ends in the middle of line {above + start:,}, as if it were cut off. "
                "Copy it again, or complete or remove that line."
            )
        skipped.short_lines += short
        width = max([len(self.header.kinds), *map(len, rows)])
        _limits.check_shape(name, len(rows), width)
        columns = list(zip_longest(*rows, [""] * width, fillvalue=""))
        block = pl.DataFrame({str(at): cells[:-1] for at, cells in enumerate(columns)})
        return block.select(pl.all().cast(pl.String).replace("", None)), len(lines)

    def _check_quotes(self, lines: Sequence[str], line: int) -> None:
        """A row may span lines, but not because an unclosed quote swallowed the next ones."""
        try:
            list(row_reader(lines, self.separator, strict=True))
        except csv.Error:
            raise InputError(
                f"{self.text.name}, line {line:,}: a quote opens and is never closed. "
                "Close it, or remove it."
            ) from None

    def _skip_long_note(self, row: Row, line: int, skipped: Skipped) -> None:
        if not (is_prose(row) and self.header.kinds.strip(WORD + EMPTY)):
            raise InputError(
                f"{self.text.name}, line {line:,}: {len(row):,} cells under "
                f"{len(self.header.written):,} names, in {quoted(self.separator.join(row))}. "
                "Put quotes around a cell that has the separator in it, or check --separator."
            )
        skipped.add([row])


@contextmanager
def _explained(name: str, reader: Any, above: int) -> Iterator[None]:
    try:
        yield
    except csv.Error:
        raise InputError(
            f"{name}, near line {above + reader.line_num:,}: a cell is over the limit of "
            f"{csv.field_size_limit():,} characters. Look for a quote that is never closed."
        ) from None

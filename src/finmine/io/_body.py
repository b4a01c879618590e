"""The lines below a header, cut into blocks of cells."""

import csv
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import StringIO
from itertools import accumulate, islice, pairwise, zip_longest
from typing import Any

import numpy as np
import polars as pl

from finmine._core.errors import InputError
from finmine.io import _limits
from finmine.io._files import Text
from finmine.io._grid import Grid, one_block
from finmine.io._header import DAY, EMPTY, NUMBER, WORD, Header, Row, cell_kind
from finmine.io._messages import quoted
from finmine.io._separator import row_reader
from finmine.io._strays import Skipped, is_prose

BLOCK_CHARS = 4 * 2**20
_FILES_AT_ONCE = 100
_SMALL_BYTES = 200_000


@dataclass(frozen=True)
class Body:
    """Polars cuts regular lines, and the csv module, which is slower and more lenient, the rest."""

    text: Text
    separator: str
    header: Header
    lines_above: int

    def __call__(
        self, skipped: Skipped, numbers: Collection[int], guessed: bool
    ) -> Iterator[pl.DataFrame]:
        line = self.lines_above
        for chunk in self.chunks():
            if len(chunk) * len(self.header.kinds) > _limits.TABLE_CELLS:
                _limits.check_shape(self.text.name, chunk.count("\n"), len(self.header.kinds))
            block = self.regular(chunk, numbers, guessed=guessed)
            if block is None:
                block, lines = self._irregular(chunk, line, skipped)
            else:
                lines = chunk.count("\n") if '"' in chunk else block.height
            line += lines
            yield block

    def chunks(self) -> Iterator[str]:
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

    def regular(
        self, chunk: str, numbers: Collection[int], *, guessed: bool = False
    ) -> pl.DataFrame | None:
        """The cells of lines that are strict CSV of one width, or None if they are not."""
        if '"' in chunk and (self.separator == " " or f'{self.separator} "' in chunk):
            return None
        if "\r" in chunk and chunk.count("\r") != chunk.count("\r\n"):
            return None
        if self.separator == " ":
            chunk = "".join(" ".join(line.split()) + "\n" for line in StringIO(chunk))
        data, width = chunk.encode(), len(self.header.kinds)
        # With a comma between the cells and no quotes, a point can only be the decimal mark.
        plain = numbers and self.separator == "," and '"' not in chunk
        plain = plain and not (guessed and _has_leading_zero(data))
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
                if guessed and floats and _has_long_number(block):
                    continue
                return block if self._is_rectangle(block, chunk) else None
        return None

    def _is_rectangle(self, block: pl.DataFrame, chunk: str) -> bool:
        """Whether every line had a cell for each name, and nothing beyond the names."""
        named = len(self.header.written) or block.width
        if any(block.to_series(at).count() for at in range(named, block.width)):
            return False
        if not self.header.written or not block.to_series(named - 1).has_nulls():
            return True
        rows = block.height
        if named > 1:  # a blank line or a note has one cell at most, and is not a short row
            rows = int((block.to_series(1).is_not_null() | block.to_series(-1).is_not_null()).sum())
        return chunk.count(self.separator) >= rows * (named - 1)

    def _irregular(self, chunk: str, above: int, skipped: Skipped) -> tuple[pl.DataFrame, int]:
        name, written = self.text.name, self.header.written
        named = max((at + 1 for at, cell in enumerate(written) if cell), default=0)
        lines = StringIO(chunk, newline="").readlines()
        reader, start, short = row_reader(lines, self.separator), 0, 0
        rows: list[Row] = []
        with cell_limit(name, reader, above):
            for row in reader:
                if reader.line_num > start + 1 or (row and row[-1].endswith("\n")):
                    self._check_quotes(lines[start : reader.line_num], above + start + 1)
                start = reader.line_num
                if written and "".join(row[len(written) :]).strip():
                    self._skip_long_note(row, above + start, skipped)
                    continue
                short += len(row) < named and not is_prose(row)
                rows.append(row[: len(written)] if written else row)
        unfinished = short == 1 and chunk[-1] not in "\r\n"
        if unfinished and len(rows[-1]) < named and not is_prose(rows[-1]):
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
        kinds = self.header.kinds
        sentence = kinds[0] in NUMBER + DAY and " " in row[0] and cell_kind(row[0]) == WORD
        if not (sentence or (is_prose(row) and kinds.strip(WORD + EMPTY))):
            raise InputError(
                f"{self.text.name}, line {line:,}: {len(row):,} cells under "
                f"{len(self.header.written):,} names, in {quoted(self.separator.join(row))}. "
                "Put quotes around a cell that has the separator in it, or check --separator."
            )
        skipped.add([row])


def _has_leading_zero(data: bytes) -> bool:
    """Whether a 0 and another digit follow a comma, a space or the start of a line."""
    chars = np.frombuffer(b"\n" + data, np.uint8)
    before, first, second = chars[:-2], chars[1:-1], chars[2:]
    starts = (before == ord(",")) | (before <= ord(" "))
    return bool((starts & (first == ord("0")) & (second >= ord("0"))).any())


def _has_long_number(block: pl.DataFrame) -> bool:
    largest = block.select(pl.max_horizontal(pl.selectors.float().max())).item()
    return bool(largest and largest >= 10**15)


def cut_together(grids: Sequence[Grid], numbers: Collection[int]) -> Iterator[Grid]:
    """The same grids, of one layout, with small files already cut into cells, many in one call.

    A call to Polars costs as much as some thousands of lines do.
    """
    for start in range(0, len(grids), _FILES_AT_ONCE):
        batch = grids[start : start + _FILES_AT_ONCE]
        bodies = [grid.parse for grid in batch if isinstance(grid.parse, Body)]
        block, ends = None, []
        if len(bodies) == len(batch) > 1 and all(body.text.size < _SMALL_BYTES for body in bodies):
            texts = ["".join(body.chunks()).removesuffix("\n") + "\n" for body in bodies]
            ends = [0, *accumulate(text.count("\n") for text in texts)]
            _limits.check_shape(batch[0].name, ends[-1], len(batch[0].header.kinds))
            block = bodies[0].regular("".join(texts), numbers)
        if block is None or block.height != ends[-1]:
            yield from batch
        else:
            for grid, (first, last) in zip(batch, pairwise(ends), strict=True):
                yield replace(grid, parse=one_block(block.slice(first, last - first)))


@contextmanager
def cell_limit(name: str, reader: Any, above: int) -> Iterator[None]:
    """Explain the only error that a lenient `csv.reader` raises."""
    try:
        yield
    except csv.Error:
        raise InputError(
            f"{name}, near line {above + reader.line_num:,}: a cell is over the limit of "
            f"{csv.field_size_limit():,} characters. Look for a quote that is never closed."
        ) from None

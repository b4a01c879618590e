"""A table's cells before they are typed, whatever kind of file they came from."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine.io import _limits
from finmine.io._header import (
    DAY,
    EMPTY,
    GUARD,
    NUMBER,
    SAMPLE_ROWS,
    WORD,
    Header,
    Row,
    cell_kind,
    column_kinds,
    find_header,
)

_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|summe|gesamt|合计|总计)\s*:?$", re.IGNORECASE)
_PROSE = r"[\s:：`*#]"


@dataclass
class Skipped:
    """A running count of the lines that were not whole rows of data."""

    lines: int = 0
    example: str = ""
    short_lines: int = 0

    def add(self, rows: Sequence[Sequence[object]] = (), blank: int = 0) -> None:
        self.lines += len(rows) + blank
        for row in rows:
            self.example = self.example or " ".join(str(cell) for cell in row if cell).strip()

    def notes(self, place: str) -> list[str]:
        such_as = f", such as {quoted(self.example)}" if self.example else ""
        counts = {
            f"skipped {counted(self.lines, 'line')} outside the data{such_as}": self.lines,
            f"{counted(self.short_lines, 'line')} had fewer cells than the header, and the last "
            "ones were taken as missing": self.short_lines,
        }
        return [f"{place}: {sentence}." for sentence, count in counts.items() if count]


@dataclass(frozen=True, eq=False)
class Grid:
    """One table: its header, and a way to go through its rows in blocks, any number of times.

    A block's columns are named "0", "1" and so on. They hold text, unless the source has types.
    `parse` may return as floats the columns that it is told are numbers.
    """

    name: str
    form: str
    header: Header
    parse: Callable[[Skipped, Collection[int]], Iterator[pl.DataFrame]]
    separator: str | None = None
    is_tidy: bool = False  # a frame or the like, in which every row is data
    categories: Collection[int] = field(default_factory=frozenset)

    def blocks(self, skipped: Skipped, numbers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        """The rows of data, without the blank rows, notes and totals among and below them."""
        if not self.is_tidy:
            skipped.add(self.header.others)
        blocks = self.parse(skipped, numbers)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            if not self.is_tidy:
                block = _without_notes(block, self.header, skipped)
                while following is None and block.height > 1 and _ends_in_total(block):
                    skipped.add([block.row(-1)])
                    block = block.head(-1)
            yield block
            block = following

    def cells(
        self, skipped: Skipped, numbers: Collection[int] = (), *, required: bool = True
    ) -> pl.DataFrame:
        """All the blocks as one. Unless rows are `required`, there may be none."""
        blocks = list(within_limits(self.name, self.blocks(skipped, numbers)))
        if required and not any(map(len, blocks)):
            raise no_rows(self.name)
        return joined(blocks or [pl.DataFrame()])


def within_limits(place: str, blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Pass blocks on, for as long as all of them could be held."""
    rows = 0
    for block in blocks:
        rows += block.height
        _limits.check_shape(place, rows, block.width)
        yield block


def sheet_grid(name: str, form: str, cells: pl.DataFrame) -> Grid:
    """A grid from text cells that still have their titles and names among them."""
    header = find_header(_text_rows(cells))
    body = _numbered(cells).slice(header.start)
    return Grid(name, form, header, lambda *_: iter([body]))


def tidy_grid(
    name: str, form: str, cells: pl.DataFrame, names: Row, others: Sequence[Row] = ()
) -> Grid:
    """A grid from rows that are all data."""
    _limits.check_shape(name, *cells.shape)
    for column_name, dtype in zip(names or cells.columns, cells.dtypes, strict=True):
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f'{name}, column "{column_name}": cannot read {dtype}. Drop it.')
    sample = _text_rows(cells)
    header = Header(names, others, 0, column_kinds(sample[-9:], cells.width), sample)
    return Grid(name, form, header, lambda *_: iter([_numbered(cells)]), is_tidy=True)


def joined(blocks: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Blocks one under another. A column that is text in any of them is text."""
    return blocks[0] if len(blocks) == 1 else pl.concat(blocks, how="diagonal_relaxed")


def unguarded(text: pl.Expr) -> pl.Expr:
    """Text without the apostrophe, or the ="…", that keeps a spreadsheet from changing it."""
    bare = text.str.replace(r"""^'([0-9]+)$|^="([^"]*)"$""", "$1$2")
    return bare.str.replace(GUARD, "$1")


def named_together(names: Sequence[str]) -> str:
    return names[0] + (f" and {counted(len(names) - 1, 'more file')}" if names[1:] else "")


def read_as(grids: Sequence[Grid]) -> list[str]:
    """A sentence for each form, such as an encoding and a separator, that these files have."""
    names: dict[str, list[str]] = {}
    for grid in grids:
        names.setdefault(grid.form, []).append(grid.name)
    return [f"{named_together(files)}: read as {form}." for form, files in names.items() if form]


def quoted(cell: object) -> str:
    """A cell's text, short enough for a message."""
    text = " ".join(str(cell).split())
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def no_rows(place: str) -> InputError:
    return InputError(f"{place} has no rows of data.")


def _numbered(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.rename({name: str(place) for place, name in enumerate(cells.columns)})


def _text_rows(cells: pl.DataFrame) -> list[Row]:
    top = cells.head(SAMPLE_ROWS).select(pl.all().cast(pl.String).fill_null(""))
    return [list(row) for row in top.iter_rows()]


def _without_notes(block: pl.DataFrame, header: Header, skipped: Skipped) -> pl.DataFrame:
    """Drop blank rows, the header when it comes again, and lines of prose."""
    # None of these has data in the last column, so that one column clears most blocks.
    last = max(len(header.kinds.rstrip(EMPTY)), 1) - 1
    probe = block.to_series(last)
    name = header.written[last] if last < len(header.written) else ""
    if probe.dtype == pl.String:
        suspect = probe.str.strip_chars().is_in(["", name]).fill_null(True)
    elif probe.has_nulls():
        suspect = probe.is_null()
    else:
        return block
    if not suspect.any():
        return block
    places = suspect.arg_true()
    rows = block[places].select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    filled = rows.select(pl.sum_horizontal(pl.all() != "")).to_series()
    first = rows.to_series()
    wordy = (first != "") & first.cast(pl.Float64, strict=False).is_null()
    if header.kinds[0] not in NUMBER + DAY:
        wordy &= first.str.contains(_PROSE)
    most = block.width // 2 if header.kinds.strip(WORD + EMPTY) else min(block.width - 1, 1)
    again = first == (header.written[0] if header.written else None)
    doubtful = ((wordy & (filled <= most)) | again.fill_null(False)).arg_true()
    notes = {
        place: row
        for place, row in zip(places.gather(doubtful), rows[doubtful].iter_rows(), strict=True)
        if list(row[: len(header.written)]) == header.written != []
        or (row[last] == "" and is_prose(row))
    }
    blank = places.filter(filled == 0)
    skipped.add(list(notes.values()), blank=len(blank))
    dropped = pl.concat([blank, pl.Series(list(notes), dtype=blank.dtype)])
    return block.filter(~pl.int_range(pl.len(), dtype=blank.dtype).is_in(dropped.implode()))


def is_prose(row: Row) -> bool:
    """Whether a row has no number, date or time in it."""
    return all(cell_kind(cell) in WORD + EMPTY for cell in row)


def _ends_in_total(block: pl.DataFrame) -> bool:
    """Whether the last row is the word Total, which no other row has there, and then numbers."""
    filled = [(place, str(cell).strip()) for place, cell in enumerate(block.row(-1)) if cell]
    if len(filled) < 2 or not _TOTAL.match(filled[0][1]):
        return False
    (place, word), *sums = filled
    once = (block.to_series(place).str.strip_chars() == word).sum() == 1
    return once and all(cell_kind(cell) in NUMBER + EMPTY for _, cell in sums)

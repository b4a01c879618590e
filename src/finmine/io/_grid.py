"""A table's cells before they are typed, whatever kind of file they came from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from finmine._core.errors import InputError
from finmine.io import _limits
from finmine.io._header import (
    GUARD,
    SAMPLE_ROWS,
    Header,
    Row,
    column_kinds,
    find_header,
)
from finmine.io._messages import named_together, no_rows
from finmine.io._strays import Skipped, without_notes, without_totals

Parse: TypeAlias = Callable[[Skipped, Collection[int], bool], Iterator[pl.DataFrame]]


@dataclass(frozen=True, eq=False)
class Grid:
    """One table: its header, and a way to go through its rows in blocks, any number of times.

    A block's columns are named "0", "1" and so on. They hold text, unless the source has types.
    `parse` may return as floats the columns that it is told are numbers. If those are only
    `guessed`, it does so only where no code, such as 007, would lose its spelling.
    """

    name: str
    form: str
    header: Header
    parse: Parse
    separator: str | None = None
    is_tidy: bool = False  # a frame or the like, in which every row is data
    categories: Collection[int] = field(default_factory=frozenset)

    def blocks(
        self, skipped: Skipped, numbers: Collection[int] = (), *, guessed: bool = False
    ) -> Iterator[pl.DataFrame]:
        """The rows of data, without the blank rows, notes and totals among and below them."""
        if not self.is_tidy:
            skipped.add(self.header.others)
        blocks = self.parse(skipped, numbers, guessed)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            if not self.is_tidy:
                block = without_notes(block, self.header, skipped)
                block = without_totals(block, self.header, skipped) if following is None else block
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
    return Grid(name, form, header, one_block(body))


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
    return Grid(name, form, header, one_block(_numbered(cells)), is_tidy=True)


def one_block(cells: pl.DataFrame) -> Parse:
    return lambda *_: iter([cells])


def joined(blocks: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Blocks one under another. A column that is text in any of them is text."""
    return blocks[0] if len(blocks) == 1 else pl.concat(blocks, how="diagonal_relaxed")


def unguarded(text: pl.Expr) -> pl.Expr:
    """Text without the apostrophe, or the ="…", that keeps a spreadsheet from changing it."""
    bare = text.str.replace(r"""^'([0-9]+)$|^="([^"]*)"$""", "$1$2")
    return bare.str.replace(GUARD, "$1")


def read_as(grids: Sequence[Grid]) -> list[str]:
    """A sentence for each form, such as an encoding and a separator, that these files have."""
    names: dict[str, list[str]] = {}
    for grid in grids:
        names.setdefault(grid.form, []).append(grid.name)
    return [f"{named_together(files)}: read as {form}." for form, files in names.items() if form]


def _numbered(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.rename({name: str(place) for place, name in enumerate(cells.columns)})


def _text_rows(cells: pl.DataFrame) -> list[Row]:
    top = cells.head(SAMPLE_ROWS).select(pl.all().cast(pl.String).fill_null(""))
    return [list(row) for row in top.iter_rows()]

"""Tables of rows and typed columns, whole or in batches."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

import polars as pl

from finmine._core.errors import InputError
from finmine._core.numbers import is_missing
from finmine._core.words import counted, listed
from finmine.io._column_types import ColumnType, column_types
from finmine.io._containers import as_grid, open_all
from finmine.io._grid import Grid, Skipped, named_together, no_rows, read_as, within_limits
from finmine.io._marks import unread_note
from finmine.io._reading import Reading, Source, checked
from finmine.io._roles import find_column


@dataclass(frozen=True, eq=False)
class Table:
    """A typed frame, and what was done to get it.

    `blanked` counts, for each column, the cells that could not be read as its type. `decimal` is
    the mark with which to read numbers from columns that were kept as text.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    blanked: Mapping[str, int] = field(default_factory=dict)
    skipped_lines: int = 0
    decimal: str = "."


def read_table(source: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
    """Read a table, with numbers and dates typed, codes kept as text, and null where missing.

    >>> read_table(pl.DataFrame({"id": ["007", "012"], "rate": ["10.5%", "n/a"]})).rows()
    [('007', 10.5), ('012', None)]
    """
    return load_table(source, **reading).frame


def load_table(source: Source, *, text: Collection[str] = (), **reading: Unpack[Reading]) -> Table:
    """Read a table with its notes. Columns named in `text`, in any case, are left as written.

    >>> load_table(pl.DataFrame({"id": ["1.50"], "n": ["1.50"]}), text=["ID"]).frame.rows()
    [('1.50', 1.5)]
    """
    reading = checked(reading)
    return table_of([as_grid(opened) for _, opened in open_all(source, reading)], text, reading)


def table_batches(
    source: Source, *, text: Collection[str] = (), **reading: Unpack[Reading]
) -> Iterator[Table]:
    """The rows of `load_table`, a few megabytes at a time, from a CSV file of any size.

    The file is read twice, first to settle the types. Each batch counts its own blanked cells.
    The first has the notes and the skipped lines of the whole table.
    """
    reading = checked(reading)
    grids = [as_grid(opened) for _, opened in open_all(source, reading, any_size=True)]
    skipped = Skipped()
    plan = _Plan.settled(grids, [grid.blocks(skipped) for grid in grids], text, reading)
    notes, lines = plan.notes(skipped), skipped.lines
    for file, grid in enumerate(grids):
        for block in grid.blocks(Skipped()):
            if block.height:
                batch = plan.read(file, [block])
                yield replace(batch, notes=(*notes, *batch.notes), skipped_lines=lines)
                notes, lines = [], 0


def table_of(grids: Sequence[Grid], text: Collection[str], reading: Reading) -> Table:
    """The grids, one under another, as one table."""
    skipped = Skipped()
    blocks = [list(within_limits(grid.name, grid.blocks(skipped))) for grid in grids]
    plan = _Plan.settled(grids, blocks, text, reading)
    tables = [plan.read(file, own) for file, own in enumerate(blocks)]
    return Table(
        pl.concat([table.frame for table in tables], how="vertical_relaxed"),
        (*plan.notes(skipped), *(note for table in tables for note in table.notes)),
        dict(sum((Counter(table.blanked) for table in tables), Counter())),
        skipped.lines,
        tables[0].decimal,
    )


@dataclass(frozen=True)
class _Plan:
    """For each file, the place and the type of each column, by the first file's name for it."""

    grids: Sequence[Grid]
    columns: Sequence[Mapping[str, tuple[int, ColumnType]]]
    decimal: str | None

    @staticmethod
    def settled(
        grids: Sequence[Grid],
        blocks: Sequence[Iterable[pl.DataFrame]],
        text: Collection[str],
        reading: Reading,
    ) -> "_Plan":
        files = []
        for grid, own in zip(grids, blocks, strict=True):
            names, written = grid.header.names, grid.header.written
            raw = {find_column(name, names, numbered=False) for name in text}
            types = column_types(
                grid, _not_empty(grid, own), {at for at in raw if at is not None}, reading
            )
            files.append(
                {
                    name: (at, typed)
                    for at, (name, typed) in enumerate(zip(names, types, strict=True))
                    if typed.kind != "empty" or any(written[at : at + 1])
                }
            )
        if not files[0]:
            raise no_rows(grids[0].name)
        columns = [
            _aligned(own, files[0], grid, grids[0]) for own, grid in zip(files, grids, strict=True)
        ]
        for name in columns[0]:
            kinds = {own[name][1].kind for own in columns}
            if len(kinds) > 1:
                kinds -= {
                    "empty",
                    *({"integer"} if "number" in kinds else {}),
                    *({"date"} if "time" in kinds else {}),
                }
                kind = kinds.pop() if len(kinds) == 1 else None
                for own in columns:
                    at, typed = own[name]
                    if kind or "typed" not in kinds:
                        own[name] = at, replace(typed, kind=kind or "text")
        return _Plan(grids, columns, reading.get("decimal"))

    def notes(self, skipped: Skipped) -> list[str]:
        doubts = [typed.doubt for own in self.columns for _, typed in own.values() if typed.doubt]
        commas = [grid.name for file, grid in enumerate(self.grids) if self._has_comma(file)]
        return [
            *read_as(self.grids),
            *skipped.notes(named_together([grid.name for grid in self.grids])),
            *([f"{named_together(commas)}: the decimal mark is a comma."] if commas else []),
            *doubts,
        ]

    def read(self, file: int, blocks: Sequence[pl.DataFrame]) -> Table:
        place, cells = self.grids[file].name, pl.concat(blocks)
        columns, blanked, notes, markers = [], {}, [], 0
        for name, (at, typed) in self.columns[file].items():
            written = cells.to_series(at)
            columns.append(typed.read(written).alias(name))
            if columns[-1].null_count() > written.null_count():
                lost = written.filter(columns[-1].is_null()).drop_nulls().cast(pl.String)
                unread = lost.to_frame().filter(~is_missing(pl.first())).to_series()
                markers += int((lost.str.strip_chars() != "").sum()) - len(unread)
                if len(unread):
                    blanked[name] = len(unread)
                    kind = "a date" if typed.kind in ("date", "time") else "a number"
                    notes.append(unread_note(place, name, len(unread), str(unread.min()), kind))
        if markers:
            notes.append(f"{place}: {counted(markers, 'cell')} said NA or the like, for missing.")
        decimal = self.decimal or ("," if self._has_comma(file) else ".")
        return Table(pl.DataFrame(columns), tuple(notes), blanked, decimal=decimal)

    def _has_comma(self, file: int) -> bool:
        return any(typed.decimal == "," for _, typed in self.columns[file].values())


def _not_empty(grid: Grid, blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    rows = 0
    for block in blocks:
        rows += block.height
        yield block
    if not rows:
        raise no_rows(grid.name)


def _aligned(
    columns: Mapping[str, tuple[int, ColumnType]], names: Collection[str], grid: Grid, first: Grid
) -> dict[str, tuple[int, ColumnType]]:
    """A file's columns under the first file's names, and in its order."""
    if columns.keys() == set(names):
        return {name: columns[name] for name in names}
    own = {name.casefold(): column for name, column in columns.items()}
    if differ := sorted(own.keys() ^ {name.casefold() for name in names}):
        raise InputError(
            f"{first.name} and {grid.name} cannot be one table: only one has {listed(differ)}. "
            "Give files with the same columns."
        )
    return {name: own[name.casefold()] for name in names}

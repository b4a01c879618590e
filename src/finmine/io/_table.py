"""Tables of rows and typed columns, whole or in batches."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

import polars as pl

from finmine._core.words import counted
from finmine._tabular.numbers import is_missing
from finmine.io._containers import as_grid, open_all
from finmine.io._grid import Grid, read_as, within_limits
from finmine.io._messages import named_together, unread_note
from finmine.io._reading import Reading, Source, checked
from finmine.io._strays import Skipped
from finmine.io._table_plan import FilePlan, likely_numbers, plan_files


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
    blocks = [grid.blocks(skipped, likely_numbers(grid, ()), guessed=True) for grid in grids]
    plans = plan_files(grids, blocks, text, reading)
    notes, lines = _notes(plans, skipped), skipped.lines
    for plan in plans:
        for block in filter(len, plan.grid.blocks(Skipped(), plan.plain_numbers)):
            batch = _typed(plan, block, reading)
            yield replace(batch, notes=(*notes, *batch.notes), skipped_lines=lines)
            notes, lines = [], 0


def table_of(grids: Sequence[Grid], text: Collection[str], reading: Reading) -> Table:
    """The grids, one under another, as one table."""
    skipped = Skipped()
    blocks = []
    for grid in grids:
        own = grid.blocks(skipped, likely_numbers(grid, text), guessed=True)
        blocks.append(list(within_limits(grid.name, own)))
    plans = plan_files(grids, blocks, text, reading)
    parts = [
        _typed(plan, _cells(plan, own), reading) for plan, own in zip(plans, blocks, strict=True)
    ]
    return Table(
        pl.concat([part.frame for part in parts], how="vertical_relaxed", rechunk=True),
        (*_notes(plans, skipped), *(note for part in parts for note in part.notes)),
        dict(sum((Counter(part.blanked) for part in parts), Counter())),
        skipped.lines,
        parts[0].decimal,
    )


def _cells(plan: FilePlan, blocks: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The blocks as one, cut again as text if a column of floats turned out to hold more."""
    dtypes = blocks[0].dtypes
    floats = {at for at, dtype in enumerate(dtypes) if dtype == pl.Float64}
    alike = all(block.dtypes == dtypes for block in blocks)
    if plan.grid.is_tidy or (alike and floats <= set(plan.plain_numbers)):
        return pl.concat(blocks)
    return plan.grid.cells(Skipped())


def _notes(plans: Sequence[FilePlan], skipped: Skipped) -> list[str]:
    commas = [plan.grid.name for plan in plans if plan.decimal == ","]
    return [
        *read_as([plan.grid for plan in plans]),
        *skipped.notes(named_together([plan.grid.name for plan in plans])),
        *([f"{named_together(commas)}: the decimal mark is a comma."] if commas else []),
        *(typed.doubt for plan in plans for typed in plan.types.values() if typed.doubt),
    ]


def _typed(plan: FilePlan, cells: pl.DataFrame, reading: Reading) -> Table:
    """Type some of a file's rows, and count the cells that become null."""
    place = plan.grid.name
    columns, blanked, notes, markers = [], {}, [], 0
    for name, typed in plan.types.items():
        written = cells.to_series(plan.places[name])
        columns.append(typed.read(written).alias(name))
        if columns[-1].null_count() == written.null_count():
            continue
        lost = written.filter(columns[-1].is_null()).drop_nulls().cast(pl.String)
        unread = lost.to_frame().filter(~is_missing(pl.first())).to_series()
        markers += int((lost.str.strip_chars() != "").sum()) - len(unread)
        if len(unread):
            blanked[name] = len(unread)
            kind = "a date" if typed.kind in ("date", "time") else "a number"
            notes.append(unread_note(place, name, len(unread), str(unread.min()), kind))
    if markers:
        notes.append(f"{place}: took {counted(markers, 'cell')} of NA or the like as missing.")
    decimal = reading.get("decimal") or plan.decimal
    return Table(pl.DataFrame(columns), tuple(notes), blanked, decimal=decimal)

"""One set of names and types for the columns of all the files that make a table."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine.io._column_types import ColumnType, Kind, column_types
from finmine.io._grid import Grid
from finmine.io._header import NUMBER
from finmine.io._messages import no_rows
from finmine.io._reading import Reading
from finmine.io._roles import column_place

_BARE = re.compile(r"[-+.0-9eE]*")
_WIDER: dict[Kind, Kind] = {"integer": "number", "date": "time"}


@dataclass(frozen=True)
class FilePlan:
    """Where one file has each of the table's columns, and how to read it there."""

    grid: Grid
    places: dict[str, int]
    types: dict[str, ColumnType]

    @property
    def plain_numbers(self) -> list[int]:
        """The columns that may as well be cut from the text as floats."""
        numbers = (
            name for name, typed in self.types.items() if typed.kind in ("integer", "number")
        )
        return [self.places[name] for name in numbers] if self.decimal == "." else []

    @property
    def decimal(self) -> str:
        return "," if any(typed.decimal == "," for typed in self.types.values()) else "."


def likely_numbers(grid: Grid, text: Collection[str]) -> set[int]:
    """The columns that start with nothing but bare numbers, and are not wanted as text."""
    header = grid.header
    others = {
        at for row in header.sample for at, cell in enumerate(row) if not _BARE.fullmatch(cell)
    }
    numbers = {at for at, kind in enumerate(header.kinds) if kind == NUMBER}
    return numbers - others - _raw_columns(grid, text)


def plan_files(
    grids: Sequence[Grid],
    blocks: Sequence[Iterable[pl.DataFrame]],
    text: Collection[str],
    reading: Reading,
) -> list[FilePlan]:
    """Go through each file's blocks once. The first file names and orders the columns."""
    plans = [_plan(grid, own, text, reading) for grid, own in zip(grids, blocks, strict=True)]
    plans = [_aligned(plan, plans[0]) for plan in plans]
    for name in plans[0].types:
        if kind := _common_kind({plan.types[name].kind for plan in plans}):
            for plan in plans:
                plan.types[name] = replace(plan.types[name], kind=kind)
    return plans


def _plan(
    grid: Grid, blocks: Iterable[pl.DataFrame], text: Collection[str], reading: Reading
) -> FilePlan:
    names, written = grid.header.names, grid.header.written
    types = column_types(grid, blocks, _raw_columns(grid, text), reading)
    # A separator at the end of each line makes a column with no name and no cells.
    kept = [
        at for at, typed in enumerate(types) if typed.kind != "empty" or any(written[at : at + 1])
    ]
    if not kept:
        raise no_rows(grid.name)
    return FilePlan(grid, {names[at]: at for at in kept}, {names[at]: types[at] for at in kept})


def _raw_columns(grid: Grid, text: Collection[str]) -> set[int]:
    places = (column_place(name, grid.header.names, numbered=False) for name in text)
    return {place for place in places if place is not None}


def _aligned(plan: FilePlan, first: FilePlan) -> FilePlan:
    spelling = str if plan.types.keys() == first.types.keys() else str.casefold
    own = {spelling(name): name for name in plan.types}
    if differ := sorted(own.keys() ^ set(map(spelling, first.types))):
        raise InputError(
            f"{first.grid.name} and {plan.grid.name} cannot be one table: only one has "
            f"{listed(differ)}. Give files with the same columns."
        )
    names = {name: own[spelling(name)] for name in first.types}
    places = {name: plan.places[as_written] for name, as_written in names.items()}
    types = {name: plan.types[as_written] for name, as_written in names.items()}
    return FilePlan(plan.grid, places, types)


def _common_kind(kinds: set[Kind]) -> Kind | None:
    """The kind that holds what all the files have, or None where each may keep its own."""
    if len(kinds) == 1 or "typed" in kinds:
        return None
    kinds -= {"empty", *(narrow for narrow, wide in _WIDER.items() if wide in kinds)}
    return kinds.pop() if len(kinds) == 1 else "text"

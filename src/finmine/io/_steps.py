"""Undated series that run down a table, beside a count of their steps or with none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine.io._cells.decimal_mark import read_numbers
from finmine.io._cells.grid import CellGrid, Skipped, read_as
from finmine.io._cells.header import DAY, NUMBER, WORD, Header
from finmine.io._cells.typed import FRAME
from finmine.io._errors import MAX_PANEL_CELLS, YEARS, named_together, naming, refuse_over
from finmine.io._options import Reading
from finmine.io._prices.tickers import as_tickers, tickers_in_names
from finmine.io._series import SeriesSet, stacked_if_equal
from finmine.io._vendors import STEP_NAMES, chosen_columns, find_role, name_key


@dataclass(frozen=True)
class StepLayout:
    """The places of the count of steps and of the ids, where there are any, and of the values."""

    step: int | None
    id: int | None
    values: tuple[int, ...]

    @property
    def roles(self) -> dict[int, str]:
        keys = {at: role for at, role in ((self.step, "step"), (self.id, "id")) if at is not None}
        return keys | dict.fromkeys(self.values, "value")


def step_layout(grid: CellGrid, columns: Mapping[str, str] | None) -> StepLayout | None:
    """One column of values beside ids, a column for each series, or a lone column of numbers."""
    header = grid.header
    chosen = chosen_columns(columns, header.names)
    if DAY in header.kinds:
        return None
    if header.kinds.strip() == NUMBER:
        return StepLayout(None, None, (header.kinds.index(NUMBER),))
    named = [at for at, name in enumerate(header.written) if name_key(name) in STEP_NAMES]
    if list(header.written[:1]) == [""] and len(header.kinds) == 2:  # pandas' index
        named.append(0)
    named = [chosen["date"]] if "date" in chosen else named
    step = next((at for at in named if _counts_steps(header, at)), None)
    if step is None:
        return None
    names = ["" if at == step else name for at, name in enumerate(header.written)]
    words = [at for at, kind in enumerate(header.kinds) if kind == WORD]
    ids = chosen.get("ticker", _named("ticker", names))
    ids = words[0] if ids is None and len(words) == 1 else ids
    numbers = [at for at, kind in enumerate(header.kinds) if kind == NUMBER and any(names[at:][:1])]
    value = chosen.get("close", _named("close", names))
    values = [at for at in numbers if at != ids] if value is None else [value]
    if not values or (ids is not None and len(values) > 1):
        return None
    return StepLayout(step, ids, tuple(values))


def series_of_steps(tables: Sequence[tuple[CellGrid, StepLayout]], reading: Reading) -> SeriesSet:
    """Each id's values in the order of its steps, with NaN at a step that it lacks."""
    grids = [grid for grid, _ in tables]
    place, notes = named_together([grid.name for grid in grids]), read_as(grids)
    rows = pl.concat(_long(grid, layout, reading, notes) for grid, layout in tables)
    usable = rows.drop_nulls().drop_nans().unique(maintain_order=True)
    if usable.is_empty():
        raise InputError(f"{place} has no values that can be read.")
    if duplicates := reading.get("duplicates"):
        end: Literal["first", "last"] = "first" if duplicates == "first" else "last"
        usable = usable.unique(["id", "step"], keep=end, maintain_order=True)
    _check_steps(usable, place)
    if skipped := rows.height - usable.height:
        notes.append(f"{place}: skipped {counted(skipped, 'value')}, blank or repeated.")
    ids, series = [], []
    for (name,), own in usable.group_by("id", maintain_order=True):
        ids.append(str(name))
        series.append(_spread(own["step"].to_numpy(), own["value"].to_numpy(), place))
    notes.append(f"{place}: no dates, and a row for each step.")
    return SeriesSet(stacked_if_equal(series), None, tuple(notes), ids, season=grids[0].season)


def _named(role: str, names: Sequence[str]) -> int | None:
    plain = find_role(role, names)
    return find_role(role, names, loose=True) if plain is None else plain


def _counts_steps(header: Header, place: int) -> bool:
    """Whether a column starts with whole numbers that are too small to be years."""
    cells = [cell.removesuffix(".0") for cell in header.column(place)]
    if not cells or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    return not all(YEARS[0] <= int(cell) <= YEARS[1] for cell in cells)


def _long(grid: CellGrid, layout: StepLayout, reading: Reading, notes: list[str]) -> pl.DataFrame:
    """One file as rows of id, step and value."""
    skipped, names = Skipped(), grid.header.names
    cells, rows = grid.numbered(skipped)
    places = [*layout.values, *([] if layout.step is None else [layout.step])]
    columns, unread = read_numbers(
        cells[:, places], [names[at] for at in places], grid.name, grid, reading.get("decimal")
    )
    notes += [*skipped.notes(grid.name), *unread]
    steps = rows.astype(np.float64) if layout.step is None else columns.pop()
    if layout.id is not None:
        ids = [pl.lit(as_tickers(cells.to_series(layout.id)))]
    elif len(columns) > 1 or grid.name == FRAME:
        ids = [pl.lit(names[at]) for at in layout.values]
    else:
        ids = [pl.lit(tickers_in_names([grid.name])[grid.name])]
    return pl.concat(
        pl.DataFrame({"step": steps, "value": values}).with_columns(id=name)
        for name, values in zip(ids, columns, strict=True)
    )


def _check_steps(rows: pl.DataFrame, place: str) -> None:
    twice = rows.filter(pl.len().over("id", "step") > 1)
    if twice.height:
        raise InputError(
            f"{place}: {twice['id'][0]} has two values at step {twice['step'][0]:g}. Keep one with "
            '`duplicates="first"` or `duplicates="last"`, or if they belong to different series, '
            f"name the column that says so with {naming('ticker')}."
        )


def _spread(steps: Floats, values: Floats, place: str) -> Floats:
    """Values on their own regular steps, which may go up by more than one."""
    offsets = np.rint(steps - steps.min()).astype(np.int64)
    offsets //= max(np.gcd.reduce(offsets), 1)
    advice = f"Check that the right column counts them, or name it with {naming('date')}."
    refuse_over(min(100 * len(values), MAX_PANEL_CELLS), offsets.max(), place, "steps", advice)
    series = np.full(offsets.max() + 1, np.nan)
    series[offsets] = values
    return series

"""Which columns of a table hold a series' steps, and which its label."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from finmine._core.errors import InputError
from finmine.io._grid import Grid
from finmine.io._header import DAY, EMPTY, NUMBER, WORD, Header
from finmine.io._messages import no_such_column
from finmine.io._roles import column_place, find_role

NO_LABEL = "none"
_FEWEST_STEPS = 8  # of a table that is taken for series without being asked
_FEWEST_NAMED_STEPS = 20  # x1 to x10 beside a target are more often ten measures
_MOST_SPREAD = 30


@dataclass(frozen=True)
class SeriesLayout:
    steps: list[int]
    label: int | None


def series_layout(grid: Grid, target: str | None) -> SeriesLayout:
    """The steps are the numbered or numeric columns. Ids and other text are left out."""
    header = grid.header
    steps = _numbered_columns(header) or [
        at
        for at, kind in enumerate(header.kinds)
        if kind in NUMBER + EMPTY and not (header.written and _is_id(header, at))
    ]
    if target is None:
        label = _named_label(header, steps) if header.written else _unnamed_label(grid)
    elif (label := column_place(target, header.names)) is None and target.lower() != NO_LABEL:
        # A file without names cannot have the name, so that is the user's word for its label.
        label = None if header.written else _unnamed_label(grid)
        if label is None:
            raise no_such_column(grid.name, target, header.names)
    steps = [place for place in steps if place != label]
    if len(steps) < 2 or DAY in header.kinds[:1] + header.kinds[steps[0] : steps[-1]]:
        raise InputError(
            f"{grid.name} does not have a series in each row. Expected a row of numbers for each "
            "series, with its label in the first or the last column."
        )
    return SeriesLayout(steps, label)


def looks_like_series(grid: Grid, target: str | None) -> bool:
    """Whether the columns are steps of one measure, and not a measure each."""
    header = grid.header
    try:
        steps = series_layout(grid, target).steps
    except InputError:
        return False
    if _is_ucr(grid) and header.kinds.count(WORD) <= 1:
        return True
    fewest = _FEWEST_NAMED_STEPS if header.written and target else _FEWEST_STEPS
    if len(steps) < fewest or len(header.kinds.rstrip(EMPTY)) - len(steps) > 3:
        return False
    if header.written and not _numbered_columns(header):
        return False
    sizes = np.abs(np.nan_to_num(header.numbers(steps))).max(axis=0)
    low, high = np.quantile(sizes[sizes > 0], [0.1, 0.9]) if sizes.any() else (1, 1)
    return len(steps) >= 60 or high <= _MOST_SPREAD * low


def _is_ucr(grid: Grid) -> bool:
    return not grid.header.written and grid.name.lower().removesuffix(".gz").endswith(".tsv")


def _is_id(header: Header, place: int) -> bool:
    name = header.written[place : place + 1]
    return not any(name) or any(find_role("ticker", name, loose=way) == 0 for way in (False, True))


def _numbered_columns(header: Header) -> list[int]:
    """The columns whose names differ only in their digits, if most are so: t1, t2, t3."""
    shapes = [re.sub(r"-?\d+(?:\.\d+)?", "#", name) for name in header.written]
    common = Counter(shape for shape in shapes if "#" in shape).most_common(1)
    if not common or 2 * common[0][1] <= len(shapes):
        return []
    return [place for place, shape in enumerate(shapes) if shape == common[0][0]]


def _named_label(header: Header, steps: list[int]) -> int | None:
    for loose in (False, True):
        if (place := find_role("label", header.written, loose=loose)) is not None:
            return place
    others = sorted(set(range(len(header.written))) - set(steps))
    cells = {at: header.column(at) for at in others if not _is_id(header, at)}
    repeating = [at for at, own in cells.items() if len(set(own)) < len(own)]
    if len(repeating) == 1:
        return repeating[0]
    all_numbered = not cells and _numbered_columns(header)
    return _whole_among_fractions(header, steps) if all_numbered else None


def _unnamed_label(grid: Grid) -> int | None:
    """Text at either end, or whole numbers at one end of series that are not whole."""
    header = grid.header
    kinds = header.kinds.rstrip(EMPTY)
    for end in (0, len(kinds) - 1) if kinds else ():
        if kinds[end] == WORD:
            return end
    if _is_ucr(grid):
        first = header.numbers([0])
        if not (first % 1 > 0).any():
            return 0
    return _whole_among_fractions(header, list(range(len(kinds))))


def _whole_among_fractions(header: Header, steps: list[int]) -> int | None:
    if len(steps) < 3:
        return None
    values = header.numbers([steps[0], steps[1], steps[-2], steps[-1]])
    whole = (values % 1 == 0).all(axis=0)
    for end, neighbour in ((0, 1), (3, 2)):
        # Rebased series all start at 0, 1 or 100. In a sorted file, so may the first labels.
        base = values[0, end]
        stays_near = (np.abs(values[:, neighbour] - base) < 0.2 * max(base, 1)).all()
        is_base = (values[:, end] == base).all() and stays_near
        if whole[end] and (values[:, neighbour] % 1 > 0).mean() > 0.5 and not is_base:
            return steps[0 if end == 0 else -1]
    return None

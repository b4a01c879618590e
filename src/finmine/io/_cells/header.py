"""Which of a file's first rows are titles, which names the columns, and where the data starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median_low

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._tabular.dates import CLOCK, DATE, RUN_TOGETHER
from finmine._tabular.frames import literal_name
from finmine._tabular.numbers import MISSING, number_pattern, parse_numbers
from finmine.io._vendors import find_role, role_of

NUMBER, DAY, TIME, WORD, EMPTY = "ndtw "
SAMPLE_ROWS = 120
GUARD = r"^'([=+\-@\t\r'])"  # the apostrophe that keeps a spreadsheet from running a cell

Row = Sequence[str]

_VOTERS = 7
_KEPT_ROWS = 30
_MOST_SUBHEADS = 3
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*$")
_PATTERNS = {
    DAY: re.compile(rf"(?!\s*[0-9][0-9,\s]*$)(?:{DATE}|{RUN_TOGETHER}$)", re.IGNORECASE),
    NUMBER: re.compile(f"{number_pattern('.')}|{number_pattern(',')}"),
    TIME: re.compile(rf"\s*{CLOCK}\s*$", re.IGNORECASE),
}


@dataclass(frozen=True)
class Header:
    """The top of a table.

    `written` is the row of names, empty if there is none. `others` are the other rows above the
    data, and `start` counts them all. `kinds` has a letter for what each column mostly holds.
    """

    written: Row
    others: Sequence[Row]
    start: int
    kinds: str
    sample: Sequence[Row]

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for every column: column_3 if it has none, age_2 for a second age."""
        names: dict[str, None] = {}
        for place, name in enumerate(padded(self.written, len(self.kinds)), start=1):
            name = literal_name(name) or f"column_{place}"
            if name in names:
                name = f"{name}_2" if f"{name}_2" not in names else f"{name}_{place}"
            while name in names:
                name += "_"
            names[name] = None
        return list(names)

    def column(self, place: int) -> list[str]:
        """The filled cells of one column of the sample."""
        cells = (row[place].strip() for row in self.sample if place < len(row))
        return [cell for cell in cells if cell.lower() not in MISSING]

    def numbers(self, places: Sequence[int]) -> Floats:
        """Some columns of the sample as rows × columns, without rows that have no number there."""
        rows = [padded(row, len(self.kinds)) for row in self.sample]
        cells = pl.Series([row[place] for row in rows for place in places], dtype=pl.String)
        values = parse_numbers(cells).to_numpy().reshape(len(rows), len(places))
        filled = values[~np.isnan(values).all(axis=1)]
        return filled if len(filled) else np.zeros((1, len(places)))


def cell_kind(cell: str) -> str:
    """What a cell looks like, without yet settling its decimal mark or its order of day and month.

    >>> [cell_kind(cell) for cell in ("1.234,5", "2 Jan 2024", "09:30", "36 months", "NA")]
    ['n', 'd', 't', 'w', ' ']
    """
    return NUMBER if _PLAIN.match(cell) else _kind(cell.strip()[:80])


def column_kinds(rows: Sequence[Row], width: int) -> str:
    """What each column holds in most of these rows."""
    kinds = []
    for column in zip(*(padded(row, width) for row in rows), strict=True):
        votes = "".join(map(cell_kind, column)).replace(EMPTY, "")
        kinds.append(max(NUMBER + DAY + TIME + WORD, key=votes.count) if votes else EMPTY)
    return "".join(kinds) or EMPTY * width


def find_header(rows: Sequence[Row]) -> Header:
    """Tell names from data by how each row differs in kind from the rows further down.

    >>> header = find_header([["Report"], ["day", "close"], ["", "USD"], ["2024-01-02", "1.5"]])
    >>> header.names, header.start
    (['day', 'close'], 3)
    """
    late = [row for row in rows[-3 * _VOTERS :] if any(row)] or rows
    late = [row for row in late if row[:1] and not row[0].startswith("# ")] or late
    most = max(map(_filled, late))
    voters = [row for row in late if 2 * _filled(row) > most] or late
    voters = voters[len(voters) // 2 :][-_VOTERS:]
    width = max(map(len, voters))
    kinds = column_kinds(voters, width)
    place = _names_row(rows, kinds, median_low(map(_filled, voters)))
    if place is None:
        start = next((at for at, row in enumerate(rows) if _is_data(row, kinds)), 0)
        return Header((), rows[:start], start, kinds, _kept(rows[start:]))
    start = place + 1
    while start < min(len(rows) - 1, place + 1 + _MOST_SUBHEADS):
        if not _is_subhead(rows[start], kinds, voters):
            break
        start += 1
    written = [name_in(cell) for cell in rows[place]]
    others = [*rows[:place], *rows[place + 1 : start]]
    return Header(written, others, start, kinds.ljust(len(written), EMPTY), _kept(rows[start:]))


def name_in(cell: str) -> str:
    """A name as it was meant: without stray spaces, or the apostrophe that guards a formula."""
    cell = cell.strip()
    return re.sub(GUARD, r"\1", cell) if cell.startswith("'") else cell


def text_row(cells: Sequence[object]) -> Row:
    """A row of a block as text, without stray spaces."""
    return ["" if cell is None else str(cell).strip() for cell in cells]


def padded(row: Row, width: int) -> Row:
    return row if len(row) == width else [*row[:width], *[""] * (width - len(row))]


def _names_row(rows: Sequence[Row], kinds: str, usual: int) -> int | None:
    """Of the well-filled rows above the first such row of data, the one most like names."""
    if not kinds.strip(WORD + EMPTY):  # among words alone, names differ in nothing from data
        return next((at for at, row in enumerate(rows) if _names_given(row) >= usual), None)
    above: list[int] = []
    for place, row in enumerate(rows):
        if 2 * _names_given(row) <= usual:
            continue
        if _is_data(row, kinds):
            if not above and _is_numbered_names(row, rows[place + 1 : place + 2]):
                return place
            break
        above.append(place)
    return max(above, key=lambda place: _likeness_to_names(rows[place], kinds), default=None)


def _names_given(row: Row) -> int:
    """The filled cells, and an empty first one, since pandas leaves its index unnamed."""
    filled = _filled(row)
    return filled + 1 if filled and not row[0].strip() else filled


def _likeness_to_names(row: Row, kinds: str) -> tuple[int, bool, int, bool]:
    """The signs that a row names the columns, with the surest first."""
    known_roles = len({role_of(cell) for cell in row} & {"date", "ticker", "close"})
    agree, differ = _agreement(row, kinds)
    is_unlike_data = len(differ) > agree
    distinct_cells = len(set(row) - {""})
    spans_the_table = len(row) >= len(kinds.rstrip(EMPTY))
    return known_roles, is_unlike_data, distinct_cells, spans_the_table


def _agreement(row: Row, kinds: str) -> tuple[int, list[int]]:
    """How many cells are of their column's kind, and where the others are. Words don't count."""
    agree, differ = 0, []
    for place, (cell, kind) in enumerate(zip(row, kinds, strict=False)):
        if kind not in WORD + EMPTY and (found := cell_kind(cell)) != EMPTY:
            if found == kind:
                agree += 1
            else:
                differ.append(place)
    return agree, differ


def _is_data(row: Row, kinds: str) -> bool:
    agree, differ = _agreement(row, kinds)
    # Over numeric tickers, only the cell above the dates gives a row of names away.
    dates_named = find_role("date", [row[at] for at in differ], loose=True) is not None
    named = dates_named or any(kinds[at] == DAY or role_of(row[at]) for at in differ)
    return agree > len(differ) and not named and not (kinds[0] == DAY and not row[0].strip())


def _is_numbered_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of numbers names the columns all the same, as in 0, 1, 2 or ticker, 2019."""
    if {role_of(row[0]), role_of(row[-1])} & {"ticker", "label"}:
        return not any(cells[:1] == row[:1] and cells[-1:] == row[-1:] for cells in below)
    from_zero_or_one = row[1:2] in (["0"], ["1"]) or row[:2] == ["1", "2"] or not row[0].isdecimal()
    return from_zero_or_one and _counts_up(row) and not any(map(_counts_up, below))


def _counts_up(row: Row) -> bool:
    """Whether the cells go up by one, except at the ends, which may name an id or a label."""
    inner = row[1:-1]
    if len(inner) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in inner):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(inner))


def _is_subhead(row: Row, kinds: str, data: Sequence[Row]) -> bool:
    """Whether a row under the names holds more names, a rule of dashes or units, and no data."""
    agree, differ = _agreement(row, kinds)
    has_more_names = any(role_of(row[at]) in ("date", "ticker") for at in differ)
    is_rule = len(kinds) > 2 and set("".join(row)) - set(" :") == {"-"}
    if has_more_names or is_rule:
        return True
    # A row of units has words where the data has values, and no word that the data has too.
    if agree or any(cell_kind(row[at]) != WORD for at in differ):
        return False
    words = [at for at, cell in enumerate(row[: len(kinds)]) if kinds[at] == WORD and cell.strip()]
    if any(row[at : at + 1] == other[at : at + 1] for at in words for other in data):
        return False
    return len(differ) > 1 or (len(differ) == 1 and not row[0].strip() and not words)


def _kept(rows: Sequence[Row]) -> list[Row]:
    """Few rows, as tuples, so that thousands of headers burden neither memory nor its collector."""
    return list(map(tuple, rows[:_KEPT_ROWS]))


def _filled(row: Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")


@lru_cache(maxsize=4096)
def _kind(cell: str) -> str:
    if cell.lower() in MISSING:
        return EMPTY
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.match(cell)), WORD)

"""Lines among and below the data that are not data: blank ones, notes and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from finmine._core.words import counted
from finmine.io._header import DAY, EMPTY, NUMBER, WORD, Header, Row, cell_kind
from finmine.io._messages import quoted

_TOTAL = re.compile(
    r"(?:(?:grand |sub)?totals?|summe|gesamt|合计|总计|合計)\s*(?:\(.*\))?:?$", re.IGNORECASE
)
# Among words, these could be a ticker or a category.
_SUMMARY = re.compile(
    r"(?:total|sum|average|avg|mean|median|min|max|count|mittelwert|moyenne|平均)\b", re.IGNORECASE
)
_FEW_ROWS = 20
_NOT_IN_AN_ID = r"[\s:\uff1a`*#]"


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


def is_prose(row: Row) -> bool:
    """Whether a row has no number, date or time in it."""
    return all(cell_kind(cell) in WORD + EMPTY for cell in row)


def without_notes(block: pl.DataFrame, header: Header, skipped: Skipped) -> pl.DataFrame:
    """Drop blank rows, the header when it comes again, and lines of prose."""
    # None of these has data in the last column, so that one column clears most blocks.
    last = max(len(header.kinds.rstrip(EMPTY)), 1) - 1
    probe = block.to_series(last)
    if probe.dtype == pl.String:
        suspect = probe.str.strip_chars().is_in(["", *header.written[last : last + 1]])
        places = suspect.fill_null(True).arg_true()
    elif probe.has_nulls():
        places = probe.is_null().arg_true()
    else:
        return block
    if places.is_empty():
        return block
    if len(places) > _FEW_ROWS:
        blank, places = _sifted(block, places, header)
    else:
        blank = places.clear()
    strays = {}
    for place, cells in zip(places, block[places].iter_rows(), strict=True):
        row = ["" if cell is None else str(cell).strip() for cell in cells]
        if _is_stray(row, header):
            strays[place] = row
    skipped.add(list(strays.values()), blank=len(blank))
    keep = np.ones(block.height, dtype=np.bool_)
    keep[blank.to_numpy()] = keep[list(strays)] = False
    return block if keep.all() else block.filter(keep)


def without_totals(block: pl.DataFrame, header: Header, skipped: Skipped) -> pl.DataFrame:
    """Drop last rows that have a word such as Total, as no other row has, and then numbers."""
    while block.height > 1:
        filled = [(place, str(cell).strip()) for place, cell in enumerate(block.row(-1)) if cell]
        if len(filled) < 2:
            break
        (place, word), *sums = filled
        among_values = header.kinds[place : place + 1] in (NUMBER, DAY)
        if not (_TOTAL.match(word) or (among_values and _SUMMARY.match(word))):
            break
        once = (block.to_series(place).str.strip_chars() == word).sum() == 1
        if not once or any(cell_kind(cell) not in NUMBER + EMPTY for _, cell in sums):
            break
        skipped.add([block.row(-1)])
        block = block.head(-1)
    return block


def _sifted(block: pl.DataFrame, places: pl.Series, header: Header) -> tuple[pl.Series, pl.Series]:
    """Of many rows, the blank ones, and the few others that are worth a closer look."""
    rows = block[places].select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    filled, first = rows.select(pl.sum_horizontal(pl.all() != "")).to_series(), rows.to_series()
    sparse = (first != "") & (filled <= _most_in_a_note(header))
    return places.filter(filled == 0), places.filter(sparse | first.is_in(header.written[:1]))


def _is_stray(row: Row, header: Header) -> bool:
    filled = len(row) - row.count("")
    if not filled or (header.written and row[: len(header.written)] == header.written):
        return True
    if not row[0] or filled > _most_in_a_note(header):
        return False
    could_be_id = header.kinds[0] not in NUMBER + DAY and not re.search(_NOT_IN_AN_ID, row[0])
    return not could_be_id and cell_kind(row[0]) == WORD and is_prose(row)


def _most_in_a_note(header: Header) -> int:
    """A note's commas may spread it over cells. Among rows of text alone, that would be a row."""
    width = len(header.kinds)
    return width // 2 if header.kinds.strip(WORD + EMPTY) else min(width - 1, 1)

"""Rows of totals, subtotals and averages, which sum up the data and are no part of it."""

import re

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._tabular.numbers import parse_numbers
from finmine.io._cells.header import DAY, EMPTY, NUMBER, WORD, Header, Row, cell_kind, text_row
from finmine.io._vendors import ALL_GROUPS, SUMMARY, TOTAL, TOTAL_WORDS, role_of

_LABEL_COLUMNS, _FIRST_COLUMNS = 3, 30  # a subtotal's label is in an early column of text
_MOST_LAST_ROWS = 12
_FEWEST_SUMMED = 4  # fewer numbers may add up by chance
_ROUNDING = 1e-3
_GROUP_TOTAL = "(?i)" + "|".join(rf"^\s*{word}\b|\b{word}\W*$" for word in TOTAL_WORDS)


def last_summaries(block: pl.DataFrame, above: pl.DataFrame, header: Header) -> list[int]:
    """The places of the last rows that have a word such as Total or Average, and then numbers.

    An "Average" may be a rating, and a "Total" a company. So it takes a word that no other row has,
    and that stands among numbers, or with a total, or beside the very means of the columns.
    """
    labels: dict[int, tuple[int, str]] = {}
    for place in reversed(
        range(max(block.height - _MOST_LAST_ROWS, 0 if above.height else 1), block.height)
    ):
        label = _label(text_row(block.row(place)), header)
        if label is None or not (TOTAL.match(label[1]) or SUMMARY.match(label[1])):
            break
        if (block.to_series(label[0]).str.strip_chars() == label[1]).sum() > 1:
            break
        labels[place] = label
    places = sorted(labels)
    is_total = any(TOTAL.match(word) for _, word in labels.values())
    for first in places:
        column, _ = labels[first]
        if _among_values(header, column) or is_total:
            return places[places.index(first) :]
        values = np.vstack([_numbers(above, header), _numbers(block.head(first + 1), header)])
        if role_of(header.names[column]) != "ticker" and _sums_up(values, means=True):
            return places[places.index(first) :]
    return [block.height - 1] if _ends_in_bare_sums(block, above, header) else []


def _ends_in_bare_sums(block: pl.DataFrame, above: pl.DataFrame, header: Header) -> bool:
    """Whether the last row has no label and only its columns' sums, as AutoSum leaves them.

    Of a long table only the last blocks are at hand, and its sums are at least theirs.
    """
    if not block.height or above.height + block.height <= _FEWEST_SUMMED:
        return False
    cells = list(zip(text_row(block.row(-1)), header.kinds, strict=False))
    filled = {kind for cell, kind in cells if cell}
    if filled != {NUMBER} or all(cell or kind == EMPTY for cell, kind in cells):
        return False
    values = np.vstack([_numbers(above, header), _numbers(block, header)])
    values = values[:, np.abs(values[-1]) > 0]
    last, sums = values[-1], np.nansum(values[:-1], axis=0)
    fits = np.isclose(last, sums, rtol=_ROUNDING, atol=0)
    if above.height:
        fits |= (last > sums) & (sums > 2 * np.nanmax(np.abs(values[:-1]), axis=0, initial=0))
    return bool(fits.size and fits.all() and (np.abs(values[:-1]) > 0).sum() >= _FEWEST_SUMMED)


def subtotals(block: pl.DataFrame, above: pl.DataFrame, header: Header) -> list[int]:
    """The places of rows such as "North Total", which stand among numbers or add up their groups.

    The first group may begin in the rows `above`.
    """
    labels = {}
    for place in _mentions_of_total(block, header):
        label = _label(text_row(block.row(place)), header)
        if label is not None and re.search(_GROUP_TOTAL, label[1]):
            labels[place] = label
    doubtful = [at for at, (column, _) in labels.items() if not _among_values(header, column)]
    if not doubtful:
        return list(labels)
    values = np.vstack([_numbers(above, header), _numbers(block, header)])
    ends = [above.height + place + 1 for place in labels]
    groups = [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    sums = [_sums_up(group) for group in groups if len(group) > 2]
    if sums and 2 * sum(sums) >= len(sums):
        return list(labels)
    return sorted(labels.keys() - set(doubtful))


def _mentions_of_total(block: pl.DataFrame, header: Header) -> list[int]:
    """A quick search, which clears most blocks. Dated prices under tickers have no totals."""
    if DAY in header.kinds and "ticker" in map(role_of, header.written):
        return []
    first = (block.to_series(at) for at in range(min(block.width, _FIRST_COLUMNS)))
    texts = [cells for cells in first if cells.dtype == pl.String][:_LABEL_COLUMNS]
    found = {place for cells in texts for place in cells.str.contains(_GROUP_TOTAL).arg_true()}
    return sorted(found)


def _label(row: Row, header: Header) -> tuple[int, str] | None:
    """The column and the text of a row's label, if the row has numbers and no date besides."""
    filled = [(at, cell, cell_kind(cell)) for at, cell in enumerate(row) if cell]
    words = [(at, cell) for at, cell, kind in filled if kind == WORD and not ALL_GROUPS.match(cell)]
    kinds = {kind for _, _, kind in filled}
    if not words or NUMBER not in kinds or not kinds <= {NUMBER, WORD, EMPTY}:
        return None
    if len(words) == 1 or _among_values(header, words[0][0]):
        return words[0]
    # A subtotal may keep its group's name beside it.
    return next((word for word in words if TOTAL.match(word[1])), None)


def _among_values(header: Header, column: int) -> bool:
    return header.kinds[column : column + 1] in (NUMBER, DAY)


def _numbers(block: pl.DataFrame, header: Header) -> Floats:
    """Rows × the columns of numbers."""
    places = [at for at, kind in enumerate(header.kinds) if kind == NUMBER]
    columns = [parse_numbers(block.to_series(at)).to_numpy() for at in places]
    return np.array(columns, dtype=np.float64).reshape(len(places), block.height).T


def _sums_up(rows: Floats, *, means: bool = False) -> bool:
    """Whether the last row has the sum, or the mean, of the others in most of its columns."""
    last, others = rows[-1], rows[:-1]
    sums = np.nansum(others, axis=0)
    fits = np.isclose(last, sums, rtol=_ROUNDING, atol=0)
    if means:
        counts = np.maximum(np.count_nonzero(~np.isnan(others), axis=0), 1)
        fits |= np.isclose(last, sums / counts, rtol=_ROUNDING, atol=0.005)
    telling = np.abs(last) > 0
    return bool(telling.any() and 2 * fits[telling].sum() >= telling.sum())

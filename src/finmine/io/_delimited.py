"""Text with a separator between its cells, as a grid."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from finmine._core.errors import InputError
from finmine.io import _limits
from finmine.io._body import Body, cell_limit
from finmine.io._files import Text
from finmine.io._grid import Grid
from finmine.io._header import SAMPLE_ROWS, Header, find_header
from finmine.io._messages import no_rows, quoted
from finmine.io._separator import SEPARATORS, find_separator, row_reader, split_apart

_SAMPLE_CHARS = 2**20
_COMMENT = ("#", "%")
_SEP_LINE = re.compile(r'"?sep=([,;:|\t ])', re.IGNORECASE)


def first_lines(text: Text) -> list[str]:
    """Enough of the top of a file to tell its layout, however long its opening comment."""
    lines, size, comments = [], 0, 0
    with text.open() as stream:
        for count, line in enumerate(text.lines(stream), start=1):
            lines.append(line)
            size += len(line)
            comments += comments == count - 1 and line.startswith(_COMMENT)
            if count - comments >= SAMPLE_ROWS or (size > _SAMPLE_CHARS and count >= 8):
                break
    return lines


def delimited_grid(text: Text, lines: Sequence[str], separator: str | None) -> Grid:
    """The table in a text file that starts with these lines."""
    if not any(map(str.strip, lines)):
        raise no_rows(text.name)
    if declared := _SEP_LINE.match(lines[0]):
        lines = ["\n", *lines[1:]]
    table = list(dropwhile(lambda line: line.startswith(_COMMENT), lines)) or lines
    separator = separator or (declared[1] if declared else find_separator(table))
    _limits.check_shape(text.name, 0, 0 if separator == " " else lines[-1].count(separator) + 1)
    reader = row_reader(lines, separator)
    with cell_limit(text.name, reader, 0):
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    width = max(map(len, rows))
    _limits.check_shape(text.name, 0, width)
    usual = len(rows[len(rows) // 2])
    header = find_header([*(split_apart(row, usual) for row in rows[:4]), *rows[4:]])
    header = _with_row_names(header, lines)
    if len(header.kinds) == 1 and all(re.search("[,;\t].*[,;\t]", row[0]) for row in rows if row):
        raise InputError(
            f"{text.name}: each line is one cell, such as {quoted(lines[-1])}. Check --separator, "
            "or in a spreadsheet split the text into columns and save it again."
        )
    body = Body(text, separator, header, ends[header.start - 1] if header.start else 0)
    form = f"{text.encoding} text separated by {SEPARATORS.get(separator, repr(separator))}"
    form += "" if header.written else ", with no header"
    return Grid(text.name, form, header, body, separator)


def _with_row_names(header: Header, lines: Sequence[str]) -> Header:
    """R numbers its rows, in quotes, in a first column for which its header has no cell."""
    numbered = len(lines) > 1 and lines[1].startswith('"1"')
    if numbered and len(header.written) == len(header.kinds) - 1 > 0:
        return replace(header, written=["", *header.written])
    return header

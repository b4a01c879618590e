"""How a sheet shows its cells, which calamine does not tell: percentages, errors and merges.

openpyxl would, but only by loading every cell as an object, which takes a hundred times as long
as reading the values. So the XML is skimmed, and only if it mentions any of the three.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from typing import TypeAlias
from xml.etree import ElementTree
from xml.parsers import expat

Rows: TypeAlias = dict[int, list[int]]  # for each column, from 0

_BUILT_IN_PERCENTAGES = ("9", "10")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell\s[^>]*?ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass(frozen=True)
class Looks:
    """Cells that are shown as percentages or hold errors, and merged ranges of rows and columns."""

    percentages: Rows = field(default_factory=lambda: defaultdict(list))
    errors: Rows = field(default_factory=lambda: defaultdict(list))
    merges: list[tuple[range, range]] = field(default_factory=list)


def sheet_looks(data: bytes, title: str) -> Looks | None:
    """The looks of a sheet in an .xlsx, .xls or .ods workbook. An .xlsb does not give them up."""
    if not data.startswith(b"PK"):
        return _xls_looks(data, title)
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            return _ods_looks(archive, title)
        return _xlsx_looks(archive, title) if "xl/workbook.xml" in archive.namelist() else None


def column_number(letters: str) -> int:
    """A column's place from 0.

    >>> column_number("A"), column_number("AB")
    (0, 27)
    """
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _is_percentage(number_format: str) -> bool:
    """A quoted or escaped % is only a suffix, and scales nothing."""
    return "%" in _LITERAL.sub("", number_format)


def _xlsx_looks(archive: zipfile.ZipFile, title: str) -> Looks:
    looks, styles, xml = Looks(), _percent_styles(archive), archive.read(_part(archive, title))
    for left, top, right, bottom in _MERGE.findall(xml) if b"mergeCell" in xml else ():
        columns = range(column_number(left.decode()), column_number(right.decode()) + 1)
        looks.merges.append((range(int(top) - 1, int(bottom)), columns))
    marks = [b't="e"', *(f's="{style}"'.encode() for style in styles)]
    if not any(mark in xml for mark in marks):
        return looks
    row, letters, cells_since = -1, "", 0  # a row or a cell may leave its place to be counted

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, letters, cells_since
        if tag == "c" or tag.endswith(":c"):
            if "r" in attributes:
                letters, cells_since = attributes["r"], 0
            else:
                cells_since += 1
            is_error = attributes.get("t") == "e"
            if is_error or attributes.get("s") in styles:
                column = column_number(letters.rstrip("0123456789")) + cells_since
                (looks.errors if is_error else looks.percentages)[column].append(row)
        elif tag == "row" or tag.endswith(":row"):
            row, letters, cells_since = int(attributes.get("r", row + 2)) - 1, "", 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml, True)
    return looks


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = dict.fromkeys(_BUILT_IN_PERCENTAGES, "%")
    for own in styles.iterfind("{*}numFmts/{*}numFmt"):
        formats[own.get("numFmtId", "")] = own.get("formatCode", "")
    used = (formats.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(place) for place, form in enumerate(used) if _is_percentage(form)}


def _part(archive: zipfile.ZipFile, title: str) -> str:
    """The name of a sheet's XML in the archive."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {
        sheet.get("name"): value
        for sheet in sheets
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[ids[title]]
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _xls_looks(data: bytes, title: str) -> Looks | None:
    import xlrd  # type: ignore[import-untyped]

    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, logfile=StringIO()
        )
        sheet = book.sheet_by_name(title)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError):  # calamine is more lenient
        return None
    formats = {key for key, own in book.format_map.items() if _is_percentage(own.format_str or "")}
    styles = {place for place, xf in enumerate(book.xf_list) if xf.format_key in formats}
    looks = Looks()
    for column in range(sheet.ncols):
        for row, kind in enumerate(sheet.col_types(column)):
            if kind == xlrd.XL_CELL_ERROR:
                looks.errors[column].append(row)
            elif styles and sheet.cell_xf_index(row, column) in styles:
                looks.percentages[column].append(row)
    looks.merges.extend((range(a, b), range(c, d)) for a, b, c, d in sheet.merged_cells)
    return looks


def _ods_looks(archive: zipfile.ZipFile, title: str) -> Looks:
    """OpenDocument writes an error as its text, and a run of like cells or rows once."""
    looks, xml = Looks(), archive.read("content.xml")
    if b'"percentage"' not in xml and b"-spanned=" not in xml:
        return looks
    row, is_wanted = 0, False
    for event, element in ElementTree.iterparse(BytesIO(xml), ("start", "end")):
        if element.tag == f"{_TABLE}table":
            is_wanted = event == "start" and element.get(f"{_TABLE}name") == title
        elif element.tag == f"{_TABLE}table-row" and event == "end":
            if is_wanted:
                rows = range(row, row + _count(element, "rows-repeated"))
                _add_ods_row(element, rows, looks)
                row = rows.stop
            element.clear()
    return looks


def _add_ods_row(cells: ElementTree.Element, rows: range, looks: Looks) -> None:
    left = 0
    for cell in cells:
        columns = range(left, left + _count(cell, "columns-repeated"))
        for column in columns if cell.get(f"{_OFFICE}value-type") == "percentage" else ():
            looks.percentages[column].extend(rows)
        if (height := _count(cell, "rows-spanned")) > 1:
            width = _count(cell, "columns-spanned")
            looks.merges.append((range(rows.start, rows.start + height), range(left, left + width)))
        left = columns.stop


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))

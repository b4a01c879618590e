"""What a reader accepts, and the settings for what a file does not tell."""

import codecs
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict

from finmine._core.errors import InputError, require_choice
from finmine._tabular.dates import DATE_ORDERS
from finmine.io._vendors import ROLES
from finmine.prices import Panel


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any: ...


FilePath: TypeAlias = str | PathLike[str]
Source: TypeAlias = FilePath | Sequence[FilePath] | Frame | Panel
"""A file, several, a folder, "-" for standard input, a frame, or for prices a Panel."""


class Reading(TypedDict, total=False):
    """Settings that every reader takes. Each is worked out from the file when None or left out.

    Attributes
    ----------
    encoding : str
        The name of a text encoding, such as "cp1252".
    separator : str
        The character between the cells, or "tab", "space", "comma" or "semicolon".
    decimal : {".", ","}
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}
        How to read a date such as 03/04/21.
    sheet : str or int
        A workbook's sheet, by name or by number from 1.
    columns : mapping of str to str
        The column that plays a role, such as `{"close": "Last"}`, by name or by number from 1.
    """

    encoding: str | None
    separator: str | None
    decimal: str | None
    date_order: str | None
    sheet: str | int | None
    columns: Mapping[str, str] | None


_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def checked(reading: Reading) -> Reading:
    """The settings in their standard spelling, or an error that says which one is wrong."""
    for setting in reading:
        require_choice("A reading setting", setting, list(Reading.__annotations__))
    if encoding := reading.get("encoding"):
        try:
            "".encode(codecs.lookup(encoding).name)
        except (LookupError, UnicodeError):
            raise InputError(
                f"`encoding` cannot be {encoding!r}. Give one such as cp1252 or utf-8."
            ) from None
    if separator := reading.get("separator"):
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(f'`separator` cannot be {separator!r}. Give one, such as ; or "tab".')
    if reading.get("decimal") not in (None, ".", ","):
        raise InputError(f'`decimal` cannot be {reading["decimal"]!r}. Choose "." or ",".')
    if order := reading.get("date_order"):
        require_choice("date_order", order, DATE_ORDERS)
    columns = {}
    for role, name in (reading.get("columns") or {}).items():
        role = "label" if role.lower() == "sector" else role.lower()
        require_choice("A column's role", role, ROLES)
        columns[role] = str(name)
    return {**reading, "separator": separator, "columns": columns}

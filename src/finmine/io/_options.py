"""What a reader accepts, and the settings for what a file does not tell."""

import codecs
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict
from zoneinfo import ZoneInfo

from finmine._core.errors import InputError, require_choice
from finmine._settings.reading import ReadingSettings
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
    date_format : str
        The form of the dates, as for `datetime.strptime`, such as "%d.%m.%Y".
    timezone : str
        The zone, such as "Asia/Tokyo", on whose clock to read times that state an offset.
    values : {"prices", "returns", "percent", "gross", "log", "log-percent"}
        What a file of prices holds. A rise of 1% is 0.01, 1, 1.01, 0.00995 or 0.995 as a return.
    duplicates : {"first", "last"}
        The row to keep where a stock has different closes for one day.
    sheet : str or int
        A workbook's sheet, by name or by number from 1.
    columns : mapping of str to str
        The column that plays a role, such as `{"close": "Last"}`, by name or by number from 1.
    """

    encoding: str | None
    separator: str | None
    decimal: str | None
    date_order: str | None
    date_format: str | None
    timezone: str | None
    values: str | None
    duplicates: str | None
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
    ReadingSettings(**reading)  # which checks each against its choices
    _check_dates(reading.get("date_format"), reading.get("timezone"))
    columns = {}
    for role, name in (reading.get("columns") or {}).items():
        role = "label" if role.lower() == "sector" else role.lower()
        require_choice("A column's role", role, ROLES)
        columns[role] = str(name)
    return {**reading, "separator": separator, "columns": columns}


def _check_dates(form: str | None, zone: str | None) -> None:
    try:
        if zone:
            ZoneInfo(zone)
    except (LookupError, OSError, ValueError):
        raise InputError(
            f"`timezone` cannot be {zone!r}. Give one such as Europe/Berlin or UTC."
        ) from None
    if form and not _has_year(form):
        raise InputError(f"`date_format` cannot be {form!r}. Give one such as %d.%m.%Y.")


def _has_year(form: str) -> bool:
    """Whether a format is sound, and reads the year that it writes."""
    try:
        return datetime.strptime(datetime(2024, 1, 1, tzinfo=UTC).strftime(form), form).year == 2024
    except (ValueError, re.error):
        return False

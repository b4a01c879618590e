"""What a reader accepts, and the settings for what a file does not tell."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict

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

    `decimal` is "." or ",". `date_order` is "dmy", "mdy" or "ymd". `sheet` is a name, or a number
    from 1. `columns` maps a role, such as "close", to the name of the column that plays it.
    """

    encoding: str | None
    separator: str | None
    decimal: str | None
    date_order: str | None
    sheet: str | int | None
    columns: Mapping[str, str] | None

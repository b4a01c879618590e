"""Settings for reading files, and the study that shows how they are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, cast

from finmine._settings.family import Settings, family, setting

if TYPE_CHECKING:
    from finmine.io import Reading, Source

FILES = "Files, folders, or - for standard input."


def _roles(pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise ValueError(f"{pair!r} is not ROLE=NAME, such as close=Last.")
    return dict(pair.split("=", 1) for pair in pairs)


@family
class ReadingSettings(Settings):
    """What a file does not tell. Each is worked out from the file when it is left out."""

    encoding: str | None = setting(
        "The files' encoding, if it is misdetected.", default=None, metavar="NAME"
    )
    separator: str | None = setting(
        "What separates the columns, such as ';'.", default=None, metavar="CHAR"
    )
    decimal: str | None = setting("The decimal mark.", default=None, choices=(".", ","))
    date_order: str | None = setting(
        "How to read a date such as 03/04/2021.", default=None, choices=("dmy", "mdy", "ymd")
    )
    date_format: str | None = setting(
        "The form of the dates, such as %d.%m.%Y.", default=None, metavar="FORMAT"
    )
    timezone: str | None = setting(
        "The zone whose clock dates the bars, such as Asia/Tokyo.", default=None, metavar="ZONE"
    )
    values: str | None = setting(
        "What the numbers are. A rise of 1% is 0.01 in returns, 1 in percent, 1.01 in gross and "
        "0.00995 in log.",
        default=None,
        choices=("prices", "returns", "percent", "gross", "log", "log-percent"),
    )
    duplicates: str | None = setting(
        "The row to keep where a day has two closes.", default=None, choices=("first", "last")
    )
    sheet: str | int | None = setting(
        "The sheet of a workbook to read.", default=None, metavar="NAME"
    )
    columns: Mapping[str, str] | None = setting(
        "Say which column has a role, such as close=Last.",
        default=None,
        flag="--column",
        metavar="ROLE=NAME",
        repeat=True,
        parse=_roles,
    )

    @property
    def reading(self) -> Reading:
        """Those that were given, as a reader's keywords."""
        values = {each.name: getattr(self, each.name) for each in fields(ReadingSettings)}
        return cast("Reading", {name: value for name, value in values.items() if value is not None})


@family
class LabelColumnSettings(Settings):
    """Where a file of series keeps its labels."""

    target: str | None = setting(
        "The column of labels in a file of series, or none.", default=None, metavar="COLUMN"
    )


@family
class InspectSettings(LabelColumnSettings, ReadingSettings):
    """Show how files are read: layout, columns, tickers, dates, gaps and skipped lines."""

    files: Source = setting(FILES, kw_only=False, source=True, repeat=True)

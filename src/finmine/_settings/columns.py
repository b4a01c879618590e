"""Settings for the columns of a table that a model learns from."""

from __future__ import annotations

from collections.abc import Sequence

from finmine._settings.family import Settings, family, setting


@family
class ColumnSettings(Settings):
    """Which columns to use, and how to take them."""

    exclude: str | Sequence[str] = setting(
        "Columns to leave out, by name or by a pattern such as last_*.",
        default=(),
        metavar="A,B",
        repeat=True,
    )
    include: str | Sequence[str] = setting(
        "Columns to keep, though they would be left out.", default=(), metavar="A,B", repeat=True
    )
    categorical: str | Sequence[str] = setting(
        "Columns of numbers that are really codes.", default=(), metavar="A,B", repeat=True
    )

"""Settings for choosing and cleaning prices."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING

from finmine._settings.family import Settings, family, setting, share
from finmine._settings.reading import FILES, ReadingSettings

if TYPE_CHECKING:
    from finmine.io import Source

MAX_MISSING = 0.04
FREQUENCIES = ("daily", "weekly", "monthly")


@family
class CleaningSettings(Settings):
    """The days to use, and the repairs to make."""

    start: str | date | None = setting(
        "The first day to use, such as 2021-01-31.", default=None, metavar="DATE"
    )
    end: str | date | None = setting("The last day to use.", default=None, metavar="DATE")
    actions: Source | None = setting(
        "Known splits. Columns: ticker, date, ratio.", default=None, source=True
    )
    max_missing: float = setting(
        "The share of days that a stock may lack and still count in full.",
        default=MAX_MISSING,
        least=0,
        most=1,
        parse=share,
        metavar="SHARE",
    )
    repair: bool = setting("Mend splits and bad prices.", default=True)


@family
class PricesSettings(CleaningSettings, ReadingSettings):
    """All that it takes to load a market."""

    prices: Source = setting(FILES, kw_only=False, source=True, repeat=True)
    frequency: str | None = setting(
        "Join the bars into days, weeks or months, and compare stocks on those.",
        default=None,
        choices=FREQUENCIES,
        shown="the file's; weekly returns across time zones",
    )
    sectors: Source | Mapping[str, str] | None = setting(
        "Known sectors. Columns: ticker, sector.", default=None, source=True
    )

"""Settings for the risk of holdings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from finmine._settings.cleaning import PricesSettings
from finmine._settings.family import family, setting
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.io import Source

HORIZON, LONGEST_HORIZON = 5, 260
LEVELS = (95, 99)
HOLDINGS = "What you hold. Columns: ticker, and value, shares or weight."


@family
class RiskSettings(PricesSettings, RunningSettings):
    """Measure what your holdings can lose, and where that risk sits."""

    holdings: Source | Mapping[str, float] = setting(HOLDINGS, source=True)
    horizon: int = setting(
        "Steps to look ahead.", default=HORIZON, least=1, most=LONGEST_HORIZON, metavar="H"
    )
    levels: str | float | Sequence[float] = setting(
        "The values at risk, in percent.", default=LEVELS, metavar="A,B"
    )

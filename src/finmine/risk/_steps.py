"""How far apart prices are, and their returns from one step to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Dates, Flags, Floats
from finmine.prices import SHORT_GAP, Gaps

_DAYS_A_YEAR, _TRADING_DAYS_A_YEAR = 365.25, 252
# The name of a step, and the most calendar days that it usually spans.
_UNITS = {"bar": 0.8, "day": 4, "week": 10, "month": 45, "quarter": 135}
_PERIODS = {
    "day": {5: "week", 21: "month", 63: "quarter", 252: "year"},
    "calendar day": {7: "week", 30: "month", 91: "quarter"},
    "week": {4: "4-week period", 13: "quarter", 52: "year"},
    "month": {3: "quarter", 12: "year"},
    "quarter": {4: "year"},
}
_MOST_WEEKDAYS = 330  # a year, with room for a short file that starts on a Monday
_WILD_MOVE = 12  # times a stock's mean move: about ten standard deviations


@dataclass(frozen=True)
class Spacing:
    """What one step is called, and how many make a year.

    >>> Spacing.of(np.arange("2020-01", "2024-02", dtype="datetime64[M]").astype("datetime64[D]"))
    Spacing(unit='month', per_year=12.0)
    """

    unit: str
    per_year: float

    @classmethod
    def of(cls, dates: Dates) -> Self:
        """The spacing of two or more rising dates."""
        days = np.diff(dates) / np.timedelta64(1, "D")
        usual = np.median(days)
        unit = next((unit for unit, most in _UNITS.items() if usual <= most), "step")
        return cls(unit, float(_DAYS_A_YEAR / days.mean()))

    @property
    def trading_days(self) -> float:
        """The length of a step."""
        return 1.0 if self.unit == "day" else _TRADING_DAYS_A_YEAR / self.per_year

    @property
    def periods(self) -> dict[int, str]:
        """The longer periods that have a name, by their steps, the shortest first."""
        has_weekends = self.unit == "day" and self.per_year > _MOST_WEEKDAYS
        return _PERIODS.get("calendar day" if has_weekends else self.unit, {})

    @property
    def longest_holiday(self) -> int:
        """The most steps that a listed stock may go without a price."""
        return max(int(SHORT_GAP / self.trading_days), 1)


def held_returns(close: Floats, observed: Flags) -> Floats:
    """Simple returns as a holder sees them, stocks × steps.

    Through a short gap the price stands still, and then makes the whole move: a line drawn across
    the gap would see the future, and smooth that move away. Any other gap is NaN.
    """
    gaps = Gaps.between(observed)
    gaps = gaps[gaps.is_short]
    prices = np.where(observed, close, np.nan)
    prices[gaps.cells()] = np.repeat(close[gaps.stock, gaps.start - 1], gaps.length)
    return prices[:, 1:] / prices[:, :-1] - 1


def known_mean(returns: Floats) -> Floats:
    """The mean of each column's known values, or NaN if it has none."""
    is_known = ~np.isnan(returns)
    counts = is_known.sum(axis=0)
    return returns.sum(axis=0, where=is_known) / np.where(counts > 0, counts, np.nan)


def winsorized(returns: Floats) -> Floats:
    """Cap each row's wildest moves, so that one takeover or bad price owns no correlation."""
    most = _WILD_MOVE * known_mean(np.abs(returns).T)[..., None]
    return returns.clip(-most, most)

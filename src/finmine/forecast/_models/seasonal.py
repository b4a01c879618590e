"""A fixed season: its indices, and the seasonal naive forecast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import require_count
from finmine.forecast._diagnostics import decompose
from finmine.forecast._models.base import BlockFit, Forecaster


@dataclass(frozen=True, eq=False)
class SeasonalIndices:
    """Series × phases. A series is its adjusted values times `factors`, plus `shifts`."""

    factors: Floats
    shifts: Floats

    @classmethod
    def of(cls, series: Floats, period: int, is_seasonal: Flags | bool = True) -> Self:
        """By classical decomposition: factors for a positive series, and shifts for any other."""
        factors, shifts = np.ones((len(series), period)), np.zeros((len(series), period))
        if period > 1 and series.shape[1] >= 2 * period:
            is_positive = series.min(axis=1) > 0
            if (rows := is_seasonal & is_positive).any():
                factors[rows] = np.exp(decompose(np.log(series[rows]), period).season[:, :period])
            if (rows := is_seasonal & ~is_positive).any():
                shifts[rows] = decompose(series[rows], period).season[:, :period]
        return cls(factors, shifts)

    def removed(self, series: Floats) -> Floats:
        """The series without their season."""
        phases = np.arange(series.shape[1]) % self.factors.shape[1]
        return np.ascontiguousarray((series - self.shifts[:, phases]) / self.factors[:, phases])

    def restored(self, adjusted: Floats, start: int) -> Floats:
        """Values from the time `start` on, with the season put back."""
        phases = (start + np.arange(adjusted.shape[1])) % self.factors.shape[1]
        return adjusted * self.factors[:, phases] + self.shifts[:, phases]


@dataclass(eq=False)
class SeasonalNaive(Forecaster):
    """The seasonal naive forecast: each series repeats its last season.

    Parameters
    ----------
    season : int, default 1
        The steps in a season. With 1, the forecast is the last value.
    n_jobs : int, optional
        The threads that fit the series. By default, one for each core.

    Attributes
    ----------
    models_ : list of str
        The name of each series' model. It is "Last value" for a constant or too short one.
    skipped_ : dict of int to str
        The rows that are forecast as NaN, each with its reason.
    n_features_in_ : int
        The steps of time that were fitted.

    References
    ----------
    Hyndman and Athanasopoulos (2021). Forecasting: Principles and Practice, 3rd edition. OTexts.

    Examples
    --------
    >>> SeasonalNaive(season=2).fit([[1, 5, 2, 6]]).predict(3).tolist()
    [[2.0, 6.0, 2.0]]
    """

    season: int = 1

    _is_quick = True

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)

    def _fewest_values(self) -> int:
        return self.season

    def _suits_logs(self) -> bool:
        return False

    def _fit(self, series: Floats, is_group: bool) -> BlockFit:
        return _Repeated(series[:, -self.season :].copy())


@dataclass(frozen=True, eq=False)
class _Repeated:
    cycle: Floats

    def forecast(self, horizon: int) -> Floats:
        return self.cycle[:, np.arange(horizon) % self.cycle.shape[1]]

    def names(self) -> list[str]:
        return ["Seasonal naive"] * len(self.cycle)

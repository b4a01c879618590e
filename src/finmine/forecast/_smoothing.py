"""Exponential smoothing: single, double, damped and Holt-Winters."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine.forecast._forecaster import Fit, Forecaster
from finmine.forecast._smoothing_search import ADDITIVE, DAMPED, MULTIPLICATIVE, NONE, search
from finmine.forecast._structure import decompose

_TRENDS = ("none", "linear", "damped")
_SEASONALITIES = ("none", "additive", "multiplicative")
_EXACT = 1e-22  # a mean square that is only rounding, so that the simplest exact form wins


@dataclass(eq=False)
class AutoETS(Forecaster):
    """Exponential smoothing, in the form that has the lowest AICc for each series.

    `season` is the period, or 1 for none. `trend` can be fixed at `none` (single smoothing),
    `linear` (double, Holt's) or `damped`, and `seasonality` at `none`, `additive` or
    `multiplicative` (Holt-Winters). A series with under two periods gets no season, and one that
    is not positive no multiplicative one. `models_` names error, trend and season.

    >>> model = AutoETS(season=2).fit([np.arange(20) + np.tile([9, 0], 10)])
    >>> model.predict(3).round(1).tolist()
    [[29.0, 21.0, 31.0]]
    """

    season: int = 1
    trend: str = "auto"
    seasonality: str = "auto"

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)
        require_choice("trend", self.trend, ("auto", *_TRENDS))
        require_choice("seasonality", self.seasonality, ("auto", *_SEASONALITIES))
        if self.season == 1 and self.seasonality in _SEASONALITIES[1:]:
            raise InputError(f"The seasonality {self.seasonality} needs a season, such as 12.")

    def _fewest_values(self) -> int:
        return 9

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        (count, n), size = series.shape, np.abs(series).mean(axis=1, keepdims=True)
        series = series / size
        period = self.season if n >= max(2 * self.season + 1, self.season + 10) else 1
        trends = _allowed(self.trend, _TRENDS)
        seasons = _allowed(self.seasonality, _SEASONALITIES) if period > 1 else [NONE]
        is_positive = series.min(axis=1) > 0
        mean_logs = np.where(is_positive, np.log(series).mean(axis=1), np.nan)
        if seasons == [MULTIPLICATIVE] and not is_positive.all():
            seasons = [ADDITIVE, MULTIPLICATIVE]
        starts = {season: _first_states(series, period, season) for season in seasons}

        best, forms = np.zeros((count, 8 + period)), np.zeros((count, 2), np.int64)
        least, places = np.full(count, np.inf), np.zeros((count, 4))
        for season, trend in product(seasons, trends):
            level, line, indices = starts[season]
            found = np.zeros_like(best)
            lines = line if trend else level
            search(series, mean_logs, lines, indices, trend, season, places, found)
            k = 3 + 2 * (trend != NONE) + (trend == DAMPED) + period * (season != NONE)
            aicc = n * np.log(found[:, 0] / n + _EXACT) + 2 * k * n / (n - k - 1)
            if season == ADDITIVE and self.seasonality == "multiplicative":
                aicc[is_positive] = np.inf
            wins = aicc < least
            least[wins], best[wins], forms[wins] = aicc[wins], found[wins], (trend, season)
        return _States(size, best, forms)


@dataclass(frozen=True, eq=False)
class _States:
    """For each series, its row from `search` and its trend and season."""

    size: Floats
    found: Floats
    forms: Ints

    def forecast(self, horizon: int) -> Floats:
        phi, level, slope = self.found.T[5:8, :, None]
        steps, seasons = np.arange(horizon), self.found[:, 8:]
        line = level + slope * (phi ** (steps + 1)).cumsum(axis=1)
        season = seasons[:, steps % seasons.shape[1]]
        multiplies = self.forms[:, 1:] == MULTIPLICATIVE
        return self.size * np.where(multiplies, line * season, line + season)

    def names(self) -> list[str]:
        return [
            f"ETS({'AM'[int(error)]},{('N', 'A', 'Ad')[trend]},{'NAM'[season]})"
            for error, (trend, season) in zip(self.found[:, 1], self.forms, strict=True)
        ]


def _allowed(choice: str, names: tuple[str, ...]) -> list[int]:
    return [code for code, name in enumerate(names) if choice in ("auto", name)]


def _first_states(series: Floats, period: int, season: int) -> tuple[Floats, Floats, Floats]:
    """The level line, the least-squares line and the seasonal indices of the whole series."""
    n = series.shape[1]
    if season == NONE:
        indices, adjusted = np.zeros((len(series), 1)), series
    elif season == ADDITIVE:
        indices = decompose(series, period).season
        adjusted = series - indices
    else:  # NaN for a series that is not positive, which then never wins
        indices = np.exp(decompose(np.log(np.where(series > 0, series, np.nan)), period).season)
        indices /= indices[:, :period].mean(axis=1, keepdims=True)
        adjusted = series / indices
    time = np.arange(n) - (n - 1) / 2
    mean, slope = adjusted.mean(axis=1), np.vecdot(adjusted, time) / (time @ time)
    level, line = (
        np.column_stack([mean, 0 * mean]),
        np.column_stack([mean + slope * time[0], slope]),
    )
    return level, line, np.ascontiguousarray(indices[:, :period])

"""ARIMA of a series without its season, for a season too long or a history too short for more."""

from dataclasses import dataclass

from finmine._core.arrays import Floats
from finmine._core.errors import require_count
from finmine.forecast._models.arima import AutoARIMA
from finmine.forecast._models.base import BlockFit, Drift, Forecaster
from finmine.forecast._models.seasonal import SeasonalIndices


@dataclass(eq=False)
class AdjustedARIMA(Forecaster):
    """Takes a fixed season out, forecasts the rest by `AutoARIMA`, and puts the season back."""

    season: int = 1

    _is_quick = True

    def _check_settings(self) -> None:
        require_count("season", self.season, most=400)

    def _fit(self, series: Floats, is_group: bool) -> BlockFit:
        indices = SeasonalIndices.of(series, self.season)
        is_short = series.shape[1] < AutoARIMA()._fewest_values()
        model = Drift() if is_short else AutoARIMA()
        return _Adjusted(model.fit(indices.removed(series)), indices)


@dataclass(frozen=True, eq=False)
class _Adjusted:
    model: Forecaster
    indices: SeasonalIndices

    def forecast(self, horizon: int) -> Floats:
        return self.indices.restored(self.model._unchecked(horizon), self.model.n_features_in_)

    def names(self) -> list[str]:
        return [f"{name}, seasonally adjusted" for name in self.model.models_]

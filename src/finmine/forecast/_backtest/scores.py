"""Running totals of a backtest's errors, by model, series, step and origin."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.forecast._backtest.config import BacktestConfig
from finmine.forecast._backtest.data import Observed
from finmine.forecast._backtest.walk import Forecast
from finmine.metrics import (
    LossComparison,
    compare_losses,
    interval_score,
    percentage_error,
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One origin's `points` (models × series × steps) beside the `actual` values."""

    day: int
    rows: Ints
    points: Floats
    actual: Floats


class BacktestScores:
    """The errors of a backtest. Each measure is a mean over the forecasts whose outcome is known.

    The measures are `mape` in percent, `mae`, and for each level, such as 80, the share
    `coverage_80` and the interval score `winkler_80`, in percent of the actual value.

    Parameters
    ----------
    config : BacktestConfig
        The settings of the backtest, which makes and fills this object.
    truth : Observed
        The actual values.
    n_series : int
        How many series there are.

    Attributes
    ----------
    measures : list of str
        The keys of `by_model`, `by_step`, `by_series` and `by_origin`.
    days : list of int
        The origins that were scored, as positions in time.
    latest : Outcome or None
        The forecasts of the last of them, beside what followed.
    """

    def __init__(self, config: BacktestConfig, truth: Observed, n_series: int) -> None:
        self.days: list[int] = []
        self.latest: Outcome | None = None
        self.measures = ["mape", "mae"] + [
            f"{measure}_{level:g}" for measure in ("coverage", "winkler") for level in config.levels
        ]
        shape = (2, len(self.measures), len(config.names))  # sums, then counts
        self._config, self._truth = config, truth
        self._by_series, self._by_step = (
            np.zeros((*shape, n_series)),
            np.zeros((*shape, config.horizon)),
        )
        self._by_origin: list[Floats] = []

    def add(self, made: Forecast) -> None:
        """Score a forecast against what followed it."""
        origin, rows = made.origin, made.origin.recent.rows
        actual = self._truth.after(origin.day, rows, origin.last, self._config.horizon)
        if actual is None or np.isnan(actual).all():
            return
        low, high = made.bounds()
        percent = 100 / np.where(actual == 0, np.nan, np.abs(actual))
        ends = zip(low, high, self._config.levels, strict=True)
        scores = np.array(
            [
                percentage_error(actual, made.points),
                np.abs(actual - made.points),
                *np.where(np.isnan(actual), np.nan, (low <= actual) & (actual <= high)),
                *(interval_score(actual, *interval) * percent for interval in ends),
            ]
        )
        known = ~np.isnan(scores)
        totals = np.array([np.where(known, scores, 0), known])
        self._by_series[..., rows] += totals @ np.ones(self._config.horizon)
        by_step = np.ones(len(rows)) @ totals
        self._by_step += by_step
        self._by_origin.append(by_step.sum(axis=-1))
        self.days.append(origin.day)
        self.latest = Outcome(origin.day, rows, made.points, actual)

    @property
    def count(self) -> int:
        """How many forecasts of each model were scored."""
        return int(self._by_step[1, 1, 0].sum())

    @property
    def by_model(self) -> dict[str, Floats]:
        """Each measure for each model."""
        return self._means(self._by_step.sum(axis=-1))

    @property
    def by_step(self) -> dict[str, Floats]:
        """Each measure as models × steps."""
        return self._means(self._by_step)

    @property
    def by_series(self) -> dict[str, Floats]:
        """Each measure as models × series."""
        return self._means(self._by_series)

    @property
    def by_origin(self) -> dict[str, Floats]:
        """Each measure as models × origins."""
        return self._means(
            np.stack(self._by_origin, axis=-1) if self.days else self._by_step[..., :0]
        )

    def against_last_value(self, measure: str = "mape") -> list[LossComparison]:
        """Each model's test against the last value."""
        losses = self.by_origin[measure]
        return [compare_losses(loss, losses[0], self._config.overlap) for loss in losses]

    def _means(self, totals: Floats) -> dict[str, Floats]:
        sums, counts = totals
        return dict(zip(self.measures, sums / np.where(counts > 0, counts, np.nan), strict=True))

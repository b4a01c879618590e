"""The forecasts that every other has to beat."""

from dataclasses import dataclass

from finmine._core.arrays import Floats
from finmine.forecast._forecaster import Fit, Forecaster, Line


@dataclass(eq=False)
class LastValue(Forecaster):
    """Each series stays where it is.

    >>> LastValue().fit([[1, 2, 4]]).predict(2).tolist()
    [[4.0, 4.0]]
    """

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        return Line(series[:, -1])


@dataclass(eq=False)
class Drift(Forecaster):
    """Each series goes on by its mean change.

    >>> Drift().fit([[1, 2, 4]]).predict(2).tolist()
    [[5.5, 7.0]]
    """

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        return Line(series[:, -1], (series[:, -1] - series[:, 0]) / (series.shape[1] - 1), "Drift")

"""Measures of groups. Those of forecasts and models are imported by their module's name."""

from finmine.metrics._agreement import Agreement, Confusion, adjusted_rand, agreement, confusion
from finmine.metrics._comovement import GroupCorrelation, within_group_correlation
from finmine.metrics._validity import Validity, scatter, silhouettes, validity

__all__ = [
    "Agreement",
    "Confusion",
    "GroupCorrelation",
    "Validity",
    "adjusted_rand",
    "agreement",
    "confusion",
    "scatter",
    "silhouettes",
    "validity",
    "within_group_correlation",
]

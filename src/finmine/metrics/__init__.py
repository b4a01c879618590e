"""Measures of groups, and of models that tell good from bad."""

from finmine.metrics._agreement import Agreement, Confusion, adjusted_rand, agreement, confusion
from finmine.metrics._comovement import GroupCorrelation, within_group_correlation
from finmine.metrics._decisions import Decisions, accuracy_z_test, decisions, holm, mcnemar, wilson
from finmine.metrics._ranking import Auc, auc, brier, calibration, delong, roc_curve
from finmine.metrics._validity import Validity, scatter, silhouettes, validity

__all__ = [
    "Agreement",
    "Auc",
    "Confusion",
    "Decisions",
    "GroupCorrelation",
    "Validity",
    "accuracy_z_test",
    "adjusted_rand",
    "agreement",
    "auc",
    "brier",
    "calibration",
    "confusion",
    "decisions",
    "delong",
    "holm",
    "mcnemar",
    "roc_curve",
    "scatter",
    "silhouettes",
    "validity",
    "wilson",
    "within_group_correlation",
]

"""Measures of groups, and of models that tell good from bad."""

from finmine._core.lazy import lazy_exports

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

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

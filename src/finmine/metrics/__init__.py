"""Measures of groups, and of models that tell good from bad."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Agreement",
    "Auc",
    "CalibrationBands",
    "Confusion",
    "Decisions",
    "GroupCorrelation",
    "Validity",
    "adjusted_rand",
    "agreement",
    "auc",
    "calibration",
    "confusion",
    "decisions",
    "delong",
    "holm",
    "mcnemar",
    "silhouettes",
    "validity",
    "wilson",
    "within_group_correlation",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

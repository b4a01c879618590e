"""Distances between series, behind one `pairwise`."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "EROS_WEIGHTINGS",
    "METRICS",
    "Metric",
    "WarpingPath",
    "Window",
    "eros_weights",
    "pairwise",
    "warping_path",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

"""Distances between series, behind one `pairwise`."""

from finmine.distance._band import Window
from finmine.distance._eros import EROS_WEIGHTINGS, eros_weights
from finmine.distance._pairwise import METRICS, pairwise
from finmine.distance._path import WarpingPath, warping_path

__all__ = [
    "EROS_WEIGHTINGS",
    "METRICS",
    "WarpingPath",
    "Window",
    "eros_weights",
    "pairwise",
    "warping_path",
]

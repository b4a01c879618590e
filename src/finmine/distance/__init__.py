"""Distances between series, behind one `pairwise`."""

from finmine.distance._band import Window
from finmine.distance._pairwise import METRICS, pairwise
from finmine.distance._path import WarpingPath, warping_path

__all__ = ["METRICS", "WarpingPath", "Window", "pairwise", "warping_path"]

"""For the packages that have yet to take these from `finmine._series`."""

from finmine._series import PackedSeries, as_floats, pack

__all__ = ["WARPS", "Packed", "as_floats", "pack"]

Packed = PackedSeries
WARPS = ("dtw", "dtw_per_step")

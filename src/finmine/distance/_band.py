"""The Sakoe-Chiba band: how far from the diagonal a warping path may stray."""

from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.errors import InputError

Window: TypeAlias = int | float | None


def require_window(window: object) -> None:
    """Refuse anything but None, a whole number of steps, or a fraction from 0 to 1."""
    if window is None:
        return
    if isinstance(window, Real) and not isinstance(window, bool):
        size = float(window)
        if size >= 0 and (size <= 1 or size.is_integer()):
            return
    raise InputError(
        f"`window` cannot be {window!r}. Give a radius in steps (such as 25), "
        "a fraction of the length (such as 0.1), or None for no band."
    )


def band_radii(window: Window, lengths: Ints) -> Ints:
    """The radius in steps for series of these lengths. A pair takes the greater of its two.

    >>> band_radii(0.1, np.array([9, 252])).tolist(), band_radii(25, np.array([9, 252])).tolist()
    ([0, 25], [9, 25])
    """
    if window is None:
        return lengths
    if isinstance(window, Integral) or window > 1:
        return np.minimum(lengths, min(int(window), int(lengths.max())))
    return np.floor(lengths * float(window) + 1e-9).astype(np.int64)  # 0.29 × 100 is 28.999…

"""Thresholds that print exactly."""

import math


def plain_cut(below: float, above: float) -> float:
    """A short decimal that parts two neighbouring values: `below <= cut < above`.

    A model that tests this very number agrees with a reader who applies its printed form.

    >>> plain_cut(41.2371, 42.9113), plain_cut(1180, 1390), plain_cut(2, 3)
    (42.0, 1300.0, 2.0)
    """
    below, above = float(below), float(above)
    quarter = above / 4 - below / 4
    if quarter > 0 and not (below.is_integer() and above - below <= 1):
        coarsest = -math.floor(math.log10(quarter)) - 1
        for digits in range(max(coarsest, -307), coarsest + 3):
            cut = round(below / 2 + above / 2, digits)
            if below + quarter <= cut <= above - quarter and cut < above:
                return cut + 0.0
    return below

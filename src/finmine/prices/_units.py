"""Prices that slip into another unit for a while, such as pence for pounds, and come back."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.prices._jumps import ABSURD, Change

_REAL_MOVE = np.log10(1.4)  # that may come on top of a change of unit


def mend_units(values: Floats, field: str) -> list[Change]:
    """Put each stock's strays back in its usual unit, in place.

    Only days with the usual unit on both sides are mended, so both legs of a round trip go, or
    neither. A change that lasts to either end is left to be judged as a split.
    """
    changes = []
    highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    for stock in np.flatnonzero(highest > ABSURD * lowest).tolist():
        days = np.flatnonzero((values[stock] > 0) & (values[stock] < np.inf))
        powers = _powers_of_ten(values[stock, days])
        for day, power in zip(days[powers != 0].tolist(), powers[powers != 0], strict=True):
            before, factor = float(values[stock, day]), 10.0**power
            values[stock, day] /= factor
            reason = f"The {field} is in another unit, {factor:g} times its usual one: restated."
            changes.append(Change(stock, day, "spike", before, np.nan, reason, field))
    return changes


def _powers_of_ten(prices: Floats) -> Ints:
    """By how many powers of ten each price is off its usual unit, inside a round trip.

    >>> _powers_of_ten(np.array([5, 510, 520, 5.1, 5.2, 5.3, 0.05])).tolist()
    [0, 2, 2, 0, 0, 0, 0]
    """
    if not len(prices):
        return np.zeros(0, np.int64)
    moves = np.diff(np.log10(prices), prepend=np.log10(prices[0]))
    steps = moves.round().astype(np.int64)
    steps[(np.abs(steps) < 2) | (np.abs(moves - steps) > _REAL_MOVE)] = 0
    powers = steps.cumsum()
    powers -= powers.min()
    powers -= np.bincount(powers).argmax()
    usual = np.flatnonzero(powers == 0)
    powers[: usual[0]] = powers[usual[-1] :] = 0
    return powers

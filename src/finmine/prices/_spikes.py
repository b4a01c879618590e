"""Telling a one-day bad price from a real move."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.prices._gaps import first_and_last
from finmine.prices._jumps import Jumps
from finmine.prices._panel import Panel

ABSURD = 60  # two prices of one day cannot both be right if one is this many times the other
_FAR = 8  # ordinary moves that a bad price lies from its neighbours, at least
_NEAR = 5  # ordinary moves that two days' real change stays within
_QUIET, _SURGE = 1.5, 3  # times the usual volume: a day like any other, and a day of news
_HABIT, _HABIT_SHARE = 3, 0.015  # peaks that come this often are a season, not bad prices


def find_spikes(jumps: Jumps, panel: Panel) -> tuple[Ints, Ints, Floats]:
    """The stock and the day of each bad close, and the log of how many times too large it is."""
    size = np.abs(jumps.size)
    is_absurd = size > np.log(ABSURD)
    is_pair = (np.roll(jumps.stock, -1) == jumps.stock) & (np.roll(jumps.previous, -1) == jumps.day)
    ordinary_change = np.clip(_NEAR * jumps.ordinary, size / 10, size / 4)
    left_over = np.abs(jumps.size + np.roll(jumps.size, -1))
    comes_back = is_pair & (left_over < np.where(is_absurd, size / 2, ordinary_change))

    # A decimal slip, or pence for pounds.
    is_slip = np.abs(size - np.round(size / np.log(10)) * np.log(10)) < ordinary_change
    volume = jumps.volumes(panel.volume)[0]
    # A stock locked at its exchange's daily limit, often 20%, is quiet too.
    is_unnoticed = (size > np.log(1.3)) & (volume < _QUIET)
    is_unnoticed |= (size > np.log(1.8)) & ~(volume > _SURGE)
    times = np.bincount(jumps.stock, comes_back & is_unnoticed & ~is_slip)[jumps.stock]
    is_unnoticed &= times < max(_HABIT, _HABIT_SHARE * len(panel.dates))
    is_unreal = is_absurd | ((size > _FAR * jumps.ordinary) & (is_slip | is_unnoticed))
    off_range = _is_off_range(panel, jumps.stock, jumps.day, jumps.size)
    is_bad = comes_back & (is_unreal | off_range)
    is_bad &= ~_is_way_back(is_bad)

    # The first and the last price have one neighbour, so they need more: a split looks the same.
    first, last = first_and_last(~np.isnan(panel.close[jumps.stock]))
    is_free = ~is_bad & ~np.roll(is_bad, 1)
    is_absurd &= is_slip
    ends_bad = is_free & (jumps.day == last) & (is_absurd | off_range)
    starts_bad = is_free & ~ends_bad & (jumps.previous == first)
    starts_bad &= is_absurd | _is_off_range(panel, jumps.stock, jumps.previous, -jumps.size)

    found = is_bad | ends_bad | starts_bad
    day = np.where(starts_bad, jumps.previous, jumps.day)
    return jumps.stock[found], day[found], np.where(starts_bad, -jumps.size, jumps.size)[found]


def _is_way_back(is_bad: Flags) -> Flags:
    """In a chain such as good, bad, good, bad, good, every second jump returns to a good price."""
    position = np.arange(len(is_bad))
    chain_start = np.maximum.accumulate(np.where(is_bad, 0, position + 1))
    return is_bad & ((position - chain_start) % 2 == 1)


def _is_off_range(panel: Panel, stock: Ints, day: Ints, error: Floats) -> Flags:
    """Whether the day's own high and low stayed with the neighbours, while the close left."""
    if panel.high is None or panel.low is None:
        return np.zeros(len(stock), bool)
    bound = np.where(error > 0, panel.high[stock, day], panel.low[stock, day])
    beyond = np.log(panel.close[stock, day] / np.where(bound > 0, bound, np.nan)) / error
    return (beyond > 0.5) & (beyond < 1.5)

"""Telling a one-day bad price from a real move."""

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.prices._gaps import first_and_last
from finmine.prices._jumps import Jumps
from finmine.prices._panel import Panel

_FAR = 8  # ordinary moves that a bad price lies from its neighbours, at least
_NEAR = 5  # ordinary moves that two days' real change stays within
_SURGE = 3  # times the usual volume that marks a day of news


def find_spikes(jumps: Jumps, panel: Panel) -> tuple[Ints, Ints, Floats]:
    """The stock and the day of each bad close, and the log of how many times too large it is."""
    size, is_far = np.abs(jumps.size), np.abs(jumps.size) > _FAR * jumps.ordinary
    is_pair = (np.roll(jumps.stock, -1) == jumps.stock) & (np.roll(jumps.previous, -1) == jumps.day)
    left_over = np.abs(jumps.size + np.roll(jumps.size, -1))
    comes_back = is_pair & (left_over < np.minimum(_NEAR * jumps.ordinary, size / 4))
    comes_back |= is_pair & (left_over < size / 10)

    # A decimal slip, or pence for pounds.
    decades = np.round(size / np.log(10))
    is_slip = (decades > 0) & (np.abs(size - decades * np.log(10)) < _NEAR * jumps.ordinary)
    is_news = jumps.volumes(panel.volume)[0] > _SURGE
    is_vast = is_far & (size > np.log(1.8)) & (is_slip | ~is_news)
    off_range = _is_off_range(panel, jumps.stock, jumps.day, jumps.size)
    is_bad = comes_back & (is_vast | off_range)
    is_bad &= ~_is_way_back(is_bad)

    # The first and the last price have one neighbour, so they need more: a split looks the same.
    first, last = first_and_last(~np.isnan(panel.close[jumps.stock]))
    is_free = ~is_bad & ~np.roll(is_bad, 1)
    is_absurd = is_slip & (decades > 1)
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

"""Large moves between one price and the next, and the facts that tell their causes apart."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.parallel import spans
from finmine.prices._gaps import Gaps
from finmine.prices._transforms import log_returns

_SMALLEST = 1.2  # a 5-for-4 split on a day when the stock also rose
_WINDOW = 30  # bars on each side that show what is ordinary
_MARKET_SAMPLE = 100  # stocks whose median move stands for the market's
_FEWEST_FOR_MARKET = 5
_MEDIAN_TO_DEVIATION = 1.4826
_CALMEST = 0.01  # even a calm stock moves this much on an ordinary day


@dataclass(frozen=True, eq=False)
class Jumps:
    """Moves from the close of `previous` to that of `day`, in order of stock and day.

    `size` is the log of the move, `market` the median stock's over the same days, and `ordinary`
    the deviation of the stock's log returns around then.
    """

    stock: Ints
    previous: Ints
    day: Ints
    size: Floats
    market: Floats
    ordinary: Floats

    def __getitem__(self, keep: Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[keep] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.stock)

    def on_the_day(self, values: Floats | None) -> Floats:
        """A field on the day of each jump, or NaN where the file lacks it."""
        if values is None:
            return np.full(len(self), np.nan)
        found = values[self.stock, self.day]
        return np.where(found > 0, found, np.nan)

    def aftermath(self, close: Floats) -> Floats:
        """The log returns of the three bars after each jump."""
        return log_returns(_window(close, self.stock, self.day, 4))

    def volumes(self, volume: Floats | None) -> tuple[Floats, Floats]:
        """Volume on the day, and its median from then on, as multiples of the median before."""
        if volume is None:
            return self.on_the_day(None), self.on_the_day(None)
        before = _median(_window(volume, self.stock, self.previous + 1 - _WINDOW, _WINDOW))
        after = _median(_window(volume, self.stock, self.day, _WINDOW))
        return self.on_the_day(volume) / before, after / before


def find_jumps(close: Floats) -> Jumps:
    """Find the large moves in stocks × days of positive closes, also those across a gap."""
    n_stocks, n_days = close.shape
    gaps = Gaps.between(~np.isnan(close))
    gaps = gaps[gaps.is_inner]
    gaps = gaps[_is_large(close[gaps.stock, gaps.stop] / close[gaps.stock, gaps.start - 1])]
    found = [np.array([gaps.stock, gaps.start - 1, gaps.stop])]
    for block in spans(n_stocks, 64):
        large = np.flatnonzero(_is_large(close[block, 1:] / close[block, :-1]))
        row, day = np.divmod(large, n_days - 1)
        found.append(np.array([block.start + row, day, day + 1]))
    every = np.hstack(found)
    stock, previous, day = every[:, np.lexsort(every[::-1])]

    ordinary, is_resting = np.empty(len(stock)), np.empty(len(stock), bool)
    for block in spans(len(stock), 4096):
        around = _window(close, stock[block], day[block] - _WINDOW, 2 * _WINDOW)
        moves = np.abs(log_returns(around))
        moves[:, _WINDOW - 1] = np.nan  # the jump itself
        is_resting[block] = _median(moves) == 0
        moves[moves == 0] = np.nan  # a stock that seldom trades is not a calm one
        ordinary[block] = np.fmax(_MEDIAN_TO_DEVIATION * _median(moves), _CALMEST)
    # A penny stock may rest for months, and then move by a third with a single tick.
    tick = _ticks(close, stock[is_resting]) / close[stock, previous][is_resting]
    ordinary[is_resting] = np.fmax(ordinary[is_resting], tick)
    size = np.log(close[stock, day] / close[stock, previous])
    return Jumps(stock, previous, day, size, _market_move(close, previous, day), ordinary)


def _is_large(ratio: Floats) -> Flags:
    return (ratio > _SMALLEST) | (ratio < 1 / _SMALLEST)


def _ticks(close: Floats, stock: Ints) -> Floats:
    """The smallest step that each stock's price ever takes."""
    stocks, which = np.unique(stock, return_inverse=True)
    steps = np.diff(np.sort(close[stocks]))
    return np.min(steps, axis=1, where=steps > 0, initial=np.inf)[which]


def _market_move(close: Floats, previous: Ints, day: Ints) -> Floats:
    n_stocks, n_days = close.shape
    sample = close[:: max(1, n_stocks // _MARKET_SAMPLE)]
    periods, period = np.unique(previous * n_days + day, return_inverse=True)
    moves = np.log(sample[:, periods % n_days] / sample[:, periods // n_days]).T
    is_known = (~np.isnan(moves)).sum(axis=1) >= _FEWEST_FOR_MARKET
    return np.where(is_known, _median(moves), 0.0)[period]


def _window(values: Floats, stock: Ints, start: Ints, length: int) -> Floats:
    """`length` days from each start, with NaN off either end and for what is not above zero."""
    days = start[:, None] + np.arange(length)
    inside = days.clip(0, values.shape[1] - 1)
    found = values[stock[:, None], inside]
    return np.where((days == inside) & (found > 0), found, np.nan)


def _median(rows: Floats) -> Floats:
    """Like `nanmedian`, but many times quicker on short rows, and silent on empty ones."""
    count = (~np.isnan(rows)).sum(axis=1, keepdims=True)
    middle = np.hstack([(count - 1) // 2, count // 2])
    return np.take_along_axis(np.sort(rows, axis=1), middle, axis=1).mean(axis=1)

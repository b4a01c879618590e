"""What a stock's past says of the size of its next moves. No day's signals see a later day."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.kernel import kernel
from finmine.forecast._volatility.steps import StepSizes

# A day's weight beside the next's, in each running mean. The last is the long run.
_MEMORIES = np.array([0.6, 0.9, 0.97, 0.996])
_RANGE_MEMORIES = np.array([0.3, 0.8, 0.95, 0.996])
_OUTLYING = 6.0  # mean moves, at which a single day's move is cut off
_SETTLING = 10  # moves, before which there is no mean to hold a move against
_FLOOR = 0.1  # added to a ratio of means, so that a flat week has a log
_HUGE, _FAR = np.log(4 / 3), 6.0  # a jump is a quarter or more, and this many recent mean moves
_QUARTERS = np.array([63, 126, 189, 252])  # trading days, after which earnings days come again
_CROWD = 10  # stocks that are enough to show how nervous the whole market is
_SLACK = 3  # days by which they shift

_USUAL, _MOVES, _RANGES, _SIGNED, _N_OWN = 0, 1, 4, 7, 8  # where the kernel writes each


@dataclass(frozen=True, eq=False)
class Bars:
    """Stocks × days with NaN in the gaps. `ranges` are the logs of high over low."""

    returns: Floats
    ranges: Floats | None = None
    volume: Floats | None = None


def returns_of(prices: Floats) -> Floats:
    """The log return into each day. One across a gap is scaled to a single day's."""
    returns = np.full(prices.shape, np.nan)
    _returns(np.ascontiguousarray(prices), returns)
    return returns


def huge_jumps(returns: Floats) -> Flags:
    """The moves that are huge for their stock, judged by earlier days alone.

    Whether one is a split, a bad price or a crash, it says nothing of the days to come.
    """
    is_huge = np.zeros(returns.shape, bool)
    _huge_jumps(returns, is_huge)
    return is_huge


@dataclass(frozen=True, eq=False)
class Signals:
    """The signals on some rising `days`.

    `own` is days × stocks × signals, `usual` each stock's long-run mean move, and `market` the
    typical stock's signals, or among few stocks each one's own. `surprises` are running sums of
    jumps in price, and in volume.
    """

    days: Ints
    usual: Floats
    own: Floats
    market: Floats
    surprises: NDArray[np.float32]
    steps: StepSizes

    @classmethod
    def of(cls, bars: Bars, days: Ints, kinds: NDArray[np.int8] | None = None) -> Self:
        """From bars whose steps are of the `kinds` that `step_kinds` gives."""
        steps, (n_stocks, n_days) = StepSizes.of(bars.returns, kinds), bars.returns.shape
        absent = np.full((n_stocks, n_days), np.nan)
        found = np.full((len(days), n_stocks, _N_OWN), np.nan)
        surprises = np.zeros((2, n_stocks, n_days + 1), np.float32)
        _running_means(
            steps.levelled(bars.returns),
            absent if bars.ranges is None else np.ascontiguousarray(bars.ranges),
            absent if bars.volume is None else np.ascontiguousarray(bars.volume),
            days,
            found,
            surprises,
        )
        usual, own = found[..., _USUAL], found[..., _MOVES:]
        shared = np.stack([own[..., 0], own[..., 1], own[..., -1], np.log(usual)], axis=1)
        is_trading = ~np.isnan(bars.returns[:, days].T) & ~np.isnan(usual)
        market = _medians(np.where(is_trading[:, None], shared, np.nan))
        is_crowd = is_trading.sum(axis=1)[:, None, None] >= _CROWD
        market = np.where(is_crowd, market[:, None], shared.mT)
        return cls(days, usual, own, market, surprises, steps)

    def inputs(self, at: Ints, steps: int) -> Floats:
        """Days × stocks × inputs for the move over some `steps`, from the days at places `at`."""
        days, own, market = self.days[at], self.own[at], self.market[at]
        columns = [np.ones(own.shape[:2]), np.log(self.usual[at]) - market[..., 3]]
        columns += [self._surprises(days - back, days).sum(axis=0) for back in (5, 21)]
        for slack in (0, _SLACK):
            again = np.zeros((2, *own.shape[:2]))
            for back in _QUARTERS[steps + slack <= _QUARTERS]:
                again += self._surprises(days - back - slack, days - back + steps + slack)
            columns += [*again / np.sqrt(steps + 2 * slack)]
        return np.concatenate([np.stack(columns, axis=-1), own, market[..., :3]], axis=-1)

    def ordinary(self, at: Ints, steps: int) -> Floats:
        """Days × stocks: the mean move over some `steps` of a random walk of the usual size."""
        return self.usual[at] * np.sqrt(self.steps.spanned(self.days[at], steps))

    def lately(self, at: Ints) -> tuple[Floats, Floats]:
        """How many times the usual size recent moves are: each stock's, and the typical one's."""
        ratios = np.exp(self.own[at][..., [1, 2, 4, 5]]) * (1 + _FLOOR) - _FLOOR
        return ratios.mean(axis=-1), np.exp(self.market[at, :, 1])

    def _surprises(self, after: Ints, until: Ints) -> Floats:
        """Price and volume × days × stocks: the log of one plus the jumps between two days."""
        start, stop = (self.surprises[..., np.maximum(end + 1, 0)] for end in (after, until))
        return np.log1p(stop - start).mT


def _medians(values: Floats) -> Floats:
    """Along the last axis, of the known values. It is 0 where there is none."""
    count = np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.nan_to_num(np.take_along_axis(np.sort(values), middle, axis=-1).mean(axis=-1))


@kernel
def _returns(prices: Floats, returns: Floats) -> None:
    for stock in range(len(prices)):
        previous = -1
        for day in range(prices.shape[1]):
            if prices[stock, day] > 0:
                if previous >= 0:
                    change = np.log(prices[stock, day] / prices[stock, previous])
                    returns[stock, day] = change / np.sqrt(day - previous)
                previous = day


@kernel
def _huge_jumps(returns: Floats, is_huge: Flags) -> None:
    for stock in range(len(returns)):
        total = weight = 0.0
        for day in range(returns.shape[1]):
            size = abs(returns[stock, day])
            if size >= 0:
                limit = max(_HUGE, _FAR * total / weight) if weight > 0 else _HUGE
                is_huge[stock, day] = size > limit
                total = _MEMORIES[2] * total + min(size, limit)
                weight = _MEMORIES[2] * weight + 1


@kernel(inline="always")
def _update(totals: Floats, weights: Floats, memories: Floats, size: float, count: int) -> float:
    """Add a size to some running means, cut off if it is outlying. Returns it as it counted."""
    if count >= _SETTLING and totals[3] > 0:
        size = min(size, _OUTLYING * max(totals[3] / weights[3], totals[1] / weights[1]))
    for k in range(4):
        totals[k] = memories[k] * totals[k] + size
        weights[k] = memories[k] * weights[k] + 1
    return size


@kernel
def _running_means(
    returns: Floats,
    ranges: Floats,
    volume: Floats,
    days: Ints,
    found: Floats,
    surprises: NDArray[np.float32],
) -> None:
    """Write each stock's own signals on the `days` in `found`, and its surprises on every day."""
    for stock in range(len(returns)):
        moves, move_weights = np.zeros(4), np.zeros(4)
        spans, span_weights = np.zeros(4), np.zeros(4)
        at = n_moves = n_spans = 0
        signed = traded = traded_weight = 0.0
        for day in range(returns.shape[1]):
            change, jump, surge = returns[stock, day], 0.0, 0.0
            if not np.isnan(change):
                if n_moves >= _SETTLING and moves[2] > 0:
                    jump = min(max(abs(change) * move_weights[2] / moves[2] - 2.5, 0.0), 5.0)
                size = _update(moves, move_weights, _MEMORIES, abs(change), n_moves)
                signed = _MEMORIES[1] * signed + np.sign(change) * size
                n_moves += 1
                if ranges[stock, day] >= 0:
                    _update(spans, span_weights, _RANGE_MEMORIES, ranges[stock, day], n_spans)
                    n_spans += 1
                if volume[stock, day] > 0:
                    if traded_weight > 0:
                        surge = min(max(volume[stock, day] * traded_weight / traded - 1.7, 0.0), 3)
                    traded = _MEMORIES[1] * traded + volume[stock, day]
                    traded_weight = _MEMORIES[1] * traded_weight + 1
            surprises[0, stock, day + 1] = surprises[0, stock, day] + jump
            surprises[1, stock, day + 1] = surprises[1, stock, day] + surge
            if at < len(days) and days[at] == day:
                if moves[3] > 0:
                    usual = found[at, stock, _USUAL] = moves[3] / move_weights[3]
                    has_ranges = n_spans > 0 and spans[3] / span_weights[3] > usual / 2
                    for k in range(3):
                        ratio = by_range = moves[k] / move_weights[k] / usual
                        if has_ranges:
                            by_range = spans[k] / span_weights[k] * span_weights[3] / spans[3]
                        found[at, stock, _MOVES + k] = np.log((ratio + _FLOOR) / (1 + _FLOOR))
                        found[at, stock, _RANGES + k] = np.log((by_range + _FLOOR) / (1 + _FLOOR))
                    trend = signed / move_weights[1] / max(usual, moves[1] / move_weights[1])
                    found[at, stock, _SIGNED] = trend
                at += 1

"""What each series is like, on its own evidence: a traded price, or one with some pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.forecast._seasons import CLEAR, DateSpacing, seasons_of
from finmine.prices import first_and_last

_JUDGED = 1_500  # the latest steps, by which a series is judged to be a price
_OUTLYING = 6  # mean moves, at which a split or a step is cut off
_USUAL_DRIFT = 0.05  # deviations in a step, by which even a price may drift
_SPANS = {2: 0.1, 8: 0.25}  # steps, and the log of their variance ratio that even a price may have
_FEWEST_MOVES = 9
# Standard errors by which a series departs from a random walk.
_CHANCE, _LONE_CHANCE, _BEYOND_DOUBT = 2.0, 3.0, (4.2, 7.0)
_MARKET_SHARE = 0.6  # of a file's series that pass for prices, with which it is a market
_FEWEST_IN_FILE = 5
_FEWEST_SLOW, _FEWEST_QUICK = 36, 100  # values: to show a walk at all, and to pass for daily ones
_WILDEST = 0.1  # the median move in a day that no traded price exceeds
_MOST_NEGATIVE, _MOST_ZEROS = 0.05, 0.1
_STILLEST = 0.1  # the share of steps with a move, below which a series shows no walk
_MOST_SEASONAL, _FEWEST_SEASONAL = 0.1, 3  # slow series with a clear season: a share, and a number
_SPARSE = 0.3  # the share of zeros from which a series is intermittent


class SeriesKind(StrEnum):
    """What a series is like, which decides how its forecast starts."""

    PRICE = "price"
    SEASON = "season"
    TREND = "trend"
    LEVEL = "level"
    WALK = "walk"
    INTERMITTENT = "intermittent"


@dataclass(frozen=True, eq=False)
class _Departures:
    """How far each series is from a random walk, in standard errors, and from how many moves."""

    drift: Floats
    reversion: Floats
    persistence: Floats
    count: Ints

    @classmethod
    def of(cls, values: Floats) -> Self:
        """By the mean move, and by Lo and MacKinlay's variance ratios. Gaps are stepped over."""
        moves = _moves(values)
        known = ~np.isnan(moves)
        count = known.sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            moves = np.where(known, moves, 0)
            for _ in range(2):  # a huge move raises the mean that it is first held against
                limit = _OUTLYING * np.abs(moves).sum(axis=1) / np.count_nonzero(moves, axis=1)
                moves = np.nan_to_num(moves.clip(-limit[:, None], limit[:, None]))
            mean = moves.sum(axis=1) / count
            centred = np.where(known, moves - mean[:, None], 0)
            variance, path = np.vecdot(centred, centred) / (count - 1), centred.cumsum(axis=1)
            ratios = [np.zeros(len(values))]
            for span, usual in _SPANS.items():
                sums = (path[:, span:] - path[:, :-span]) * known[:, span:]
                expected = span * known[:, span:].sum(axis=1) * (1 - span / count) * variance
                log = np.log(np.vecdot(sums, sums) / expected)
                error = np.sqrt(2 * (2 * span - 1) * (span - 1) / (3 * span * count))
                excess = np.sign(log) * np.maximum(np.abs(log) - usual, 0) / error
                ratios.append(np.where(count > 2 * span, excess, 0))
            drift = (np.abs(mean) / np.sqrt(variance) - _USUAL_DRIFT) * np.sqrt(count)
        return cls(np.fmax(drift, 0), -np.fmin.reduce(ratios), np.fmax.reduce(ratios), count)

    @property
    def largest(self) -> Floats:
        return np.maximum(self.drift, np.maximum(self.reversion, self.persistence))


def _moves(values: Floats) -> Floats:
    """Each value less the one before it, however long ago that was."""
    places = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    latest = np.take_along_axis(values, np.maximum.accumulate(places, axis=1), axis=1)
    return values[:, 1:] - latest[:, :-1]


def are_prices(values: Floats, spacings: Sequence[DateSpacing], season: int | None = None) -> Flags:
    """Flag the rows of series × time, each on its own even steps, that behave like traded prices.

    A price is above zero, and its logs are a random walk with no season. Among many such series it
    takes overwhelming evidence to be anything else. Elsewhere it takes daily or finer steps to be
    a price, since a few dozen months of almost anything look like a walk.
    """
    values = values[:, -_JUDGED:]
    logs = np.log(np.where(values > 0, values, np.nan))
    found = _Departures.of(logs)
    may_be, hints_at_season = ~has_real_zeros(values), np.zeros(len(values), bool)
    for seasons in {spacing.seasons for spacing in spacings}:
        rows = np.array([spacing.seasons == seasons for spacing in spacings])
        candidates = seasons if season is None else [season] * (season > 1)
        tamed = _tamed(logs[rows])
        may_be[rows] &= seasons_of(tamed, candidates) == 1
        hints_at_season[rows] = seasons_of(tamed, candidates, CLEAR) > 1
    is_undated = np.array([not spacing.is_known for spacing in spacings])
    is_quick = np.array([spacing.is_daily_or_finer for spacing in spacings])
    is_quick |= is_undated & (found.count >= _FEWEST_QUICK)
    sizes = np.abs(_moves(logs))
    is_wild = 2 * (sizes > _WILDEST).sum(axis=1) > found.count
    may_be &= ~(is_quick & is_wild)

    is_still = (sizes > 0).sum(axis=1) < _STILLEST * found.count
    has_say = (found.count >= _FEWEST_MOVES) & ~is_still | ~may_be
    passes = may_be & has_say & (found.largest < _CHANCE)
    if has_say.sum() < _FEWEST_IN_FILE:
        passes |= may_be & has_say & is_quick & (found.largest < _LONE_CHANCE)
    passes &= is_quick | (found.count >= _FEWEST_SLOW)
    # A few years of weeks hide each series' season, but show that too many have one.
    n_seasonal = (hints_at_season & ~is_quick).sum()
    is_seasonal = n_seasonal >= max(_MOST_SEASONAL * has_say.sum(), _FEWEST_SEASONAL)
    if passes.sum() >= max(_MARKET_SHARE * has_say.sum(), 1) and not is_seasonal:
        limit = np.clip(np.sqrt(found.count) / 2, *_BEYOND_DOUBT)
        return may_be & (found.largest < limit)
    return passes & is_quick & ~hints_at_season


def _tamed(logs: Floats) -> Floats:
    """The path of some logs without its largest moves, of which one could pass for a season."""
    moves = _moves(logs)
    known = ~np.isnan(moves)
    limit = 3 * np.nansum(np.abs(moves), axis=1) / np.maximum(known.sum(axis=1), 1)
    path = np.nancumsum(moves.clip(-limit[:, None], limit[:, None]), axis=1)
    return np.pad(np.where(known, path, np.nan), ((0, 0), (1, 0)), constant_values=np.nan)


def has_real_zeros(values: Floats) -> Flags:
    """Flag the series whose zeros or negative values are no mere faults in a price."""
    is_positive, is_zero = values > 0, values == 0
    count, (first, last) = is_positive.sum(axis=1), first_and_last(is_positive)
    time, rows = np.arange(values.shape[1]), np.arange(len(values))
    inner_zeros = (is_zero & (first[:, None] < time) & (time < last[:, None])).sum(axis=1)
    ends_below = values[rows, first_and_last(~np.isnan(values) & ~is_zero)[1]] < 0
    positive = np.where(is_positive, values, np.nan)
    usual_move = np.nansum(np.abs(_moves(positive)), axis=1) / np.maximum(count, 1)
    comes_near = is_zero.any(axis=1) & (np.fmin.reduce(positive, axis=1) < 2 * usual_move)
    is_signed = (values < 0).sum(axis=1) > np.maximum(_MOST_NEGATIVE * count, 1)
    is_blank = (count == 0) & ~np.isnan(values).all(axis=1)
    return ends_below | is_signed | is_blank | comes_near | (inner_zeros > _MOST_ZEROS * count)


def kinds_of(values: Floats, seasons: Ints) -> list[SeriesKind]:
    """The kind of each series that is no price, given its season."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = values / np.fmax.reduce(np.abs(values), axis=1, keepdims=True)
        is_positive = np.fmin.reduce(values, axis=1, keepdims=True) > 0
        found = _Departures.of(np.where(is_positive, np.log(scaled), scaled))
    is_sparse = (values == 0).sum(axis=1) >= _SPARSE * (found.count + 1)
    is_constant = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    is_walk = (found.largest < _CHANCE) & (found.count >= _FEWEST_SLOW)
    tests = {
        SeriesKind.SEASON: seasons > 1,
        SeriesKind.INTERMITTENT: is_sparse & (found.persistence < 1) & (found.reversion > 0),
        SeriesKind.LEVEL: is_constant | (found.reversion >= _CHANCE) & (found.drift < _CHANCE),
        SeriesKind.WALK: is_walk,
        SeriesKind.TREND: np.ones(len(values), bool),
    }
    kinds = list(tests)
    return [kinds[at] for at in np.argmax(list(tests.values()), axis=0)]

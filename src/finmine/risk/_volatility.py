"""How far a portfolio will move, from its own past, its holdings' and the market's.

A portfolio's own return is one noisy reading a day. The moves of its holdings and of the whole
market are many, so they show a storm, and its end, much sooner. Nothing is fitted to the file: a
few years hold too few storms to learn their shape from.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine.risk._portfolio import Portfolio
from finmine.risk._sessions import Rhythm

# Each decay is the weight that an exponentially weighted mean keeps from one step to the next.
_LONG_RUN = 0.997
_CORRELATION, _RECENT_FALL, _USUAL_MOVE = 0.99, 0.85, 0.97
_CALMEST, _WILDEST = 0.2, 10  # bounds on a recent mean move, over that of the long run
_TINY = 1e-12


class Signal(NamedTuple):
    """`values` times `effect` add to the log of volatility, and fade by `persistence` a day."""

    values: Floats
    effect: float
    persistence: float


def mean_moves(book: Portfolio, steps: Ints) -> Floats:
    """The expected absolute return over each number of steps, as of each date: steps × dates.

    A column rests only on the returns up to its date. The first date has none, and is NaN.
    """
    rhythm = Rhythm.of(book)
    holdings = np.abs(book.weights) @ np.abs(book.full_returns)
    series = [book.weights @ book.full_returns, holdings, book.market, book.dispersion]
    own, holdings, market, dispersion = np.array(series) / rhythm.sizes
    days = np.maximum(steps * book.spacing.trading_days, 1)[:, None]
    logs = np.zeros((len(steps), len(own)))
    for values, effect, persistence in _signals(own, holdings, market, dispersion):
        left_on_average = (1 - persistence**days) / (1 - persistence) / days
        logs += effect * left_on_average * values
    moves = (_smoothed(np.abs(own), _LONG_RUN) + _TINY) * rhythm.ahead(steps) * np.exp(logs)
    return np.insert(moves, 0, np.nan, axis=1)


def _signals(own: Floats, holdings: Floats, market: Floats, dispersion: Floats) -> Iterator[Signal]:
    """docs/methods-risk.md says how these figures were chosen, and where else they were tried."""
    yield Signal(_excess(np.abs(own), 0.98), effect=0.25, persistence=0.999)
    yield Signal(_excess(np.abs(own), 0.94), effect=0.15, persistence=0.9)
    yield Signal(_excess(holdings, 0.6), effect=0.2, persistence=0.9)
    yield Signal(_excess(dispersion, 0.9), effect=0.3, persistence=0.98)
    yield Signal(_leverage(own, market), effect=0.5, persistence=0.7)


def _excess(moves: Floats, decay: float) -> Floats:
    """The log of the recent mean move over that of the long run."""
    ratio = (_smoothed(moves, decay) + _TINY) / (_smoothed(moves, _LONG_RUN) + _TINY)
    return np.log(ratio.clip(_CALMEST, _WILDEST))


def _leverage(own: Floats, market: Floats) -> Floats:
    """The market's recent fall, which stirs a portfolio as far as the market explains it."""
    products = (_smoothed(each, _CORRELATION) for each in (own * market, own**2, market**2))
    covariance, own_variance, market_variance = products
    explained = covariance**2 / (own_variance * market_variance + _TINY**2)
    fall = -_smoothed(market, _RECENT_FALL) / (_smoothed(np.abs(market), _USUAL_MOVE) + _TINY)
    return explained * fall


@kernel
def _smoothed(values: Floats, decay: float) -> Floats:
    """The exponentially weighted mean of the values up to each step."""
    means = np.empty(len(values))
    total = weight = 0.0
    for step in range(len(values)):
        total, weight = decay * total + values[step], decay * weight + 1
        means[step] = total / weight
    return means

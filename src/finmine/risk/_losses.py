"""The distribution of a portfolio's coming loss, and what is read from it.

A loss is the expected size of a move times a standardised loss. The quantiles of those are a blend
of Student's t and the portfolio's own past, as in filtered historical simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gamma, pi, sqrt

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_count
from finmine._core.words import items_of
from finmine._settings.risk import HORIZON, LEVELS, LONGEST_HORIZON
from finmine.risk._portfolio import FEWEST_RETURNS, Portfolio
from finmine.risk._sessions import Rhythm
from finmine.risk._volatility import mean_moves

_FREEDOM = 7
_MEAN_ABSOLUTE_T = sqrt(_FREEDOM / pi) * gamma((_FREEDOM - 1) / 2) / gamma(_FREEDOM / 2)
_PRIOR_OUTCOMES = 1500  # with so many of its own, a portfolio's past counts as much as Student's t
_MOST_OUTCOMES = 2500
# The past is read at these steps and interpolated, since one step's tail is nearly the next one's.
_KNOTS = np.array([1, 5, 21, 63])
_TAIL_NODES = 16
_NEARLY_ALL = 0.999
_LOWEST_LEVEL, _HIGHEST_LEVEL = 50, 99.9


@dataclass(frozen=True, eq=False)
class LossForecast:
    """What a portfolio can lose by each step, in shares of its gross value.

    Attributes
    ----------
    steps : ndarray of int
        From 1 to the horizon.
    levels : tuple of float
        In percent, rising.
    value_at_risk : ndarray, steps × levels
        The loss that is exceeded with a chance of 100 − level percent. A loss is above zero.
    expected_shortfall : ndarray, steps × levels
        The mean loss when that happens.
    low, high : ndarray, steps × levels
        The central range that holds the return with a chance of level percent.
    storminess : float
        The next step's expected move, over its median in the past, whatever the time of day.
    """

    steps: Ints
    levels: tuple[float, ...]
    value_at_risk: Floats
    expected_shortfall: Floats
    low: Floats
    high: Floats
    storminess: float


def forecast_losses(
    portfolio: Portfolio, horizon: int = HORIZON, levels: str | float | Sequence[float] = LEVELS
) -> LossForecast:
    """The value at risk, expected shortfall and range of holdings that are left alone.

    Parameters
    ----------
    portfolio : Portfolio
        The holdings, as of their last date.
    horizon : int, default 5
        How many steps ahead, up to 260.
    levels : float or sequence of float, default (95, 99)
        In percent, from 50 to 99.9.

    Returns
    -------
    LossForecast

    Examples
    --------
    >>> from finmine.datasets import make_market
    >>> book = Portfolio.of(make_market().prices, {"GEN001": 0.5, "GEN002": 0.5})
    >>> losses = forecast_losses(book, horizon=5)
    >>> losses.value_at_risk.shape, bool((losses.expected_shortfall > losses.value_at_risk).all())
    ((5, 2), True)
    """
    from numpy.polynomial.legendre import leggauss

    require_count("horizon", horizon, most=LONGEST_HORIZON)
    levels = checked_levels(levels)
    steps, tails = np.arange(1, horizon + 1), 1 - np.array(levels) / 100
    model, today = LossModel(portfolio, steps), np.array([len(portfolio.dates) - 1])

    def exceeded(chances: Floats) -> Floats:
        return model.quantiles(today, chances.ravel()).reshape(horizon, *chances.shape)

    # The mean of the tail's quantiles, at chances tail × v², which crowd where they rise steeply.
    nodes, weights = leggauss(_TAIL_NODES)
    v = (nodes + 1) / 2
    weather = model.moves[0, 1:] / Rhythm.of(portfolio).ahead(steps[:1])[0]
    return LossForecast(
        steps=steps,
        levels=levels,
        value_at_risk=exceeded(tails),
        expected_shortfall=exceeded(np.outer(tails, v**2)) @ (weights * v),
        low=-exceeded(tails / 2),
        high=-exceeded(1 - tails / 2),
        storminess=float(weather[-1] / np.median(weather[FEWEST_RETURNS - 1 :])),
    )


def checked_levels(levels: str | float | Sequence[float]) -> tuple[float, ...]:
    """Levels as rising numbers.

    >>> checked_levels("99, 97.5%")
    (97.5, 99.0)
    """
    given = items_of(levels if isinstance(levels, str) else np.ravel(levels))
    try:
        numbers = sorted({float(level.removesuffix("%")) for level in given})
    except ValueError:
        numbers = []
    if not numbers or not all(_LOWEST_LEVEL <= level <= _HIGHEST_LEVEL for level in numbers):
        raise InputError(
            f"`levels` cannot be {','.join(given) or 'empty'}. Give percentages from "
            f"{_LOWEST_LEVEL} to {_HIGHEST_LEVEL}, such as 95,99."
        )
    return tuple(numbers)


class LossModel:
    """A portfolio's loss over some numbers of `steps`, as it looked on any of its dates."""

    def __init__(self, book: Portfolio, steps: Ints) -> None:
        self.steps, self.moves = steps, mean_moves(book, steps)
        # Losses compound, so that holdings without shorts cannot lose more than is invested.
        self._bend = max(book.weights.sum(), 0) / np.abs(book.weights).sum() ** 2
        self._knots = _KNOTS[: _KNOTS.searchsorted(steps.max()) + 1]
        self._standardized = [
            self._unbent(-book.gains(knot).sum(axis=0)) / moves[:-knot]
            for knot, moves in zip(self._knots, mean_moves(book, self._knots), strict=True)
        ]

    def quantiles(self, origins: Ints, chances: Floats) -> Floats:
        """The loss exceeded with each chance, from each rising origin: steps × origins × chances.

        The shape of the tails is that known at the first of the origins.
        """
        from scipy.special import stdtrit

        prior = -stdtrit(_FREEDOM, chances) / _MEAN_ABSOLUTE_T
        at_knots = np.tile(prior, (len(self._knots), 1))
        for shape, knot, past in zip(at_knots, self._knots, self._standardized, strict=True):
            known = past[FEWEST_RETURNS : max(origins[0] - knot + 1, 0)][-_MOST_OUTCOMES:]
            if len(known):
                own = np.quantile(known, 1 - chances, method="weibull")
                shape += (own - prior) * len(known) / (len(known) + _PRIOR_OUTCOMES)
        roots, knot_roots = np.sqrt(self.steps), np.sqrt(self._knots)
        shapes = np.column_stack([np.interp(roots, knot_roots, each) for each in at_knots.T])
        return self._bent(self.moves[:, origins, None] * shapes[:, None])

    def _bent(self, losses: Floats) -> Floats:
        return -np.expm1(-self._bend * losses) / self._bend if self._bend else losses

    def _unbent(self, losses: Floats) -> Floats:
        if not self._bend:
            return losses
        return -np.log1p(-np.minimum(self._bend * losses, _NEARLY_ALL)) / self._bend

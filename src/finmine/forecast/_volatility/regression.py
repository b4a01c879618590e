"""The size of a price's move, by a gamma regression that is pooled over stocks, and its range."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.forecast._quantiles import ErrorQuantiles
from finmine.forecast._volatility.signals import Signals

_KNOTS = (1, 2, 5, 10, 21, 63, 252)  # the steps that have a regression; others lie between two
# For each input: its coefficient before any evidence, and how many moves that guess is worth.
_GUESS, _WORTH = np.array(
    [
        (0.0, 30),  # the constant
        (0.0, 200),  # the stock's usual move, beside the typical stock's
        *[(0.0, 600)] * 3,  # its surprises of late
        *[(0.05, 200), (0.05, 200), (0.0, 200)],  # and whole quarters before the days to come
        *[(0.03, 200), (0.1, 200), (0.15, 200)],  # its recent moves
        *[(0.05, 200), (0.1, 200), (0.15, 200)],  # its recent ranges from high to low
        *[(0.0, 200)] * 3,  # its tails, the share of its moves that is its own, and its momentum
        (-0.1, 200),  # its recent signed returns: a fall raises volatility
        *[(0.08, 100), (0.05, 100), (-0.25, 50)],  # the market's moves, and its signed returns
    ]
).T
_OF_MARKET = [0, -3, -2, -1]
_CROWD = 10  # stocks, beyond which more tell nothing new of the market as a whole
# Moves are fitted at a power above 1, as ranges turn on the large ones. The second figure is the
# mean of that power, for fat-tailed moves whose mean size is 1.
_POWER, _MEAN_POWER = 1.5, 1.25
_OUTLYING = 10.0  # times its expected size, at which a move is cut off
_MEMORY, _QUANTILE_MEMORY = 2_000, 1_000  # days
_PRIOR_ERRORS, _MIRRORED = 50, 0.2  # the first is for each stock, as stocks move together
_YOUNG = 20  # days of history, before which the signals are too rough to learn from
_UNEASY, _CRISIS = 1.3, 1.8  # the market's recent moves over its usual ones
_OWN_SHARE, _MARKET_SHARE = 0.65, 0.15  # of those ratios, in the floor of a crisis


class MoveRegression:
    """The mean absolute move over some steps, and the quantiles of moves of that size.

    A gamma regression with a log link has the same information whatever its coefficients, so each
    batch of outcomes is learned once and then dropped.
    """

    def __init__(self, steps: int, n_stocks: int) -> None:
        self.steps, self.coefficients = steps, _GUESS.copy()
        freedom = 5 + steps / 5  # a sum of many days has thinner tails
        self.quantiles = ErrorQuantiles(_PRIOR_ERRORS * (n_stocks + 1), _MIRRORED, freedom)
        worth = _WORTH.copy()
        worth[_OF_MARKET] *= max(n_stocks / _CROWD, 1)
        self._prior = self._information = np.diag(worth)

    def learn(self, inputs: Floats, moves: Floats, weight: float, days: int) -> None:
        """From rows × inputs and the signed moves, in ordinary ones, that some `days` brought."""
        known = np.isfinite(moves + inputs.sum(axis=1))
        inputs, moves = inputs[known], moves[known]
        before = self.coefficients
        earlier = self._prior + np.exp(-days / _MEMORY) * (self._information - self._prior)
        self._information = earlier + weight * inputs.T @ inputs
        for _ in range(2):
            ratios = np.minimum(np.abs(moves) / np.exp(inputs @ self.coefficients), _OUTLYING)
            residuals = (ratios**_POWER / _MEAN_POWER - 1) / _POWER
            slope = weight * residuals @ inputs - earlier @ (self.coefficients - before)
            self.coefficients = self.coefficients + np.linalg.solve(self._information, slope)
        errors = moves / np.exp(inputs @ self.coefficients)
        self.quantiles.add(errors, weight, np.exp(-days / _QUANTILE_MEMORY))


class PriceRanges:
    """Ranges of log returns for each step ahead, from all the outcomes that it has been shown."""

    def __init__(self, horizon: int, n_stocks: int) -> None:
        knots = _KNOTS[: int(np.searchsorted(_KNOTS, horizon)) + 1]
        self._regressions = [MoveRegression(steps, n_stocks) for steps in knots]

    @property
    def reach(self) -> int:
        """The most steps that an outcome spans."""
        return self._regressions[-1].steps

    def learn(self, signals: Signals, logs: Floats, after: int, until: int) -> None:
        """Learn the moves that ended after one day, up to another, on which the `logs` end."""
        start = until + 1 - logs.shape[1]
        apart = (signals.days[-1] - signals.days[0]) / max(len(signals.days) - 1, 1)
        for regression in self._regressions:
            ends = signals.days + regression.steps
            at = np.flatnonzero(
                (after < ends) & (ends <= until) & (signals.days >= max(start, _YOUNG))
            )
            if len(at):
                moves = (logs[:, ends[at] - start] - logs[:, signals.days[at] - start]).T
                moves /= signals.ordinary(at, regression.steps)
                inputs = signals.inputs(at, regression.steps).reshape(moves.size, -1)
                weight = min(round(apart) / regression.steps, 1)  # moves that overlap count less
                regression.learn(inputs, moves.ravel(), weight, until - after)

    def ends(self, signals: Signals, at: Ints, horizon: int, levels: Sequence[float]) -> Floats:
        """Days × low and high × levels × stocks × steps, for the days at the places `at`."""
        knots = np.log([regression.steps for regression in self._regressions])
        coefficients = np.array([regression.coefficients for regression in self._regressions])
        quantiles = np.array([regression.quantiles.at(levels) for regression in self._regressions])
        own, market, latest = signals.lately(at)
        floor = 1 + _OWN_SHARE * (own - 1) + _MARKET_SHARE * (market - 1)
        crisis = ((market - _UNEASY) / (_CRISIS - _UNEASY)).clip(0, 1)
        ends = np.empty((len(at), 2, len(levels), own.shape[1], horizon))
        for steps in range(1, horizon + 1):
            shares = np.array([np.interp(np.log(steps), knots, one) for one in np.eye(len(knots))])
            size = np.exp(signals.inputs(at, steps) @ (shares @ coefficients))
            # Calmer years teach that a storm soon passes, and in a crisis it does not.
            least = floor + np.maximum(latest - floor, 0) / steps
            size += crisis * np.maximum(least - size, 0)
            size *= signals.ordinary(at, steps)
            ends[..., steps - 1] = (
                np.tensordot(shares, quantiles, 1)[..., None] * size[:, None, None]
            )
        return np.nan_to_num(ends)

"""Today's holdings at each past date: the value at risk known then, and the loss that followed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import require_count
from finmine._core.parallel import spans
from finmine._settings.risk import HORIZON, LEVELS, LONGEST_HORIZON
from finmine.risk._breaches import BreachTest, Calibration, breach_test
from finmine.risk._losses import LossModel, checked_levels
from finmine.risk._portfolio import FEWEST_RETURNS, Portfolio

_USUAL_STEPS = (1, 5, 21)
_WARM_UP = 252  # steps, or a third of a shorter history
_RESHAPE_EVERY = 21
_MOST_ORIGINS = 10_000
_SIMULATED = 250  # the past losses that historical simulation ranks, as in the Basel rules
_LEAST_OWN_SHARE = 0.5  # of the money: with less, the test would be one of borrowed returns


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskBacktest:
    """The record of a portfolio's value at risk, beside that of plain historical simulation.

    Attributes
    ----------
    horizon : int
        The longest step that was asked for.
    steps : tuple of int
        Those that were tested. It is empty if the history is too short.
    levels : tuple of float
        In percent.
    dates : ndarray of datetime64
        The origins: the dates after whose close each forecast was made.
    losses : ndarray, steps × origins
        What followed, in shares of the gross value. It is NaN where the prices end first.
    value_at_risk, historical : ndarray, steps × origins × levels
        The forecast, and the baseline's: a quantile of the last 250 losses known by then.
    tests, baseline_tests : tuple of BreachTest
        For each step and level in turn, of `value_at_risk` and of `historical`.
    borrowed_share : float
        The mean share of the invested money whose returns were borrowed, after these origins.
    """

    horizon: int
    steps: tuple[int, ...]
    levels: tuple[float, ...]
    dates: Dates = field(repr=False)
    losses: Floats = field(repr=False)
    value_at_risk: Floats = field(repr=False)
    historical: Floats = field(repr=False)
    tests: tuple[BreachTest, ...] = field(repr=False)
    baseline_tests: tuple[BreachTest, ...] = field(repr=False)
    borrowed_share: float

    @property
    def verdict(self) -> Calibration:
        """The worst verdict of the tests that could give one."""
        verdicts = (test.verdict for test in self.tests)
        return min(verdicts, key=list(Calibration).index, default=Calibration.UNTESTED)

    @property
    def tests_horizon(self) -> bool:
        """Whether a test gave a verdict at the horizon itself, and not only at shorter steps."""
        at_horizon = (test for test in self.tests if test.step == self.horizon)
        return any(test.verdict != Calibration.UNTESTED for test in at_horizon)

    @property
    def relative_loss(self) -> float | None:
        """The mean ratio of the quantile loss to the baseline's. Under 1 is better."""
        ratios = [
            test.quantile_loss / baseline.quantile_loss
            for test, baseline in zip(self.tests, self.baseline_tests, strict=True)
            if baseline.quantile_loss
        ]
        return float(np.mean(ratios)) if ratios else None


def backtest_losses(
    portfolio: Portfolio, horizon: int = HORIZON, levels: str | float | Sequence[float] = LEVELS
) -> RiskBacktest:
    """Forecast from each past date with the returns known by then, and count the breaches.

    The first year, or third of a shorter history, only warms the forecasts up. So do the steps
    before half of the money has prices of its own.

    Parameters
    ----------
    portfolio : Portfolio
        The holdings, which are bought afresh at today's weights on each date.
    horizon : int, default 5
        The longest step to test. Any of 1, 5 and 21 that are shorter are tested too.
    levels : float or sequence of float, default (95, 99)
        In percent, from 50 to 99.9.

    Returns
    -------
    RiskBacktest

    References
    ----------
    Kupiec (1995). Techniques for verifying the accuracy of risk measurement models. Journal of
    Derivatives 3(2), 73-84.

    Christoffersen (1998). Evaluating interval forecasts. International Economic Review 39(4),
    841-862.

    Examples
    --------
    >>> from finmine.datasets import make_market
    >>> book = Portfolio.of(make_market().prices, {"GEN001": 0.5, "GEN002": 0.5})
    >>> [(test.step, test.level) for test in backtest_losses(book, 5, levels=95).tests]
    [(1, 95.0), (5, 95.0)]
    """
    require_count("horizon", horizon, most=LONGEST_HORIZON)
    levels, origins = checked_levels(levels), _origins(portfolio)
    chances = 1 - np.array(levels) / 100
    # A step needs a loss to score, and at the first origin some past ones for the baseline.
    longest = min(len(origins), origins[0] - FEWEST_RETURNS // 2) if len(origins) else 0
    steps = [step for step in sorted({*_USUAL_STEPS, horizon}) if step <= min(horizon, longest)]

    losses = np.empty((len(steps), len(origins)))
    forecast, historical = np.empty((2, len(steps), len(origins), len(levels)))
    if steps:
        model = LossModel(portfolio, np.array(steps))
        for block in spans(len(origins), _RESHAPE_EVERY):
            forecast[:, block] = model.quantiles(origins[block], chances)
    for place, step in enumerate(steps):
        every = -portfolio.gains(step).sum(axis=0)
        losses[place] = np.append(every, np.full(step, np.nan))[origins]
        historical[place] = _historical_simulation(every, origins - step, chances)
    return RiskBacktest(
        horizon=horizon,
        steps=tuple(steps),
        levels=levels,
        dates=portfolio.dates[origins],
        losses=losses,
        value_at_risk=forecast,
        historical=historical,
        tests=_tests(losses, forecast, steps, levels),
        baseline_tests=_tests(losses, historical, steps, levels),
        borrowed_share=float(1 - portfolio.own_share[origins].mean()) if steps else 0.0,
    )


def _origins(book: Portfolio) -> Ints:
    """The dates after the warm-up, from the first to the last on which most returns are real."""
    warm_up = np.clip(len(book.market) // 3, FEWEST_RETURNS, _WARM_UP)
    real = np.flatnonzero(book.own_share >= _LEAST_OWN_SHARE)
    if not len(real):
        return real
    return np.arange(max(warm_up, real[0]), real[-1] + 1)[-_MOST_ORIGINS:]


def _historical_simulation(losses: Floats, latest: Ints, chances: Floats) -> Floats:
    """For each of `latest`, the quantiles of the losses up to that one: origins × chances."""
    padded = np.append(np.full(_SIMULATED - 1, np.inf), losses)
    ranked = np.sort(sliding_window_view(padded, _SIMULATED)[latest], axis=1)
    places = np.outer(np.minimum(latest, _SIMULATED - 1), 1 - chances)
    below, above = (
        np.take_along_axis(ranked, whole(places).astype(np.int64), axis=1)
        for whole in (np.floor, np.ceil)
    )
    return below + (above - below) * (places % 1)


def _tests(
    losses: Floats, value_at_risk: Floats, steps: Sequence[int], levels: Sequence[float]
) -> tuple[BreachTest, ...]:
    tests = []
    for step, actual, promised in zip(steps, losses, value_at_risk, strict=True):
        is_known = ~np.isnan(actual)
        for level, at_level in zip(levels, promised.T, strict=True):
            tests.append(breach_test(actual[is_known], at_level[is_known], level, step))
    return tuple(tests)

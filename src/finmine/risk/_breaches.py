"""Whether a value at risk was breached as often as it promised, and at random times."""

from dataclasses import dataclass
from enum import StrEnum
from math import erfc, log, sqrt

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags
from finmine._core.errors import InputError, require_count
from finmine._series import as_floats

_SIGNIFICANCE = 0.01  # a backtest runs about ten tests, so at 5% a sound model would often fail one
_FEWEST_EXPECTED = 5  # with fewer breaches expected, twice the promised rate would usually pass


class Calibration(StrEnum):
    """The verdict on a value at risk, from the worst to the best, and then the lack of one."""

    UNDERSTATED = "understated"
    CLUSTERED = "clustered"
    OVERSTATED = "overstated"
    HELD = "held"
    UNTESTED = "untested"


@dataclass(frozen=True, kw_only=True)
class BreachTest:
    """How a value at risk fared at one step and level.

    Attributes
    ----------
    step : int
        The steps that each loss spans.
    level : float
        In percent.
    periods, breaches : int
        How many periods did not overlap, and how many of those lost more than the value at risk.
    kupiec, christoffersen : float
        On those periods, the p-values of the number of breaches and of their independence.
    breach_rate : float
        The share of breaches among all the periods, overlapping or not.
    quantile_loss : float
        The mean pinball loss over all the periods. Lower is better.
    """

    step: int
    level: float
    periods: int
    breaches: int
    kupiec: float
    christoffersen: float
    breach_rate: float
    quantile_loss: float

    @property
    def expected(self) -> float:
        """The breaches that the level promises in so many `periods`."""
        return self.periods * (100 - self.level) / 100

    @property
    def verdict(self) -> Calibration:
        """What the two tests say, each at 1%. Under five expected breaches, nothing has held."""
        if self.kupiec < _SIGNIFICANCE and self.breaches > self.expected:
            return Calibration.UNDERSTATED
        if self.christoffersen < _SIGNIFICANCE:
            return Calibration.CLUSTERED
        if self.kupiec < _SIGNIFICANCE:
            return Calibration.OVERSTATED
        return Calibration.HELD if self.expected >= _FEWEST_EXPECTED else Calibration.UNTESTED


def breach_test(
    losses: ArrayLike, value_at_risk: ArrayLike, level: float, step: int = 1
) -> BreachTest:
    """Test any value at risk, by Kupiec's (1995) and Christoffersen's (1998) likelihood ratios.

    Parameters
    ----------
    losses, value_at_risk : array-like
        From each of some consecutive origins, the loss that followed and the one that was forecast.
    level : float
        In percent.
    step : int, default 1
        The steps that each loss spans. Both tests need periods that do not overlap, so they take
        every `step`-th origin, back from the last.

    Returns
    -------
    BreachTest

    Examples
    --------
    >>> test = breach_test([1] * 10 + [0] * 240, [0.5] * 250, level=99)
    >>> test.breaches, test.expected, round(test.kupiec, 4), str(test.verdict)
    (10, 2.5, 0.0003, 'understated')
    """
    require_count("step", step)
    actual, promised = as_floats(losses, "`losses`"), as_floats(value_at_risk, "`value_at_risk`")
    is_paired = actual.ndim == 1 and actual.size and actual.shape == promised.shape
    if not (is_paired and np.isfinite(actual + promised).all() and 0 < level < 100):
        raise InputError("Give a finite value at risk for each loss, and a `level` in percent.")
    chance, excess = 1 - level / 100, actual - promised
    is_breach = excess > 0
    apart = is_breach[(len(is_breach) - 1) % step :: step]
    after_breach, after_none = apart[1:][apart[:-1]], apart[1:][~apart[:-1]]
    gain = _log_likelihood(after_breach) + _log_likelihood(after_none) - _log_likelihood(apart[1:])
    return BreachTest(
        step=step,
        level=level,
        periods=len(apart),
        breaches=int(apart.sum()),
        kupiec=_p_value(_log_likelihood(apart) - _log_likelihood(apart, chance)),
        christoffersen=_p_value(gain),
        breach_rate=float(is_breach.mean()),
        quantile_loss=float(np.mean(excess * (is_breach - chance))),
    )


def _log_likelihood(is_breach: Flags, chance: float | None = None) -> float:
    """Of independent breaches at this chance, or else at the one that fits them best."""
    breaches = int(is_breach.sum())
    chance = breaches / max(len(is_breach), 1) if chance is None else chance
    outcomes = ((breaches, chance), (len(is_breach) - breaches, 1 - chance))
    return sum(count * log(share) for count, share in outcomes if count)


def _p_value(gain: float) -> float:
    """Of a gain in log likelihood from one more parameter, twice which is chi-squared."""
    return erfc(sqrt(max(gain, 0)))

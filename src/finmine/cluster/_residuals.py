"""What is left of each stock's ranked returns once the market is taken out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.stored import State, stored_array
from finmine.cluster._rows import as_rows
from finmine.prices import z_normalize


@dataclass(frozen=True, eq=False)
class MarketResiduals:
    """Ranked returns less the market, fitted on some stocks and applied to any.

    Ranks keep a crash or an unmended split from deciding a correlation. `market` holds, for each
    day, the mean standardised rank of the stocks that it was fitted on.

    >>> returns = np.random.default_rng(0).normal(size=(30, 100))
    >>> fitted = MarketResiduals.fit(returns[:-1])
    >>> returns[-1, :40] = np.nan
    >>> residuals = fitted.transform(returns[-1:])
    >>> residuals.shape, int(np.isnan(residuals).sum())
    ((1, 100), 40)
    """

    market: Floats

    @classmethod
    def fit(cls, log_returns: ArrayLike) -> Self:
        """Learn the market from finite returns, stocks × days."""
        returns = as_rows(log_returns)
        if returns.ndim != 2:
            raise InputError("Give returns as stocks × days, with the same days for every stock.")
        return cls(ranked(returns).mean(axis=0))

    def transform(self, log_returns: ArrayLike) -> Floats:
        """Residuals with mean 0 and deviation 1, stocks × the fitted days.

        A stock with NaN on some days is ranked and regressed on the others, and keeps its NaN.
        """
        returns = as_rows(log_returns)
        if returns.ndim != 2 or returns.shape[1] != len(self.market):
            raise InputError(
                f"The market was fitted on {len(self.market)} days. Give returns as stocks × "
                "those days, with NaN on the days that a stock lacks."
            )
        present = np.isfinite(returns)
        whole = present.all(axis=1)
        residuals = np.full(returns.shape, np.nan)
        residuals[whole] = _less(ranked(returns[whole]), self.market)
        for row in np.flatnonzero(~whole & present.any(axis=1)):
            days = present[row]
            residuals[row, days] = _less(ranked(returns[row, days][None]), self.market[days])[0]
        return residuals

    def to_state(self) -> State:
        """What a model file keeps."""
        return {"market": self.market}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The transform that `to_state` described."""
        return cls(stored_array(state, "market", np.float64, None))


def ranked(returns: Floats) -> Floats:
    """The ranks within each row, standardised. Equal values share their mean rank."""
    ranks = np.empty_like(returns)
    for row, values in zip(ranks, returns, strict=True):
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = (counts.cumsum() - counts / 2)[codes]
    return z_normalize(ranks) if len(ranks) else ranks


def _less(ranks: Floats, market: Floats) -> Floats:
    if not len(ranks):
        return ranks
    market = z_normalize(market[None])[0]
    residuals = ranks - np.outer((ranks * market).mean(axis=1), market)
    # A stock that is the market leaves only rounding, which must not be scaled up to a signal.
    return z_normalize(residuals.round(12))

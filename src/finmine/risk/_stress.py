"""What today's holdings would have lost in the worst stretches of the past."""

from dataclasses import dataclass

import numpy as np

from finmine._core.errors import require_choice, require_count
from finmine.risk._portfolio import Portfolio, compounded


@dataclass(frozen=True, kw_only=True)
class WorstPeriod:
    """One stretch of the past. Losses are shares of the gross value, and a gain is below zero.

    Attributes
    ----------
    steps : int
        Its length.
    first, last : numpy.datetime64
        The dates of its first and last return.
    loss : float
        The portfolio's.
    market_loss : float
        That of all the stocks at equal weights.
    worst_holding : str
        The ticker that lost the most money.
    worst_holding_loss : float
        Its part of the `loss`.
    borrowed_share : float
        The share of the invested money whose returns were borrowed from its groups.
    """

    steps: int
    first: np.datetime64
    last: np.datetime64
    loss: float
    market_loss: float
    worst_holding: str
    worst_holding_loss: float
    borrowed_share: float


def worst_periods(
    portfolio: Portfolio, steps: int = 1, *, count: int = 5, of: str = "holdings"
) -> list[WorstPeriod]:
    """The worst stretches that do not overlap, the worst first.

    Parameters
    ----------
    portfolio : Portfolio
        The holdings, which are bought at today's weights just before each stretch.
    steps : int, default 1
        The length of a stretch.
    count : int, default 5
        How many to give, at most.
    of : {"holdings", "market"}, default "holdings"
        Whose worst stretches. For a hedged portfolio they are not the same.

    Returns
    -------
    list of WorstPeriod

    Examples
    --------
    >>> from finmine.datasets import make_market
    >>> book = Portfolio.of(make_market().prices, {"GEN001": 1})
    >>> first, second = worst_periods(book, steps=5, count=2)
    >>> first.loss >= second.loss > 0
    True
    """
    require_count("steps", steps, most=len(portfolio.market))
    require_count("count", count)
    require_choice("of", of, ("holdings", "market"))
    losses, market = -portfolio.gains(steps, noise=False), -compounded(portfolio.market, steps)
    left = losses.sum(axis=0) if of == "holdings" else market.copy()
    found: list[WorstPeriod] = []
    while len(found) < count and left.max() > 0:
        start = int(left.argmax())
        left[max(start - steps + 1, 0) : start + steps] = 0
        each = losses[:, start]
        found.append(
            WorstPeriod(
                steps=steps,
                first=portfolio.dates[start + 1],
                last=portfolio.dates[start + steps],
                loss=float(each.sum()),
                market_loss=float(market[start]),
                worst_holding=portfolio.tickers[each.argmax()],
                worst_holding_loss=float(each.max()),
                borrowed_share=float(max(1 - portfolio.own_share[start : start + steps].mean(), 0)),
            )
        )
    return found

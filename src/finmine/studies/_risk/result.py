"""What the study of holdings computes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.progress import stage
from finmine.io import Holdings
from finmine.prices import Cleaned
from finmine.risk import (
    LossForecast,
    Portfolio,
    RiskBacktest,
    RiskShares,
    WorstPeriod,
    backtest_losses,
    forecast_losses,
    risk_shares,
    worst_periods,
)
from finmine.studies._inputs.prices import Market
from finmine.studies._market.result import ViewResult

_STORMY, _CALM = 1.4, 0.75  # times the usual expected move
_NEUTRAL_NET = 0.2  # of the invested money
_UNLEVERED = 0.95  # of the gross value


class Jump(NamedTuple):
    """A holding's `move` on a date, and the `effect` of that on today's gross value."""

    ticker: str
    date: np.datetime64
    move: float
    effect: float


@dataclass(frozen=True, eq=False, kw_only=True)
class HoldingsRisk:
    """`worst` has the periods of the "holdings" and of the "market".

    `titles` and `numbers` say what the report and the tables call each group, -1 among them.
    `too_short` are the holdings that cleaning left out of the market, and `jumps` are the huge
    ones that it left alone in any holding, the costliest first.
    """

    holdings: Holdings
    portfolio: Portfolio
    losses: LossForecast
    backtest: RiskBacktest
    shares: RiskShares
    worst: Mapping[str, Sequence[WorstPeriod]]
    titles: Mapping[int, str]
    numbers: Mapping[int, int]
    sectors: Mapping[str, str | None]
    too_short: Sequence[str]
    jumps: Sequence[Jump]

    @classmethod
    def of(
        cls,
        market: Market,
        holdings: Holdings,
        view: ViewResult | None,
        *,
        horizon: int,
        levels: Sequence[float],
        seed: int,
    ) -> Self:
        """Measure the holdings, among the groups of a view by returns if there is one."""
        labels = view.grouping.labels if view else None
        tickers = market.cleaned.panel.tickers
        known = market.sectors.labels if market.sectors else [None] * len(tickers)
        with stage("Measuring risk"):
            book = Portfolio.of(
                market.cleaned, holdings.amounts, cash=holdings.cash, groups=labels, seed=seed
            )
            held = [label for label in np.unique(book.groups).tolist() if label >= 0]
            lengths = (1, min(book.spacing.periods, default=5))
            return cls(
                holdings=holdings,
                portfolio=book,
                losses=forecast_losses(book, horizon, levels),
                backtest=backtest_losses(book, horizon, levels),
                shares=risk_shares(book),
                worst={
                    of: [each for steps in lengths for each in worst_periods(book, steps, of=of)]
                    for of in ("holdings", "market")
                },
                titles={label: view.title(label) for label in held if view} | {-1: "No group"},
                numbers={label: view.number(label) for label in held if view} | {-1: -1},
                sectors=dict(zip(tickers, known, strict=True)),
                too_short=sorted(set(book.tickers) - set(tickers)),
                jumps=_jumps(market.cleaned, book),
            )

    @property
    def riskiest(self) -> Ints:
        """The holdings of the group with the most risk, largest first, or else the one holding.

        A group that is all of the portfolio would tell nothing.
        """
        groups, shares = self.portfolio.groups, self.shares.shares
        order = np.argsort(-shares, kind="stable")
        sets = [order[groups[order] == label] for label in self.shares.by_group if label >= 0]
        sets = [rows for rows in sets if len(rows) < len(order)]
        return max([*sets, order[:1]], key=lambda rows: shares[rows].sum())

    def sector_of(self, rows: Ints) -> str | None:
        """The known sector of some holdings, if they all have the same."""
        sectors = {self.sectors.get(self.portfolio.tickers[row]) for row in rows}
        return sectors.pop() if len(sectors) == 1 else None

    @property
    def weather(self) -> str:
        """Whether the holdings are now "stormy", "calm" or as "usual"."""
        if self.losses.storminess >= _STORMY:
            return "stormy"
        return "calm" if self.losses.storminess <= _CALM else "usual"

    @property
    def is_neutral(self) -> bool:
        """Whether the longs and the shorts are of about the same value."""
        weights = self.portfolio.weights
        return bool(abs(weights.sum()) <= _NEUTRAL_NET * np.abs(weights).sum())

    @property
    def capital(self) -> float | None:
        """The net value over the gross, if shorts or a loan make it notably less.

        Where they take nearly all of it, the holdings cannot be the whole account.
        """
        net = float(self.portfolio.weights.sum() + self.portfolio.cash)
        return net if _NEUTRAL_NET < net < _UNLEVERED else None

    @property
    def jump_is_worst(self) -> bool:
        """Whether a jump that may be no real one is most of the loss in the worst step."""
        worst = (each for each in self.worst["holdings"][:1] if each.steps == 1)
        return any(
            jump.date == each.last and -2 * jump.effect > each.loss
            for each in worst
            for jump in self.jumps
        )


def _jumps(cleaned: Cleaned, book: Portfolio) -> list[Jump]:
    """A jump across a long gap does not count, since the gap's returns are borrowed."""
    row_of = {ticker: row for row, ticker in enumerate(book.tickers)}
    jumps = []
    for stock, day in np.argwhere(cleaned.suspect):
        ticker, date = cleaned.panel.tickers[stock], cleaned.panel.dates[day]
        row, end = row_of.get(ticker), book.dates.searchsorted(date)
        if row is not None and 0 < end < len(book.dates) and book.is_own[row, end - 1]:
            move = float(book.returns[row, end - 1])
            jumps.append(Jump(ticker, book.dates[end], move, move * book.weights[row]))
    return sorted(jumps, key=lambda jump: -abs(jump.effect))

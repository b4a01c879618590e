"""What the study of holdings computes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.progress import stage
from finmine.io import Holdings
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


@dataclass(frozen=True, eq=False, kw_only=True)
class HoldingsRisk:
    """`worst` has the periods of the "holdings" and of the "market".

    `titles` and `numbers` say what the report and the tables call each group, -1 among them.
    `too_short` are the holdings that cleaning left out of the market, and `with_jumps` those in
    which it left a huge jump alone.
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
    with_jumps: Sequence[str]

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
        has_jump = dict(zip(tickers, market.cleaned.suspect.sum(axis=1) > 0, strict=True))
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
                too_short=[ticker for ticker in book.tickers if ticker not in has_jump],
                with_jumps=[ticker for ticker in book.tickers if has_jump.get(ticker)],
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

"""The findings, tables and report of a study of holdings. Nothing here fits."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from finmine._core.arrays import Flags
from finmine._core.words import counted, listed
from finmine.report import Bullets, Finding, Section
from finmine.studies._inputs.page import cleaning_part, extent
from finmine.studies._inputs.prices import Market
from finmine.studies._result import Part, Result
from finmine.studies._risk.page.backtest import backtest_part
from finmine.studies._risk.page.losses import losses_part, worst_part
from finmine.studies._risk.page.shares import shares_part
from finmine.studies._risk.page.wording import day, span
from finmine.studies._risk.result import HoldingsRisk

_NOTABLE_WEIGHT = 0.1


def result(measured: HoldingsRisk, market: Market) -> Result:
    """The parts on risk, and how the prices were cleaned."""
    held = counted(len(measured.portfolio.tickers), "holding")
    subtitle = f"{held}, among {extent(market.cleaned.panel)}"
    parts = [*risk_parts(measured, stands_alone=True), cleaning_part(market)]
    return Result("Risk of holdings", subtitle, parts, find="Find a holding")


def risk_parts(measured: HoldingsRisk, *, stands_alone: bool) -> list[Part]:
    """All that is said of the holdings. In a market's report it has one headline and no picture."""
    losses, shares = losses_part(measured), shares_part(measured, has_picture=stands_alone)
    if not stands_alone:
        losses = replace(losses, headlines=losses.headlines[:1])
        shares = replace(shares, headlines=())
    return [losses, shares, worst_part(measured), backtest_part(measured), _holdings_part(measured)]


def _holdings_part(measured: HoldingsRisk) -> Part:
    """How the holdings were read, which of them lack prices, and the summary's facts."""
    book, findings = measured.portfolio, []
    if book.is_stopped.any():
        text = (
            f"The prices of {_named(measured, book.is_stopped)} stop before the file ends. Unless "
            "that is a pause, the risk is not what is shown: it is borrowed from other stocks."
        )
        findings.append(Finding(text, "caution", priority=3))
    if book.is_young.any():
        has = "has a short history, and borrows the rest from its"
        if book.is_young.sum() > 1:
            has = "have short histories, and each borrows the rest from its"
        lender = "group" if (book.groups[book.is_young] >= 0).all() else "group, or the market"
        text = f"{_named(measured, book.is_young)} {has} {lender}."
        if measured.too_short:
            text += f" So the risk counts {listed(measured.too_short)}, which cleaning left out."
        is_notable = np.abs(book.weights[book.is_young]).sum() >= _NOTABLE_WEIGHT
        findings.append(Finding(text, "caution", priority=2 if is_notable else 1))
    if measured.jumps:
        findings.append(_jumps_finding(measured))
    return Part(
        findings=findings,
        facts={"risk": _facts(measured)},
        preparation=partial(_preparation, measured),
    )


def _jumps_finding(measured: HoldingsRisk) -> Finding:
    jumps = [f"{each.ticker} {each.move:+.0%} on {day(each.date)}" for each in measured.jumps]
    text = f"The risk counts {counted(len(jumps), 'huge jump')} as real: {listed(jumps, 3)}. "
    if measured.jump_is_worst:
        text += "Your worst loss and the expected shortfall rest on that. "
    text += "If one is a split, give it with --actions."
    return Finding(text, "caution", priority=3 if measured.jump_is_worst else 1)


def _named(measured: HoldingsRisk, flags: Flags) -> str:
    """Some holdings, the largest first, with their share of the money."""
    sizes, tickers = np.abs(measured.portfolio.weights), measured.portfolio.tickers
    names = [tickers[row] for row in np.argsort(-sizes, kind="stable") if flags[row]]
    return f"{listed(names, 4)} ({sizes[flags].sum():.1%} of the money)"


def _facts(measured: HoldingsRisk) -> dict[str, Any]:
    book, losses, shares = measured.portfolio, measured.losses, measured.shares
    tickers = np.array(book.tickers)
    return {
        "date": day(book.dates[-1]),
        "holdings": len(tickers),
        "gross_value": book.gross if measured.holdings.is_money else None,
        "currency": measured.holdings.currency or None,
        "cash": book.cash,
        "horizon": losses.steps[-1],
        "step": book.spacing.unit,
        "levels": losses.levels,
        "value_at_risk": losses.value_at_risk[-1],
        "expected_shortfall": losses.expected_shortfall[-1],
        "storminess": losses.storminess,
        "volatility": shares.volatility,
        "beta": shares.beta,
        "independent_bets": shares.bets,
        "same_bets": [tickers[rows] for rows in shares.same_bets],
        "young": tickers[book.is_young],
        "stopped": tickers[book.is_stopped],
        "verdict": str(measured.backtest.verdict),
        "horizon_tested": measured.backtest.tests_horizon,
        "loss_against_historical": measured.backtest.relative_loss,
        "notes": measured.holdings.notes,
    }


def _preparation(measured: HoldingsRisk) -> list[Section]:
    book, notes = measured.portfolio, list(measured.holdings.notes)
    for row in np.flatnonzero(~book.is_own.all(axis=1)):
        label, own = book.groups[row], book.is_own[row]
        lender = measured.titles[label] if label >= 0 else "the market"
        notes.append(
            f"{book.tickers[row]} has returns for {span(measured, own.sum())}, and borrows "
            f"{np.count_nonzero(~own):,} from {lender}."
        )
    return [Section("Your holdings", [Bullets(notes)], "How they were read, and what they lack.")]

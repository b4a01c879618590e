"""The basket that tracks each query, and what it left on later days."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from finmine._core.words import listed
from finmine.report import Block, Chart, Finding, Grid, Section, Table, charts
from finmine.studies._inputs.items import Items
from finmine.studies._result import Part
from finmine.studies._similar.hedges import MOST_BASKETS, Hedges
from finmine.studies._similar.search import DETAILED_QUERIES, Resemblance

if TYPE_CHECKING:
    from finmine.risk import Basket

_COLUMNS = {"query": pl.String, "ticker": pl.String, "hedge_ratio": pl.Float64}
_ERRORS = {"tracking_error": pl.Float64, "single_error": pl.Float64, "unhedged_error": pl.Float64}
_LEAD = (
    "The basket is drawn from the whole market. To test it, one was chosen in the same way on the "
    "first three quarters of the days, and measured on the rest. Costs are not counted."
)


def baskets_part(items: Items, found: Sequence[Resemblance], hedges: Sequence[Hedges]) -> Part:
    """The table `baskets`, with a finding and a section for each of the first queries."""
    pairs = zip(found, hedges, strict=True)
    baskets = [(each.query.name, own.basket) for each, own in pairs if own.basket]
    rows = [
        (name, ticker, ratio, *_errors(basket).values())
        for name, basket in baskets
        for ticker, ratio in zip(items.named(basket.rows), basket.ratios, strict=True)
    ]
    table = pl.DataFrame(rows, _COLUMNS | _ERRORS, orient="row")
    findings = [_finding(items, name, basket) for name, basket in baskets[:DETAILED_QUERIES]]
    if len(found) > MOST_BASKETS:
        findings.append(Finding(f"Only the first {MOST_BASKETS} queries were given a basket."))
    facts = [
        {"query": name, **_errors(basket), "later_steps": basket.later_steps, "helps": basket.helps}
        for name, basket in baskets
    ]
    return Part(
        findings=findings,
        facts={"baskets": facts},
        tables={"baskets": table},
        sections=partial(_sections, baskets[:DETAILED_QUERIES], table),
    )


def _errors(basket: Basket) -> dict[str, float]:
    return {name: getattr(basket, name) for name in _ERRORS}


def _finding(items: Items, name: str, basket: Basket) -> Finding:
    pairs = zip(basket.ratios, items.named(basket.rows), strict=True)
    sold = listed([f"{100 * ratio:.0f} of {ticker}" for ratio, ticker in pairs])
    change = f"from {basket.unhedged_error:.1%} to {basket.tracking_error:.1%} a year"
    if basket.helps:
        return Finding(
            f"To hedge each 100 of {name}, sell {sold}. On later days, such a basket took its "
            f"volatility {change}. The best single stock left {basket.single_error:.1%}.",
            priority=2,
        )
    return Finding(
        f"No basket hedges {name} well. On later days, the best one took its volatility {change}.",
        "caution",
        priority=2,
    )


def _sections(baskets: Sequence[tuple[str, Basket]], table: pl.DataFrame) -> list[Section]:
    return [
        Section(f"Hedging {name}", _blocks(basket, table.filter(query=name)), _LEAD)
        for name, basket in baskets
    ]


def _blocks(basket: Basket, rows: pl.DataFrame) -> list[Block]:
    members = Table(
        rows.select("ticker", "hedge_ratio"),
        "The basket",
        "The value of each to sell, for each unit of value held.",
        formats={"hedge_ratio": ".2f"},
        csv="baskets.csv",
    )
    figure = charts.bars(
        ["The basket", "The best single stock", "No hedge"],
        {"Yearly volatility": list(_errors(basket).values())},
        axis=charts.Axis(format=".1%"),
        baselines=["No hedge"],
        horizontal=True,
    )
    caption = f"Yearly volatility, on the last {basket.later_steps:,} returns."
    return [Grid([members, Chart(figure, "What each hedge left", caption)])]

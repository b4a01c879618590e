"""The part of the result that says whether the groups last."""

import math
from collections.abc import Sequence
from functools import partial

import polars as pl

from finmine._core.words import listed
from finmine.metrics import GroupCorrelation
from finmine.report import Chart, Finding, Grid, Headline, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._inputs.page import steps
from finmine.studies._inputs.prices import Market
from finmine.studies._items.page_wording import WORDING
from finmine.studies._market.later_days import LaterDays
from finmine.studies._result import Part

# The least gain in correlation over random groups that is worth an analyst's notice. Real sectors
# gain about 0.15, so this is a third of what a list of sectors gives for nothing.
_USEFUL_GAIN = 0.05
_RANDOM = "Random groups of the same stocks"


def later_days_part(market: Market, views: Sequence[str], later: LaterDays | None) -> Part:
    """The findings, table and section of the test, or a caution that there could be none."""
    if later is None:
        text = "The prices are too few to test the groups on later days, so they may not last."
        return Part(findings=[Finding(text, "caution")], facts={"later_days": None})
    by_view = dict(zip(views, later.views, strict=True))
    tested = by_view | ({"sectors": later.sectors} if later.sectors else {})
    table = pl.DataFrame(
        [(by, found.within, found.random, found.pairs) for by, found in tested.items()],
        ["groups", "correlation", "random", "pairs"],
        orient="row",
    ).fill_nan(None)
    span = steps(market.cleaned.panel, later.days)
    first = later.views[0]
    headline = Headline(
        "Correlation on later days",
        f"{first.within:z.2f}",
        f"within groups; {first.random:z.2f} in random ones",
    )
    facts = {
        "first_date": str(later.first_day),
        "days": later.days,
        "correlation": {by: found.within for by, found in tested.items()},
        "random": later.random,
        "sampled": later.sampled,
    }
    findings = [_finding(by, found, later, span) for by, found in by_view.items() if found.pairs]
    if untested := [by for by, found in by_view.items() if not found.pairs]:
        text = f"The groups by {listed(untested)} could not be tested: the earlier days have none."
        findings.append(Finding(text, "caution"))
    return Part(
        findings=findings,
        headlines=[headline] if first.pairs else [],
        facts={"later_days": facts},
        tables={"later_days": table},
        sections=partial(_sections, later, table.drop_nulls(), span),
    )


def _finding(by: str, found: GroupCorrelation, later: LaterDays, span: str) -> Finding:
    subject = f"The groups {WORDING[by].name.lower()}"
    # They "hold up" with a useful gain, and "hardly" with a smaller one that is still not noise.
    gain, noise = found.within - found.random, _noise(found, later.days)
    lasts = gain >= max(_USEFUL_GAIN, noise)
    verdict = (
        "hold up" if lasts else "hardly hold up" if gain >= noise else "do no better than chance"
    )
    yardsticks = f"{found.random:z.2f} in random groups"
    if later.sectors and later.sectors.pairs:
        yardsticks += f" and {later.sectors.within:z.2f} in sectors"
    text = (
        f"{subject} {verdict}: on {span} that they had not seen, members correlate at "
        f"{found.within:z.2f}, against {yardsticks}."
    )
    return Finding(text, "good" if lasts else "caution")


def _noise(found: GroupCorrelation, days: int) -> float:
    """Two standard errors of a mean of unrelated correlations, and at least what rounding hides."""
    return max(2 / math.sqrt(days * found.pairs), 0.01)


def _sections(later: LaterDays, table: pl.DataFrame, span: str) -> list[Section]:
    if table.is_empty():
        return []
    names = [WORDING[by].name if by in WORDING else "Sectors" for by in table["groups"]]
    figure = charts.bars(
        names,
        {"Within groups": table["correlation"], _RANDOM: table["random"]},
        axis=Axis("Mean correlation of returns", ".2f"),
        baselines=[_RANDOM],
    )
    caption = "Groups hold up as far as their bar stands above the grey one beside it."
    gain = pl.col("correlation") - pl.col("random")
    figures = Table(
        table.select(pl.Series("Groups", names), "correlation", "random", Gain=gain, Pairs="pairs"),
        "The figures",
        "Pairs are the pairs of stocks that share a group. Smaller groups tend to be tighter, so "
        "a gain over more pairs is worth more.",
        labels={"correlation": "Within", "random": "Random"},
        formats={"correlation": "z.3f", "random": "z.3f", "Gain": "+z.3f"},
    )
    lead = (
        f"The stocks were cleaned and grouped again on the prices before {later.first_day} alone, "
        f"and those groups were measured on the {span} from then on."
    )
    if later.sampled:
        lead += f" A random sample of {later.sampled:,} stocks stands for them all in that."
    chart = Chart(figure, "Correlation on later days", caption)
    return [Section("Do the groups hold up?", [Grid([chart, figures])], lead)]

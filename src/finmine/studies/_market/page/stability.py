"""The parts of the result that say whether groups last: on later days, and period by period."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.metrics import confusion
from finmine.report import Block, Chart, Finding, Grid, Headline, Picker, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._inputs.page import steps
from finmine.studies._inputs.prices import Market
from finmine.studies._market.page.wording import (
    WORDING,
)
from finmine.studies._result import Part

if TYPE_CHECKING:
    from finmine.cluster import LaterDays, Timeline, ViewCheck

_VERDICTS = {"holds": "hold up", "weak": "hardly hold up", "chance": "do no better than chance"}
_RANDOM = "Random groups of the same stocks"

_MOST_PERIODS, _MOST_GROUPS, _MOST_STOCKS = 12, 40, 1000


def untested_part(reason: str) -> Part:
    """The caution that there could be no test on later days."""
    text = (
        f"The prices are too few to test the groups on later days, so they may not last. {reason}"
    )
    return Part(findings=[Finding(text, "caution")], facts={"later_days": None})


def later_days_part(market: Market, views: Sequence[str], later: LaterDays) -> Part:
    """The findings, table and section of the test on later days."""
    checks = dict(zip(views, later.views, strict=True))
    by_view = {by: check.correlation for by, check in checks.items()}
    tested = by_view | ({"sectors": later.sectors} if later.sectors else {})
    table = pl.DataFrame(
        [(by, measured.within, measured.random, measured.pairs) for by, measured in tested.items()],
        ["groups", "correlation", "random", "pairs"],
        orient="row",
    ).fill_nan(None)
    span = steps(market.cleaned.panel, later.days)
    first = later.views[0].correlation
    headline = Headline(
        "Correlation on later days",
        f"{first.within:z.2f}",
        f"within groups; {first.random:z.2f} in random ones",
    )
    facts = {
        "first_date": str(later.first_day),
        "days": later.days,
        "correlation": {by: measured.within for by, measured in tested.items()},
        "verdict": {by: check.verdict for by, check in checks.items()},
        "why_untested": {by: check.reason for by, check in checks.items() if check.reason},
        "random": later.random,
        "sampled": later.sampled,
    }
    findings = [
        _finding(by, check, later, span) for by, check in checks.items() if not check.reason
    ]
    for reason in dict.fromkeys(check.reason for check in later.views if check.reason):
        untested = listed([by for by, check in checks.items() if check.reason == reason])
        text = f"The groups by {untested} could not be tested on later days. {reason}"
        findings.append(Finding(text, "caution"))
    return Part(
        findings=findings,
        headlines=[headline] if first.pairs else [],
        facts={"later_days": facts},
        tables={"later_days": table},
        sections=partial(_sections, later, table.drop_nulls(), span),
    )


def _finding(by: str, check: ViewCheck, later: LaterDays, span: str) -> Finding:
    subject = f"The groups {WORDING[by].name.lower()}"
    measured, verdict = check.correlation, _VERDICTS[check.verdict]
    yardsticks = f"{measured.random:z.2f} in random groups"
    if later.sectors and later.sectors.pairs:
        yardsticks += f" and {later.sectors.within:z.2f} in sectors"
    text = (
        f"{subject} {verdict}: on {span} that they had not seen, members correlate at "
        f"{measured.within:z.2f}, against {yardsticks}."
    )
    return Finding(text, "good" if check.verdict == "holds" else "caution")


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


def periods_part(timeline: Timeline, period: str, *, is_stacked: bool) -> Part:
    """The tables `periods`, with a row for each stock in each, and `changes`."""
    labels, (rows, columns) = timeline.labels, np.nonzero(timeline.labels != timeline.ABSENT)
    table = pl.DataFrame(
        {
            "ticker": pl.Series(timeline.tickers).gather(rows),
            "period": pl.Series(timeline.periods).gather(columns),
            "cluster": labels[rows, columns],
            "changed": timeline.changed[rows, columns],
        }
    )
    changes = table.select("ticker", "period", before=pl.col("cluster").shift(), after="cluster")
    summary = _summary(timeline)
    share = timeline.changed_share
    finding = Finding(f"No stock is in a group in one {period} and the next.", "caution")
    if share is not None:
        text = (
            f"From one {period} to the next, {share:.0%} of the stocks change group "
            f"({timeline.periods[0]} to {timeline.periods[-1]})."
        )
        finding = Finding(text, "neutral" if timeline.is_steady else "caution")
    return Part(
        findings=[finding],
        facts={
            "periods": {
                "changed_share": share,
                "is_steady": timeline.is_steady,
                "each": summary.to_dicts(),
            }
        },
        tables={"periods": table, "changes": changes.filter(table["changed"])},
        sections=partial(_period_sections, timeline, summary, period, is_stacked=is_stacked),
    )


def _summary(timeline: Timeline) -> pl.DataFrame:
    columns = {
        "period": timeline.periods,
        "groups": [len(set(labels[labels >= 0])) for labels in timeline.labels.T],
        "grouped": (timeline.labels >= 0).sum(axis=0),
        "followed": timeline.followed.sum(axis=0),
        "changed": timeline.changed.sum(axis=0),
        "adjusted_rand": pl.Series(timeline.adjusted_rand, dtype=pl.Float64),
    }
    return pl.DataFrame(columns)


def _period_sections(
    timeline: Timeline, summary: pl.DataFrame, period: str, *, is_stacked: bool
) -> list[Section]:
    later = summary.filter(pl.col("followed") > 0)
    share = {"Changed group": (later["period"].to_numpy(), later["changed"] / later["followed"])}
    chart = Chart(
        charts.lines(share, y=Axis("Changed group", ".0%", (0, 1))),
        "Stocks that changed group",
        f"Of those that had a group in that {period} and in the one before.",
    )
    figures = Table(
        summary.drop("followed"),
        "The figures",
        f"The adjusted Rand index is with the {period} before: 1 is the same, 0 is chance.",
        labels={name: name.capitalize() for name in summary.columns} | {"adjusted_rand": "Rand"},
        formats={"adjusted_rand": "z.2f"},
    )
    blocks: list[Block] = [Grid([chart, figures]) if later.height else figures]
    moves = {
        f"{timeline.periods[now - 1]} to {timeline.periods[now]}": [_moves(timeline, now)]
        for now in (summary["followed"] > 0).arg_true()[-_MOST_PERIODS:]
    }
    if moves:
        blocks.append(Picker(moves, "Who went where"))
    lead = (
        f"Each {period} is grouped on its own, and a group keeps the number of the one that it "
        "continues, whatever the numbers above. A stock has changed group when it has left its "
        "companions: a group that only splits or merges moves nobody."
    )
    if is_stacked:
        lead = "All periods share the groups above. A stock has changed group when its number has."
    lead += " A period with under three quarters of the longest one's days is left out."
    return [Section("Who changed group?", [*blocks, _stocks(timeline)], lead)]


def _moves(timeline: Timeline, now: int) -> Chart:
    before, after = timeline.labels[:, now - 1], timeline.labels[:, now]
    both = timeline.followed[:, now]
    table = confusion(before[both], after[both])
    figure = charts.confusion_matrix(
        table.counts[:_MOST_GROUPS, :_MOST_GROUPS],
        table.classes[:_MOST_GROUPS].tolist(),
        table.groups[:_MOST_GROUPS].tolist(),
        row_title=f"Group in {timeline.periods[now - 1]}",
        column_title=f"Group in {timeline.periods[now]}",
    )
    return Chart(figure, caption="The stocks of each group, by the group that they went to.")


def _stocks(timeline: Timeline) -> Table:
    words = {timeline.ABSENT: "–", -1: "none"}
    cells = {
        name: [
            words.get(label, f"→ {label}" if moved else str(label))
            for label, moved in zip(labels.tolist(), changed, strict=True)
        ]
        for name, labels, changed in zip(
            timeline.periods, timeline.labels.T, timeline.changed.T, strict=True
        )
        if name in timeline.periods[-_MOST_PERIODS:]
    }
    table = pl.DataFrame({"Ticker": timeline.tickers, "Changes": timeline.changed.sum(1), **cells})
    movers = table.filter(pl.col("Changes") > 0).sort(
        "Changes", descending=True, maintain_order=True
    )
    return Table(
        movers,
        f"{counted(movers.height, 'stock')} changed group",
        "An arrow marks each change. periods.csv has every stock in every period.",
        max_rows=_MOST_STOCKS,
        rest="changes.csv",
        find="Ticker",
    )

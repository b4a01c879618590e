"""The part of the result that says whether the groups last."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.metrics import GroupCorrelation, adjusted_rand, confusion
from finmine.report import Block, Chart, Finding, Grid, Headline, Picker, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._inputs.page import steps
from finmine.studies._inputs.prices import Market
from finmine.studies._market.later_days import LaterDays
from finmine.studies._market.page.wording import WORDING
from finmine.studies._market.timeline import ABSENT, Timeline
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


# Groups that lose over a quarter of their stocks in each period are called unsteady.
_STEADY = 0.25
_MOST_PERIODS, _MOST_GROUPS, _MOST_STOCKS = 12, 40, 1000


def periods_part(timeline: Timeline, period: str, *, is_stacked: bool) -> Part:
    """The tables `periods`, with a row for each stock in each, and `changes`."""
    labels, (rows, columns) = timeline.labels, np.nonzero(timeline.labels != ABSENT)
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
    followed = summary["followed"].sum()
    share = timeline.changed.sum() / followed if followed else None
    finding = Finding(f"No stock is in a group in one {period} and the next.", "caution")
    if share is not None:
        text = (
            f"From one {period} to the next, {share:.0%} of the stocks change group "
            f"({timeline.periods[0]} to {timeline.periods[-1]})."
        )
        finding = Finding(text, "neutral" if share <= _STEADY else "caution")
    return Part(
        findings=[finding],
        facts={"periods": {"changed_share": share, "each": summary.to_dicts()}},
        tables={"periods": table, "changes": changes.filter(table["changed"])},
        sections=partial(_period_sections, timeline, summary, period, is_stacked=is_stacked),
    )


def _summary(timeline: Timeline) -> pl.DataFrame:
    rows, before = [], np.full(len(timeline.tickers), ABSENT)
    for name, now, changed in zip(
        timeline.periods, timeline.labels.T, timeline.changed.T, strict=True
    ):
        both = (before >= 0) & (now >= 0)
        index = adjusted_rand(before[both], now[both]) if both.any() else None
        k = len(set(now[now >= 0]))
        rows.append((name, k, int((now >= 0).sum()), int(both.sum()), int(changed.sum()), index))
        before = now
    counts = dict.fromkeys(("groups", "grouped", "followed", "changed"), pl.Int64)
    schema = {"period": pl.String, **counts, "adjusted_rand": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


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
    blocks += [Picker(moves, "Who went where")] if moves else []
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
    both = (before >= 0) & (after >= 0)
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
    words = {ABSENT: "–", -1: "none"}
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

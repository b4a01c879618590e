"""The part of the result that follows the groups from period to period."""

from functools import partial

import numpy as np
import polars as pl

from finmine._core.words import counted
from finmine.metrics import adjusted_rand, confusion
from finmine.report import Block, Chart, Finding, Grid, Picker, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._market.timeline import ABSENT, Timeline
from finmine.studies._result import Part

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
        sections=partial(_sections, timeline, summary, period, is_stacked=is_stacked),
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


def _sections(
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

"""The part of a report on scored borrowers that follows them period by period."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from finmine._core.words import counted, listed
from finmine.report import Block, Chart, Finding, Grid, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._result import Part

if TYPE_CHECKING:
    from finmine.credit import MonitorCheck

_CHARTED_VARIABLES = 6
_LABELS = {
    "period": "Period",
    "verdict": "Verdict",
    "rows": "Borrowers",
    "approval_rate": "Approved",
    "psi": "PSI",
    "outcomes": "Outcomes",
    "auc": "AUC",
    "auc_expected": "AUC expected",
    "predicted": "Bads expected",
    "observed": "Bads observed",
    "young": "Too young",
}
_FORMATS = {
    **dict.fromkeys(["approval_rate", "predicted", "observed"], ".1%"),
    **dict.fromkeys(["psi", "auc", "auc_expected"], ".3f"),
}


def trend_part(check: MonitorCheck) -> Part:
    """The tables `trend` and `variable_trend`, and the periods that fail or are too young."""
    trend, variables = check.trend_table(), check.variable_trend_table()
    names = list(check.periods)
    text = f"The borrowers fall in {counted(len(names), 'period')}, from {names[0]} to {names[-1]}."
    if failing := trend.filter(verdict="fails")["period"].to_list():
        text += f" The model fails in {listed(failing)}."
    if check.young:
        span = " to ".join(dict.fromkeys([check.young[0], check.young[-1]]))
        text += f" The loans of {span} look too young for their bad rate to count."
    return Part(
        findings=[Finding(text, "caution" if failing else "neutral")],
        facts={"trend": {"periods": names, "failing": failing, "young": check.young}},
        tables={"trend": trend, "variable_trend": variables},
        sections=partial(_sections, trend, variables),
    )


def _sections(trend: pl.DataFrame, variables: pl.DataFrame) -> list[Section]:
    few = trend.filter(verdict="too few rows")["period"].to_list()
    is_drawn = ~pl.col("period").is_in(few if len(few) < len(trend) else [])
    large = trend.filter(is_drawn)

    def chart(title: str, axis: Axis, *columns: str) -> Chart:
        series = {_LABELS[name]: (large["period"].to_list(), large[name]) for name in columns}
        expected = [_LABELS[name] for name in columns[1:]]
        return Chart(charts.lines(series, y=axis, baselines=expected, height=260), title)

    drawn = [
        chart("Approvals", Axis(format=".0%"), "approval_rate"),
        chart("PSI of the score", Axis(format=".2f"), "psi"),
    ]
    if large["observed"].count():
        drawn.append(chart("Bad rate", Axis(format=".0%"), "observed", "predicted"))
    if large["auc"].count():
        drawn.append(chart("AUC", Axis(format=".2f"), "auc", "auc_expected"))
    blocks: list[Block] = [Grid(drawn)]
    if variables["points_shift"].count():
        blocks.append(_points_chart(variables.filter(is_drawn).drop_nulls("points_shift")))
    blocks.append(
        Table(
            trend.select(name for name in _LABELS if trend[name].count()),
            "Each period",
            "The expected AUC is that of training rows of the same scores and age.",
            labels=_LABELS,
            formats=_FORMATS,
            highlight=trend["verdict"].is_in(["fails", "watch"]).arg_true().to_list(),
            csv="trend.csv",
        )
    )
    return [Section("Period by period", blocks, "The charts leave out periods with too few rows.")]


def _points_chart(variables: pl.DataFrame) -> Chart:
    widest = pl.col("points_shift").abs().max().over("variable")
    ranked = variables.sort(widest, descending=True, maintain_order=True)
    series = {
        own["variable"][0]: (own["period"].to_list(), own["points_shift"])
        for own in ranked.partition_by("variable")[:_CHARTED_VARIABLES]
    }
    return Chart(
        charts.lines(series, y=Axis("Points", "+~f")),
        "What moved the score",
        "Each variable's mean points, less those of training, for the variables that moved most.",
    )

"""The part of the result that lists the rules, and draws each over the series that it covers."""

import math
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted, listed
from finmine._tabular.conditions import Condition, Interval
from finmine.envelopes import LEVELS, Measure, Measures, SeriesRules
from finmine.report import (
    Block,
    Bullets,
    Card,
    Chart,
    Finding,
    Grid,
    Headline,
    Section,
    Table,
    charts,
)
from finmine.report.charts import Figure
from finmine.report.charts._figure import GREY
from finmine.rules import Rule
from finmine.studies._result import Part
from finmine.studies._rules.intake import BASE
from finmine.studies._rules.model import RulesModel
from finmine.studies._rules.page_envelopes import axes, time_of
from finmine.studies._rules.training import Training

_TOLD_CONDITIONS, _DRAWN_RULES = 20, 48
_RULES = {
    "number": pl.Int64,
    "rule": pl.String,
    "class": None,
    "covered": pl.Int64,
    "correct": pl.Int64,
}
_CONDITIONS = {
    "number": pl.Int64,
    "attribute": pl.String,
    **dict.fromkeys(["above", "at_most", "equals", "spread"], pl.Float64),
}


def rules_part(training: Training, model: RulesModel) -> Part:
    """The tables `rules` and `conditions`, the file `rules.txt`, and the model."""
    learnt = model.rules
    classes, numbered = learnt.classes.tolist(), list(enumerate(learnt.rules, 1))
    rows = [
        (number, learnt.sentence(rule), classes[rule.label], int(rule.covered), int(rule.correct))
        for number, rule in numbered
    ]
    tests = [(n, *_described(learnt, test)) for n, rule in numbered for test in rule.conditions]
    table = pl.DataFrame(rows, _RULES, orient="row")
    return Part(
        findings=_findings(learnt),
        headlines=[Headline("Rules", f"{len(rows):,}", f"with {counted(len(tests), 'condition')}")],
        facts={"rules": len(rows), "conditions": len(tests), "classes": classes, **_sizes(learnt)},
        tables={"rules": table, "conditions": pl.DataFrame(tests, _CONDITIONS, orient="row")},
        texts={"rules.txt": f"{learnt}\n"},
        sections=partial(_sections, training, learnt, table),
        model=model,
    )


def _described(learnt: SeriesRules, test: Condition) -> tuple[str | float | None, ...]:
    if isinstance(test, Interval):
        limits = (*(end if math.isfinite(end) else None for end in (test.low, test.high)), None)
    else:
        limits = (None, None, test.values[0])
    return learnt.columns[test.column].name, *limits, learnt.nearest.spreads[test.column]


def _sizes(learnt: SeriesRules) -> dict[str, int]:
    attributes = learnt.attributes
    return {} if isinstance(attributes, Measures) else {"m": attributes.m, "q": len(attributes)}


def _findings(learnt: SeriesRules) -> list[Finding]:
    if not learnt.rules:
        return [Finding("No rule tells the classes apart. All get the commonest class.", "caution")]
    findings = [
        Finding(f"{learnt.sentence(rule)} ({rule.correct:,.0f} of {rule.covered:,.0f}).")
        for rule in learnt.rules
    ]
    if sum(len(rule.conditions) for rule in learnt.rules) > _TOLD_CONDITIONS:
        findings = [
            Finding(f"There are {len(findings):,} rules, which the report and rules.txt list.")
        ]
    if lacking := np.delete(learnt.classes, [rule.label for rule in learnt.rules]).tolist():
        text = f"No rule sets {listed(lacking)} apart, so the model never gives that answer."
        findings.append(Finding(text, "caution"))
    return findings


def _sections(training: Training, learnt: SeriesRules, table: pl.DataFrame) -> list[Section]:
    values = learnt.table(training.X)
    cards = [
        _card(training, learnt, number, rule, np.flatnonzero(rule.covers(values)))
        for number, rule in enumerate(learnt.rules[:_DRAWN_RULES], 1)
    ]
    blocks: list[Block] = [Grid(cards)]
    if len(cards) < len(learnt.rules):
        blocks.append(Table(table, "All rules", max_rows=500, rest="rules.csv"))
    lead = (
        "The first rule that holds decides. If none does, the nearest does. Each is drawn over the "
        "training series that it covers, with their median in black."
    )
    if isinstance(learnt.attributes, Measures):
        lead += (
            " A lettered band marks the steps that a condition is about, and the levels it allows."
        )
    if training.source.market:
        lead += f" Every close is rebased to {BASE:g} on the first day."
    return [Section("The rules", blocks, lead)] if cards else []


def _card(training: Training, learnt: SeriesRules, number: int, rule: Rule, rows: Ints) -> Card:
    attributes, color = learnt.attributes, charts.color(rule.label)
    letters = [chr(ord("A") + at % 26) for at in range(len(rule.conditions))]
    marks = []
    if isinstance(attributes, Measures):
        marks = [
            (n, c, attributes.items[c.column])
            for n, c in zip(letters, rule.conditions, strict=True)
        ]
    along, drawn = time_of(training), []
    for variable in sorted({measure.variable for *_, measure in marks}) or [0]:
        series = training.X[rows, :, variable]
        figure = charts.overlay(
            along,
            series,
            [training.names[row] for row in rows],
            bold={"Median": np.median(series, axis=0)},
            color=color,
            **axes(training, variable),
        )
        for letter, test, measure in marks:
            if measure.variable == variable and isinstance(test, Interval):
                figure = _banded(figure, along, series, letter, test, measure)
        drawn.append(Chart(figure))
    clauses = [f"{n}: {learnt.words(c)}" for n, c in zip(letters, rule.conditions, strict=True)]
    covers = f"covers {training.source.count(len(rows))}, {rule.correct:,.0f} of them rightly"
    title = f"Rule {number}: class {learnt.classes[rule.label]}"
    return Card(title, [*drawn, Bullets(clauses)], covers, color)


def _banded(
    figure: Figure,
    along: NDArray[Any],
    series: Floats,
    label: str,
    test: Interval,
    measure: Measure,
) -> Figure:
    first = measure.start if measure.earlier is None else measure.earlier
    start, end = along[[first, measure.stop - 1]]
    span = (str(start), str(end)) if along.dtype.kind == "M" else (start - 0.5, end + 0.5)
    levels = None
    if measure.kind in LEVELS and measure.earlier is None:
        lowest, highest = np.quantile(series, [0.002, 0.998])
        pad = (highest - lowest) / 20
        low = test.low if math.isfinite(test.low) else min(lowest, test.high - pad)
        levels = low, test.high if math.isfinite(test.high) else max(highest, low + pad)
    return charts.shade(figure, x=span, y=levels, label=label, color=GREY)

"""The part of the result that holds the predictions, and says how odd cells were scored."""

from functools import partial

import polars as pl

from finmine._core.words import counted, listed
from finmine.io import Spool
from finmine.report import Block, Bullets, Chart, Finding, Headline, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.scorers import CardScorer
from finmine.studies._credit.scoring import Totals
from finmine.studies._result import Part

_SHOWN_ROWS = 10
_SHOWN_REASONS = 10


def decisions_part(model: CreditModel, predictions: Spool, totals: Totals) -> Part:
    """The tables `predictions` and `unknown_cells`."""
    ledger, then = totals.ledger, model.baseline.held_out.approval_rate
    refused = int(ledger.frame.filter("refused")["rows"].sum())
    unknown = _unknown_cells(model, totals)
    text = (
        f"Of {counted(ledger.rows, 'borrower')}, the model approves {ledger.rows - refused:,} and "
        f"refuses {refused:,}, at a cut-off of {model.lowest_approved} points."
    )
    return Part(
        findings=[Finding(text), *_unknown_findings(unknown)],
        headlines=[Headline("Approved", f"{ledger.approval_rate:.1%}", f"{then:.1%} in training")],
        facts={
            "model": model.name,
            "rows": ledger.rows,
            "refused": refused,
            "approval_rate": ledger.approval_rate,
            "cutoff": {"score": model.lowest_approved, "probability": model.cutoff},
            "unknown_cells": dict(unknown["variable", "cells"].iter_rows()),
        },
        tables={"predictions": predictions, "unknown_cells": unknown},
        sections=partial(_sections, model, predictions, totals),
        preparation=partial(_preparation, totals, unknown),
    )


def _unknown_cells(model: CreditModel, totals: Totals) -> pl.DataFrame:
    is_card = isinstance(model.scorer, CardScorer)
    unseen = 'scored in the bin "(any other)"' if is_card else "scored as no known category"
    rows = [
        (column.name, totals.unknown[column.name], "unseen category", unseen)
        if column.is_categorical
        else (column.name, totals.unknown[column.name], "unreadable", "scored as missing")
        for column in model.baseline.columns
        if totals.unknown[column.name] and column.name in model.scorer.names
    ]
    schema = {"variable": pl.String, "cells": pl.Int64, "kind": pl.String, "rule": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _unknown_findings(unknown: pl.DataFrame) -> list[Finding]:
    findings = []
    for (kind, rule), own in unknown.group_by("kind", "rule", maintain_order=True):
        what = "an unreadable value" if kind == "unreadable" else "a category unseen in training"
        where = listed([f'"{name}" ({cells:,})' for name, cells, *_ in own.iter_rows()])
        text = f"{counted(int(own['cells'].sum()), 'cell')} had {what}, {rule}: {where}."
        findings.append(Finding(text, "caution"))
    return findings


def _sections(model: CreditModel, predictions: Spool, totals: Totals) -> list[Section]:
    first = next(iter(predictions)).head(_SHOWN_ROWS).drop("prediction")
    meaning = (
        "the variables that fall furthest short of their best points"
        if isinstance(model.scorer, CardScorer)
        else "the variables that would add most points at the value typical of the safest borrowers"
    )
    blocks: list[Block] = [
        Table(
            first,
            "The first borrowers",
            f"All are in predictions.csv. The probability is of bad. The reasons are {meaning}.",
            labels={name: name.replace("_", " ").capitalize() for name in first.columns[-7:]},
            formats={"probability": ".1%", "score": "d"},
        )
    ]
    if reasons := sorted(totals.first_reasons.items(), key=lambda item: (-item[1], item[0])):
        names, counts = zip(*reasons[:_SHOWN_REASONS], strict=True)
        figure = charts.bars(
            names, {"Refused": counts}, axis=Axis("Borrowers", ","), horizontal=True
        )
        blocks.append(Chart(figure, "The first reason of those who are refused"))
    return [Section("Decisions", blocks)]


def _preparation(totals: Totals, unknown: pl.DataFrame) -> list[Section]:
    blocks: list[Block] = [Bullets(totals.notes)] if totals.notes else []
    if unknown.height:
        labels = {name: name.capitalize() for name in unknown.columns}
        blocks.append(Table(unknown, "Cells that were scored by rule", labels=labels))
    return [Section("Reading the borrowers", blocks)] if blocks else []

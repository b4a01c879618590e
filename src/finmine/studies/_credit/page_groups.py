"""The part of a result that compares approvals and errors between groups of borrowers."""

from functools import partial

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine._core.words import listed
from finmine.credit import FEWEST_ROWS, ScoreCounts, group_table, require_few_groups
from finmine.report import Chart, Finding, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._credit.model import CreditModel
from finmine.studies._result import Part

_FOUR_FIFTHS = 0.8
_CHARTED = 12
_LABELS = {
    "group": "Group",
    "rows": "Borrowers",
    "mean_score": "Mean score",
    "approval_rate": "Approved",
    "approval_ratio": "Ratio to the best",
    "bad_rate": "Bad rate",
    "goods_refused": "Goods refused",
    "bads_approved": "Bads approved",
}


def groups_part(
    column: pl.Series,
    model: CreditModel,
    is_bad: Flags,
    weight: Floats | None,
    held_out: Floats,
    refused: Flags | None = None,
) -> Part:
    """The groups of the training table. The arrays are those of `CreditModel.fitted`."""
    rows = np.flatnonzero(~np.isnan(held_out))
    refused = held_out >= model.cutoff if refused is None else refused
    scores, weights = model.scale.scores(held_out[rows]), None if weight is None else weight[rows]
    ledger = ScoreCounts.of(scores, refused[rows], is_bad[rows], weights, column[rows])
    require_few_groups(ledger, column.name)
    return ledger_groups_part(column.name, ledger, model)


def ledger_groups_part(name: str, ledger: ScoreCounts, model: CreditModel) -> Part:
    """The table `groups`, and a finding on the widest gap in approvals."""
    table = group_table(ledger)
    is_used = name.casefold() in map(str.casefold, model.scorer.names)
    return Part(
        findings=[_finding(name, table, is_used)],
        facts={"groups": {"column": name, "rows": table.to_dicts()}},
        tables={"groups": table},
        sections=partial(_sections, name, table),
    )


def _finding(name: str, table: pl.DataFrame, is_used: bool) -> Finding:
    subject = f'"{name}", which the model {"itself uses" if is_used else "does not use"}'
    large = table.filter(pl.col("rows") >= FEWEST_ROWS).sort("approval_rate", "group")
    if large.height < 2:
        return Finding(f"{subject}, has no two groups of {FEWEST_ROWS} borrowers to compare.")
    least, most = large.row(0, named=True), large.row(-1, named=True)
    text = (
        f'By {subject}, approvals run from {least["approval_rate"]:.0%} for "{least["group"]}" to '
        f'{most["approval_rate"]:.0%} for "{most["group"]}".'
    )
    if behind := large.filter(pl.col("approval_ratio") < _FOUR_FIFTHS)["group"].to_list():
        groups = listed([f'"{group}"' for group in behind])
        return Finding(f"{text} The rate is under four fifths of the best for {groups}.", "caution")
    return Finding(text)


def _sections(name: str, table: pl.DataFrame) -> list[Section]:
    largest = table.head(_CHARTED)
    figure = charts.bars(
        largest["group"].to_list(),
        {"Approved": largest["approval_rate"]},
        axis=Axis("Approved", ".0%"),
        intervals={"Approved": (largest["low"].to_numpy(), largest["high"].to_numpy())},
        horizontal=True,
    )
    shown = Table(
        table.select(column for column in _LABELS if table[column].count()),
        "Approvals and errors",
        "The errors are shares of a group's own goods and bads, and need the outcome.",
        labels=_LABELS,
        formats=dict.fromkeys(list(_LABELS)[3:], ".1%")
        | {"mean_score": ".0f", "approval_ratio": ".2f"},
    )
    lead = (
        "A model can treat groups differently without seeing them, through the variables that it "
        "does use. A gap is a reason to look closer, and proves nothing by itself."
    )
    chart = Chart(figure, "Approval rate", "The whiskers are 95% intervals.")
    return [Section(f"By {name}", [shown, chart], lead)]

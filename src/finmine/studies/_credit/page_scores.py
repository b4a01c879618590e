"""The part of the result that shows the kept model's scores and cut-offs, and carries the model."""

from functools import partial

import numpy as np
import polars as pl

from finmine.credit import (
    IS_BAD,
    IS_GOOD,
    IS_REFUSED,
    ScoreCounts,
    cutoff_table,
    landmarks,
    share_of,
)
from finmine.report import Chart, Finding, Grid, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._credit.model import CreditModel
from finmine.studies._result import Part

_BARS = 30
_LABELS = {
    "cutoff": "Approve from",
    "approval_rate": "Approved",
    "bad_rate": "Bad rate of the approved",
    "goods_refused": "Goods refused",
    "bads_refused": "Bads refused",
    "cost": "Cost for each borrower",
}


def scores_part(model: CreditModel, cost: float) -> Part:
    """The table `cutoffs`, from the held-out scores. A missed bad costs `cost` refused goods."""
    ledger, chosen = model.baseline.held_out, model.lowest_approved
    cutoffs = cutoff_table(ledger, cost)
    approved_bads = ledger.frame.select(share_of(IS_BAD, ~IS_REFUSED)).item()
    text = f"The saved model ({model.name}) approves from {chosen} points: "
    if approved_bads is None:
        text += "none of the held-out borrowers."
    else:
        text += (
            f"{ledger.approval_rate:.0%} of the held-out borrowers, of whom {approved_bads:.1%} "
            f"are bad, against {ledger.bad_rate:.1%} of all."
        )
    facts = {
        "model": model.name,
        "cutoff": {"score": chosen, "probability": model.cutoff},
        "approval_rate": ledger.approval_rate,
        "bad_rate_of_approved": approved_bads,
    }
    return Part(
        findings=[Finding(text)],
        facts={"kept": facts},
        tables={"cutoffs": cutoffs},
        sections=partial(_sections, model, cutoffs, cost),
        model=model,
    )


def _sections(model: CreditModel, cutoffs: pl.DataFrame, cost: float) -> list[Section]:
    chosen = model.lowest_approved
    rates = charts.lines(
        {
            _LABELS[name]: (cutoffs["cutoff"].to_numpy(), cutoffs[name].to_numpy())
            for name in ("approval_rate", "bad_rate")
        },
        x=Axis("Cut-off"),
        y=Axis(format=".0%"),
    )
    marked = partial(charts.guide, x=chosen, label=f"cut-off {chosen}")
    spread = marked(_distributions(model.baseline.held_out))
    shown = landmarks(cutoffs, chosen)
    table = Table(
        shown,
        "Cut-offs",
        f"Refusing a good borrower costs 1, and approving a bad one {cost:.3g}. The marked row is "
        "the saved cut-off, and every score is in cutoffs.csv.",
        labels=_LABELS,
        formats=dict.fromkeys(_LABELS, ".1%") | {"cutoff": "d", "cost": ".3f"},
        highlight=(shown["cutoff"] >= chosen).arg_true()[:1].to_list(),
    )
    pair = [
        Chart(spread, "Scores of goods and bads", "The less they overlap, the better."),
        Chart(marked(rates), "What a cut-off does", "A higher one approves fewer, and safer."),
    ]
    lead = f"Scores of the saved kind of model ({model.name}), on rows that it was not fitted on."
    return [Section("Scores and cut-offs", [Grid(pair), table], lead)]


def _distributions(ledger: ScoreCounts) -> charts.Figure:
    edges = np.histogram_bin_edges(ledger.frame["score"], _BARS)
    width = np.ceil(edges[1] - edges[0])  # whole, or some bands would hold more scores than others
    edges = edges[0] - 0.5 + width * np.arange(np.ceil((edges[-1] - edges[0] + 1) / width) + 1)
    series = {}
    for name, members in (("Goods", IS_GOOD), ("Bads", IS_BAD)):
        scores, weight = ledger.frame.filter(members)["score", "weight"].to_numpy().T
        shares = np.histogram(scores, edges, weights=weight)[0] / weight.sum()
        series[name] = (edges[1:] - width / 2, shares)
    return charts.lines(series, x=Axis("Score"), y=Axis("Share of the class", ".0%"))

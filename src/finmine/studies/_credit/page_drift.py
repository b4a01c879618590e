"""The part of the result that compares new borrowers with those of training."""

from functools import partial

import polars as pl

from finmine._core.words import listed
from finmine.credit import MOVED, SHIFTED, Shift
from finmine.report import Block, Chart, Finding, Headline, Picker, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._credit.monitoring import FEWEST_ROWS, Monitoring
from finmine.studies._credit.page_bins import MOST_CHARTS, bin_names
from finmine.studies._result import Part


def drift_part(found: Monitoring) -> Part:
    """The table `psi`, with the score first, and the finding that names what has moved."""
    shifts = [found.score, *found.variables]
    table = pl.DataFrame(
        {
            "variable": ["(the score)", *(shift.name for shift in found.variables)],
            "psi": [shift.psi for shift in shifts],
            "p_value": [shift.p_value for shift in shifts],
            "verdict": [shift.verdict for shift in shifts],
            "in_model": [True, *(shift.name in found.used for shift in found.variables)],
            "most_grown_bin": [shift.bins.labels[shift.most_grown] for shift in shifts],
            "share_then": [shift.then[shift.most_grown] for shift in shifts],
            "share_now": [shift.now[shift.most_grown] for shift in shifts],
        }
    )
    facts = {
        "score": found.score.psi,
        "variables": {shift.name: shift.psi for shift in found.variables},
        "drifted": [shift.name for shift in found.drifted],
    }
    if found.rows < FEWEST_ROWS:
        return Part(facts={"psi": facts}, tables={"psi": table})
    return Part(
        findings=[_finding(found)],
        headlines=[Headline("PSI of the score", f"{found.score.psi:.3f}", found.score.verdict)],
        facts={"psi": facts},
        tables={"psi": table},
        sections=partial(_sections, found, table),
    )


def _finding(found: Monitoring) -> Finding:
    if not found.drifted:
        return Finding(f"Every variable is stable, and the score's PSI is {found.score.psi:.3f}.")
    named = [
        f'"{shift.name}" (PSI {shift.psi:.2f}{"" if shift.name in found.used else ", not used"})'
        for shift in found.drifted
    ]
    worst = found.drifted[0]
    at = worst.most_grown
    return Finding(
        f'Moved since training: {listed(named)}. In "{worst.name}", the bin '
        f'"{bin_names(worst.bins)[at]}" has grown from {worst.then[at]:.0%} of borrowers to '
        f"{worst.now[at]:.0%}.",
        "caution",
    )


def _sections(found: Monitoring, table: pl.DataFrame) -> list[Section]:
    shown = Table(
        table.drop("p_value"),
        "Population stability index",
        f"From {MOVED} a variable has moved, and from {SHIFTED} it has shifted, unless a sample of "
        "this size could differ so much by chance.",
        labels={
            "variable": "Variable",
            "psi": "PSI",
            "verdict": "Verdict",
            "in_model": "Used",
            "most_grown_bin": "Bin that grew most",
            "share_then": "Then",
            "share_now": "Now",
        },
        formats={"psi": ".3f", "share_then": ".1%", "share_now": ".1%"},
        highlight=(table["verdict"] != "stable").arg_true().to_list(),
        rest="psi.csv",
    )
    blocks: list[Block] = [_chart(found.score, "Scores"), shown]
    if each := {shift.name: [_chart(shift)] for shift in found.variables[:MOST_CHARTS]}:
        blocks.append(Picker(each, "Each variable, the most changed first"))
    return [Section("Stability", blocks, "These borrowers, beside those of training.")]


def _chart(shift: Shift, title: str = "") -> Chart:
    filled = (shift.then + shift.now > 0).nonzero()[0]
    names = bin_names(shift.bins)
    figure = charts.bars(
        [names[at] for at in filled],
        {"Now": shift.now[filled], "Training": shift.then[filled]},
        axis=Axis("Share of borrowers", ".0%"),
        baselines=["Training"],
    )
    return Chart(figure, title, f"PSI {shift.psi:.3f}: {shift.verdict}.")

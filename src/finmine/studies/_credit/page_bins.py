"""The part of the result that shows each variable's bins and their weight of evidence."""

import textwrap
from bisect import bisect
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from finmine._core.words import listed
from finmine.binning import Binned, Bins
from finmine.report import Block, Chart, Finding, Picker, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._result import Part

if TYPE_CHECKING:
    from finmine.binning import WOEBinner

MOST_CHARTS = 60
BIN_LABELS = {
    "variable": "Variable",
    "bin": "Bin",
    "points": "Points",
    "count": "Borrowers",
    "share": "Share",
    "goods": "Goods",
    "bads": "Bads",
    "bad_rate": "Bad rate",
    "woe": "WOE",
    "iv": "IV",
}
BIN_FORMATS = dict.fromkeys(["count", "goods", "bads"], ",.0f") | {
    "share": ".1%",
    "bad_rate": ".1%",
    "woe": "z.2f",
    "iv": "z.3f",
}
_STRENGTH_FROM = (0.02, 0.1, 0.3)
_STRENGTHS = ("none", "weak", "medium", "strong")
_RANKED = 15


def bins_part(binner: "WOEBinner") -> Part:
    """The table `bins`, and a chart and table for each variable, the most informative first."""
    ranked = sorted(binner.variables_, key=lambda variable: -variable.iv)
    best = listed([f'"{variable.name}" ({variable.iv:.2f})' for variable in ranked[:3]])
    return Part(
        findings=[Finding(f"Taken alone, these have the greatest information value: {best}.")],
        facts={"information_value": {variable.name: variable.iv for variable in ranked}},
        tables={"bins": pl.concat((one.table() for one in ranked), how="vertical_relaxed")},
        sections=partial(_sections, ranked),
    )


def bin_names(bins: Bins) -> list[str]:
    """Labels that fit under a bar. Those that shortening made alike are numbered."""
    short = [label if len(label) <= 28 else f"{label[:26].rstrip(' |')}…" for label in bins.labels]
    uses = Counter(short)
    return [f"{name} ({at})" if uses[name] > 1 else name for at, name in enumerate(short, 1)]


def with_short_bins(table: pl.DataFrame) -> pl.DataFrame:
    """A group may have thousands of categories, which only the CSV file lists in full."""
    short = [textwrap.shorten(label, 240, placeholder=" …") for label in table["bin"]]
    return table.with_columns(bin=pl.Series(short, dtype=pl.String))


def _sections(ranked: list[Binned]) -> list[Section]:
    figure = charts.bars(
        [variable.name for variable in ranked[:_RANKED]],
        {"Information value": [variable.iv for variable in ranked[:_RANKED]]},
        axis=Axis("Information value", ".2f"),
        horizontal=True,
    )
    caption = "By the usual rule, 0.02 is weak, 0.1 is medium and 0.3 is strong."
    each = {variable.name: _variable(variable) for variable in ranked[:MOST_CHARTS]}
    lead = (
        "Each variable is binned alone, on all rows. Weight of evidence (WOE) is the log of a "
        "bin's share of the goods over its share of the bads, so above 0 is safer than average. "
        "Information value (IV) sums that up. All bins are in bins.csv."
    )
    blocks: list[Block] = [
        Chart(figure, "What each variable tells alone", caption),
        Picker(each, "Bins"),
    ]
    return [Section("Variables", blocks, lead)]


def _variable(variable: Binned) -> list[Block]:
    filled, names = variable.counts.sum(axis=1).nonzero()[0], bin_names(variable.bins)
    figure = charts.bars(
        [names[at] for at in filled], {"WOE": variable.woe[filled]}, axis=Axis("WOE", ".2f")
    )
    strength = _STRENGTHS[bisect(_STRENGTH_FROM, variable.iv)]
    table = with_short_bins(variable.table()[filled].drop("variable"))
    return [
        Chart(figure, caption=f"Information value {variable.iv:.3f}: {strength}."),
        Table(table, labels=BIN_LABELS, formats=BIN_FORMATS, rest="bins.csv"),
    ]

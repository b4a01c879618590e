"""The part of the result that sets methods and distances side by side."""

from dataclasses import asdict
from functools import partial

import polars as pl

from finmine.report import Block, Bullets, Chart, Finding, Grid, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._inputs.items import Noun
from finmine.studies._market.compare import Contender, MethodComparison
from finmine.studies._market.page.checks import validity_table
from finmine.studies._market.page.wording import method_name
from finmine.studies._result import Part

_HEADINGS = {
    "largest_share": ("Largest group", ".0%"),
    "later_gain": ("Gain on later days", "+z.3f"),
    "adjusted_rand": ("Adjusted Rand", "z.2f"),
    "f_measure": ("F-measure", ".2f"),
    "entropy": ("Entropy", ".2f"),
    "silhouette": ("Silhouette", "z.2f"),
    "davies_bouldin": ("Davies-Bouldin", ".2f"),
    "cophenetic_correlation": ("Cophenetic", "z.2f"),
}
_YARDSTICKS = {
    "later_gain": "lasts best: on later days its members correlate {:z.2f} above random groups",
    "adjusted_rand": "follows the {known}s best (adjusted Rand index {:z.2f})",
    "silhouette": "has the highest silhouette ({:z.2f}), which compares only like distances",
}


def compare_part(comparison: MethodComparison, noun: Noun) -> Part:
    """The table `comparison`, in the order of the best yardstick that the data allows."""
    contenders = comparison.contenders
    table = pl.DataFrame([_row(each) for each in contenders], infer_schema_length=None)
    scores = validity_table([each.validity for each in contenders])
    table = table.hstack(scores).with_columns(pl.col(pl.Null).cast(pl.Float64)).fill_nan(None)
    yardsticks = [name for name in _YARDSTICKS if name in table.columns and table[name].count()]
    table = table.with_columns(is_own=pl.int_range(pl.len()) == 0)
    table = table.sort(yardsticks[0], descending=True, nulls_last=True, maintain_order=True)
    findings = _findings(table, yardsticks[:-1] or yardsticks, noun)
    if comparison.sampled:
        sample = f"one random sample of {noun.count(comparison.sampled)}"
        findings.append(
            Finding(f"To fit the memory budget, the set-ups were compared on {sample}.")
        )
    facts = {"k": comparison.k, "sampled": comparison.sampled, "best": table.row(0, named=True)}
    return Part(
        findings=findings,
        facts={"comparison": facts},
        tables={"comparison": table.drop("name", "is_lopsided")},
        sections=partial(_sections, comparison, table, yardsticks[0], noun),
    )


def _row(contender: Contender) -> dict[str, object]:
    view, later = contender.view, contender.later
    name = f"{view.measured_by.title} on {view.by}, {method_name(view.method)}"
    row = {
        "name": name[0].upper() + name[1:],
        "by": view.by,
        "metric": view.metric,
        "method": view.method,
        "is_lopsided": contender.is_lopsided,
        "largest_share": contender.largest,
        "cophenetic_correlation": contender.cophenetic,
    }
    if later:
        row |= {"later_correlation": later.within, "later_gain": later.within - later.random}
    return row | (asdict(contender.agreement) if contender.agreement else {})


def _findings(table: pl.DataFrame, yardsticks: list[str], noun: Noun) -> list[Finding]:
    balanced = table.filter(~pl.col("is_lopsided"))
    rivals, findings = balanced if balanced.height else table, []
    for name in yardsticks:
        best = rivals.sort(name, descending=True, nulls_last=True, maintain_order=True)[0]
        verdict = _YARDSTICKS[name].format(best[name].item() or 0, known=noun.known)
        findings.append(Finding(f"Of {table.height} set-ups, “{best['name'].item()}” {verdict}."))
    if lopsided := table.height - balanced.height:
        text = f"{lopsided} of them put nearly all of the {noun.many} in one group."
        findings.append(Finding(text, "caution"))
    return findings


def _sections(
    comparison: MethodComparison, table: pl.DataFrame, best: str, noun: Noun
) -> list[Section]:
    names = table["name"].to_list()
    heading, spec = _HEADINGS[best]
    figure = charts.bars(
        names,
        {heading: table[best]},
        axis=Axis(heading, spec.replace("z", "")),
        horizontal=True,
        height=80 + 22 * len(names),
    )
    columns = [name for name in _HEADINGS if name in table.columns]
    figures = Table(
        table.select(pl.Series("Set-up", names), *columns),
        "The figures",
        "The highlighted row is this report's own. Silhouette and Davies-Bouldin are in each "
        "set-up's own distance, and both reward one huge group beside a few loners. "
        "comparison.csv has every measure.",
        labels={name: heading for name, (heading, _) in _HEADINGS.items()},
        formats={name: spec for name, (_, spec) in _HEADINGS.items()},
        highlight=table["is_own"].arg_true().to_list(),
        csv="comparison.csv",
    )
    blocks: list[Block] = [Chart(figure, f"{heading}, best first"), figures, *_curves(comparison)]
    if comparison.skipped:
        blocks.append(Bullets(comparison.skipped))
    lead = f"Each set-up splits the same {noun.many} into {comparison.k} groups, with no outliers."
    return [Section("Methods and distances compared", blocks, lead)]


def _curves(comparison: MethodComparison) -> list[Block]:
    curves = {
        method_name(each.view.method): validity_table(each.curve)
        for each in comparison.contenders
        if len(each.curve) > 1
    }
    if len(curves) < 2:
        return []
    distance = comparison.contenders[0].view.measured_by.title

    def chart(column: str, title: str, better: str) -> Chart:
        series = {name: (curve["k"], curve[column]) for name, curve in curves.items()}
        caption = f"For each linkage, under {distance}. {better} is better."
        y = Axis(format=".3~g", log=column == "ratio")
        return Chart(charts.lines(series, x=Axis("Groups", "d"), y=y, height=360), title, caption)

    ratio = chart("ratio", "Scatter over separation", "Lower")
    return [Grid([chart("silhouette", "Silhouette", "Higher"), ratio])]

"""The tests of a score in words and tables, for `validate` and for the document of `credit`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from finmine._core.words import counted, listed
from finmine.report import (
    Block,
    Bullets,
    Chart,
    Finding,
    Headline,
    Page,
    Section,
    Table,
    charts,
)
from finmine.report.charts import Axis
from finmine.studies._result import Part, Result
from finmine.studies._validate.result import ValidatedScore

if TYPE_CHECKING:
    from finmine.credit import SampleTest, Validation

DOCUMENT = "validation.html"
_LABELS = {
    "sample": "Sample",
    "rows": "Loans",
    "bads": "Bads",
    "auc": "AUC",
    "auc_low": "From",
    "auc_high": "To",
    "gini": "Gini",
    "ks": "KS",
    "psi": "PSI",
    "predicted": "Promised",
    "observed": "Observed",
    "brier": "Brier",
    "brier_baseline": "With no score",
    "level_p": "p, level",
    "hosmer_lemeshow_p": "p, bands",
    "verdict": "Verdict",
    "lowest_score": "Lowest score",
    "highest_score": "Highest score",
    "low": "From",
    "high": "To",
    "p_value": "p",
}
_FORMATS = {
    **dict.fromkeys(["auc", "auc_low", "auc_high", "gini", "ks", "psi"], "z.3f"),
    **dict.fromkeys(["level_p", "hosmer_lemeshow_p", "p_value"], ".3f"),
    **dict.fromkeys(["predicted", "observed", "low", "high"], ".1%"),
    **dict.fromkeys(["brier", "brier_baseline"], ".4f"),
}
_RANKING = ("sample", "rows", "bads", "auc", "auc_low", "auc_high", "gini", "ks")
_CALIBRATION = ("sample", "predicted", "observed", "brier", "brier_baseline", "level_p")
_PARTS = ("sample", "rows", "bads", "auc", "ks", "psi", "predicted", "observed", "verdict")
_FAULTS = {
    "no skill": "ranks no better than chance",
    "backwards": "ranks the wrong way round",
    "miscalibrated": "is miscalibrated",
}


def validation_report(result: ValidatedScore) -> Result:
    """The report of `validate`, and the same as a document to print."""
    validation, whole = result.validation, result.validation.whole
    samples = {"all": validation}
    table = validation.table()
    findings = [
        sample_finding(f'"{result.score}"', whole),
        _direction_finding(result),
        *part_findings(table),
    ]
    if result.set_aside:
        left_out = listed([f"{count:,} {why}" for why, count in result.set_aside.items()])
        findings.append(Finding(f"Rows that were left out: {left_out}."))
    title, subtitle = "Validation", f'"{result.score}" on {counted(whole.rows, "loan")}'
    part = Part(
        findings=findings,
        headlines=_headlines(whole),
        facts={
            "verdict": whole.verdict,
            "higher_is": validation.higher_is,
            "unit": validation.unit,
            "validation": whole.figures(),
            "set_aside": result.set_aside,
            "sha256": result.digests,
        },
        tables={"validation": table, "bands": bands_table(samples)},
        picture=partial(_bad_rate_picture, whole),
        sections=partial(score_sections, samples, table),
        preparation=partial(_data_sections, result),
        documents={DOCUMENT: partial(_document, title, subtitle, findings, result, table)},
    )
    return Result(title, subtitle, [part])


def _document(
    title: str,
    subtitle: str,
    findings: Sequence[Finding],
    result: ValidatedScore,
    table: pl.DataFrame,
) -> Page:
    sections = [*_data_sections(result), *score_sections({"all": result.validation}, table)]
    return Page(title, subtitle, findings, sections, document=True)


def sample_finding(subject: str, test: SampleTest) -> Finding:
    """What a sample says of a score, which is the `subject` of the sentence."""
    if test.verdict == "too few":
        counts = (
            f"{counted(test.bads, 'bad loan')} and {counted(test.rows - test.bads, 'good one')}"
        )
        return Finding(f"{subject} cannot be judged on {counts}.", "caution", priority=2)
    figures = test.figures()
    area = f"AUC is {test.auc:.3f} ({figures['auc_low']:.3f} to {figures['auc_high']:.3f})"
    if test.verdict in ("no skill", "backwards"):
        return Finding(f"{subject} {_FAULTS[test.verdict]}: {area}.", "caution", priority=2)
    text = f"{subject} ranks the loans: {area}, and KS is {test.ks:.3f}."
    rates = f"promises {test.predicted:.1%} of bads, and there are {test.observed:.1%}"
    if test.verdict == "miscalibrated":
        worst = test.bands.sort("p_value").row(0, named=True)
        text += (
            f" But it is miscalibrated: it {rates}, with {worst['observed']:.1%} in the band that "
            f"promises {worst['predicted']:.1%}."
        )
        return Finding(text, "caution", priority=2)
    if test.verdict == "sound":
        return Finding(f"{text} It is calibrated: it {rates}.", "good", priority=2)
    if not math.isnan(test.predicted):
        text += f" It {rates}, on too few loans to tell whether it is calibrated."
    return Finding(text, priority=2)


def _direction_finding(result: ValidatedScore) -> Finding:
    validation = result.validation
    why = "as --higher-is says" if result.is_direction_given else "by the outcomes"
    text = f'A higher "{result.score}" is {validation.higher_is}, {why}.'
    if validation.unit == "points":
        text += " It is taken for points, which promise no bad rate, so calibration is not tested."
    else:
        of = "bad" if validation.higher_is == "riskier" else "good"
        how = " in percent" if validation.unit == "percent" else ""
        text += f" It is taken for the probability of {of}{how}. If it is not, say --unit points."
    if validation.contradicts_name:
        text += " Its name says the opposite, so check the column, and which outcome is bad."
        return Finding(text, "caution", priority=3)
    if validation.whole.verdict == "no skill" and not result.is_direction_given:
        text += " With so little skill, the direction may be chance."
    return Finding(text, priority=1)


def part_findings(table: pl.DataFrame) -> list[Finding]:
    """For the segments and for the vintages of `validation.csv`: their AUCs, and their faults."""
    findings = []
    for kind in ("segment", "vintage"):
        own = table.filter(kind=kind)
        if own.is_empty():
            continue
        judged = own.filter(pl.col("verdict") != "too few")
        if judged.is_empty():
            findings.append(Finding(f"No {kind} has enough goods and bads to judge."))
            continue
        least, most = (judged.sort("auc").row(at, named=True) for at in (0, -1))
        text = (
            f"Over {counted(len(judged), kind)}, AUC runs from {least['auc']:.3f} "
            f"({least['sample']}) to {most['auc']:.3f} ({most['sample']})."
        )
        faulty = judged.filter(pl.col("verdict").is_in(list(_FAULTS)))
        for verdict, fault in _FAULTS.items():
            if names := faulty.filter(verdict=verdict)["sample"].to_list():
                text += f" The score {fault} for {listed(names)}."
        findings.append(Finding(text, "neutral" if faulty.is_empty() else "caution"))
    return findings


def bands_table(samples: Mapping[str, Validation]) -> pl.DataFrame:
    """The bands of each sample, one under another."""
    return pl.concat(
        one.whole.bands.select(pl.lit(name).alias("sample"), pl.all())
        for name, one in samples.items()
    )


def _headlines(test: SampleTest) -> list[Headline]:
    promised = f"{test.predicted:.1%} promised" if test.bands["predicted"].count() else ""
    return [
        Headline("AUC", f"{test.auc:.3f}", "0.5 is chance"),
        Headline("KS", f"{test.ks:.3f}"),
        Headline("Bad rate", f"{test.observed:.1%}", promised),
    ]


def _bad_rate_picture(test: SampleTest) -> list[Block]:
    bands = test.bands
    series = {
        _LABELS[name]: bands[name] for name in ("observed", "predicted") if bands[name].count()
    }
    figure = charts.bars(
        [f"{low:.4g} to {high:.4g}" for low, high in bands["lowest_score", "highest_score"].rows()],
        series,
        axis=Axis("Bad rate", ".0%"),
        baselines=["Promised"],
    )
    return [Chart(figure, "The bad rate in each band of the score", "The safest band is first.")]


def score_sections(samples: Mapping[str, Validation], table: pl.DataFrame) -> list[Section]:
    """Discrimination and calibration in some samples, then by segment and by vintage."""
    tests, wholes = {name: one.whole for name, one in samples.items()}, table.filter(kind="whole")
    curves = {name: (test.roc["goods"], test.roc["bads"]) for name, test in tests.items()}
    roc = charts.lines(
        curves | {"chance": ([0, 1], [0, 1])},
        x=Axis("Goods refused", ".0%"),
        y=Axis("Bads refused", ".0%"),
        baselines=["chance"],
    )
    ranking: list[Block] = [
        _table(wholes, _RANKING, caption="From and to bound AUC at 95%, by DeLong's method."),
        Chart(roc, "ROC curve"),
    ]
    lead = "How well the score puts the bad loans below the good. An AUC of 0.5 is chance."
    sections = [Section("Discrimination", ranking, lead), _calibration_section(tests, wholes)]
    for kind in ("segment", "vintage"):
        if (own := table.filter(kind=kind)).height:
            lead = f"The same tests for each {kind}."
            caption = "PSI sets the scores of each beside those of its whole sample."
            sections.append(Section(f"By {kind}", [_table(own, _PARTS, caption=caption)], lead))
    return sections


def _calibration_section(tests: Mapping[str, SampleTest], wholes: pl.DataFrame) -> Section:
    caption = "From and to bound the observed rate at 95%."
    by_band: list[Block] = [
        _table(test.bands, test.bands.columns, f"Bands of the score: {name}", caption)
        for name, test in tests.items()
    ]
    if not wholes["predicted"].count():
        return Section("Bad rate by score", by_band, "The bad rate should rise from band to band.")
    figure = charts.scatter(
        {name: (test.bands["predicted"], test.bands["observed"]) for name, test in tests.items()},
        x=Axis("Bad rate promised", ".0%"),
        y=Axis("Bad rate observed", ".0%"),
        intervals={
            name: (test.bands["low"].to_numpy(), test.bands["high"].to_numpy())
            for name, test in tests.items()
        },
        diagonal=True,
    )
    caption = (
        "The p-values test the bad rate in all (binomial) and over the bands (Hosmer-Lemeshow). A "
        "score is miscalibrated if a gap is beyond chance at 1%, and by a factor of over 1.25."
    )
    summary = _table(wholes, (*_CALIBRATION, "hosmer_lemeshow_p", "verdict"), caption=caption)
    chart = Chart(figure, "Promise and outcome", "A calibrated score lies on the line.")
    return Section(
        "Calibration", [summary, chart, *by_band], "Whether the probabilities come true."
    )


def _table(
    frame: pl.DataFrame, columns: Sequence[str], title: str = "", caption: str = ""
) -> Table:
    filled = frame.select(name for name in columns if frame[name].count())
    return Table(filled, title, caption, labels=_LABELS, formats=_FORMATS)


def _data_sections(result: ValidatedScore) -> list[Section]:
    whole = result.validation.whole
    sample = [
        result.meaning,
        f"{counted(whole.rows, 'loan')} were tested, {whole.bads:,} of them bad.",
    ]
    return [data_section(sample, result.set_aside, result.digests, result.notes)]


def data_section(
    sample: Sequence[str],
    set_aside: Mapping[str, int],
    digests: Mapping[str, str],
    notes: Sequence[str],
) -> Section:
    """Which loans make the `sample`, and the hashes of the files that they came from."""
    left_out = [f"Left out: {counted(count, 'row')} {why}." for why, count in set_aside.items()]
    blocks: list[Block] = [
        Bullets([*sample, *left_out], "The sample"),
        Bullets([f"{name}: {digest}" for name, digest in digests.items()], "SHA-256 of the data"),
    ]
    if notes:
        blocks.append(Bullets(notes, "How it was read"))
    return Section("Data and sample", blocks, "Which loans were tested, and from which files.")

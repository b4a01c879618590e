"""The part of the result that says how well the rules hold on held-out series."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Ints
from finmine.metrics import wilson
from finmine.report import Block, Chart, Finding, Grid, Headline, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._classes_page import missed_classes
from finmine.studies._result import Part
from finmine.studies._rules.training import Training
from finmine.studies._rules.trials import Trials

_DRAWN_CLASSES = 40
_FAR_BEHIND = 0.1
_BARS = {
    "accuracy": "Rules",
    "accuracy_without_nearest": "Rules, without the nearest",
    "dtw_accuracy": "1-NN DTW",
    "baseline_accuracy": "Commonest class",
}


def scores_part(training: Training, trials: Trials) -> Part:
    """Accuracy beside the yardstick and the baseline, and the table `trials`."""
    shares = trials.shares
    accuracy, dtw, baseline = (shares[f"{of}accuracy"] for of in ("", "dtw_", "baseline_"))
    # Random splits score a series many times over, which is no more evidence than once.
    independent = trials.size if trials.kind == "test" else min(trials.size, len(training.X))
    low, high = wilson(accuracy, independent)
    beats_baseline = bool(low > baseline)
    text = (
        f"{_where(training, trials)}, the rules get {accuracy:.1%} right, against {dtw:.1%} for "
        f"1-NN DTW and {baseline:.1%} for always saying the commonest class."
    )
    findings = [
        Finding(text, "good")
        if beats_baseline
        else Finding(f"{text} That is no clear gain.", "caution"),
        *_remarks(training, trials),
    ]
    sizes = [trial.n_rules for trial in trials.each]
    rows = [
        {"trial": number, "series": len(trial.truth), "rules": trial.n_rules}
        | Trials(trials.kind, [trial]).shares
        for number, trial in enumerate(trials.each, 1)
    ]
    table = pl.DataFrame(rows)
    facts = {"series": trials.size, **shares, "beats_baseline": beats_baseline}
    return Part(
        findings=findings,
        headlines=[
            Headline("Accuracy", f"{accuracy:.1%}", f"95% interval: {low:.1%} to {high:.1%}"),
            Headline("1-NN DTW", f"{dtw:.1%}", "the yardstick, which gives no reasons"),
        ],
        facts={trials.kind: facts | {"mean_rules": np.mean(sizes), "most_rules": max(sizes)}},
        tables={"trials": table},
        sections=partial(_sections, training, trials, table),
    )


def confusion_blocks(counts: Ints, classes: NDArray[Any]) -> list[Block]:
    """The confusion matrix, or for many classes a table."""
    names = [str(name) for name in classes]
    if len(names) > _DRAWN_CLASSES:
        sizes = counts[:-1].sum(axis=1)
        table = pl.DataFrame({"Class": names, "Series": sizes, "Right": counts.diagonal()})
        return [Table(table, "By class", max_rows=len(names))]
    actual = [*names, "(another)"] if counts[-1].any() else names
    figure = charts.confusion_matrix(counts[: len(actual)], actual, names)
    return [Chart(figure, "Confusion matrix", "The diagonal holds the right answers.")]


def _where(training: Training, trials: Trials) -> str:
    if trials.kind == "test":
        return f"On the test set of {training.source.count(trials.size)}"
    if trials.kind == "splits":
        most = max(trial.n_rules for trial in trials.each)
        return f"Over {len(trials.each):,} random splits, with at most {most} rules in any"
    return f"In {len(trials.each)}-fold cross-validation"


def _remarks(training: Training, trials: Trials) -> list[Finding]:
    shares, counts = trials.shares, trials.confusion(len(training.classes))
    findings = []
    if shares["uncovered"] and any(trial.n_rules for trial in trials.each):
        text = (
            f"{shares['uncovered']:.1%} met no rule, and took the nearest. With those counted as "
            f"wrong, the accuracy is {shares['accuracy_without_nearest']:.1%}."
        )
        findings.append(Finding(text, "caution" if shares["uncovered"] > 0.5 else "neutral"))
    findings += missed_classes(counts, training.classes, "The rules find")
    if shares["dtw_accuracy"] > shares["accuracy"] + _FAR_BEHIND:
        text = "A few rules miss much of what sets these classes apart. Try finmine knn."
        findings.append(Finding(text, "caution"))
    return findings


def _sections(training: Training, trials: Trials, table: pl.DataFrame) -> list[Section]:
    lead = "These series had no part in the rules."
    if trials.kind != "test":
        lead = (
            "Each trial learns rules of its own, and is scored on series that it did not see. "
            "The rules above are learnt from all the series."
        )
    if training.source.market:
        lead += " The rules describe this period: they forecast nothing."
    caption = "1-NN DTW gives each series the class of the training series that it is most like."
    if trials.dtw_size < trials.size:
        caption += f" It answered for a sample of {trials.dtw_size:,}."
    bars = charts.bars(
        list(_BARS.values()),
        {"Accuracy": [trials.shares[name] for name in _BARS]},
        axis=Axis("Share right", ".1%", (0, 1.15)),
        baselines=list(_BARS.values())[2:],
        horizontal=True,
        height=240,
    )
    matrix = confusion_blocks(trials.confusion(len(training.classes)), training.classes)
    blocks: list[Block] = [Grid([Chart(bars, "Accuracy", caption), *matrix])]
    if len(trials.each) > 1:
        labels = _BARS | {"trial": "Trial", "series": "Scored", "rules": "Rules"}
        labels |= {"accuracy": "Accuracy", "accuracy_without_nearest": "Without the nearest"}
        formats = dict.fromkeys(_BARS, ".1%")
        shown = table.drop("uncovered")
        blocks.append(
            Table(
                shown, "Each trial", labels=labels, formats=formats, max_rows=20, rest="trials.csv"
            )
        )
    return [Section("How well they hold", blocks, lead)]

"""The part of the result that scores predictions against known outcomes."""

from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from finmine._core.words import counted
from finmine.metrics import wilson
from finmine.neighbors import Classifier, Regressor
from finmine.report import Block, Chart, Finding, Grid, Headline, Section, Table, charts, readable
from finmine.report.charts import Axis
from finmine.studies._classes_page import missed_classes
from finmine.studies._knn.model import KNNModel
from finmine.studies._knn.tally import LEVEL, Tally
from finmine.studies._result import Part

_TITLES = {"test": "On new data", "left_out": "By leave-one-out"}
_DRAWN_CLASSES = 40


def error_text(model: Classifier | Regressor, error: float) -> str:
    """An error as a share of the rows, or in the outcome's units."""
    return f"{error:.1%}" if isinstance(model, Classifier) else readable(float(error))


def scores_part(
    model: KNNModel, tally: Tally, on: Literal["test", "left_out"], *, leads: bool
) -> Part:
    """The error beside the baseline's. The part that `leads` gives the headlines."""
    fitted, (one, many) = model.fitted, model.noun
    error, baseline = (error_text(fitted, value) for value in (tally.error, tally.baseline_error))
    rows = counted(tally.rows, f"new {one}", f"new {many}")
    where = f"On {rows}" if on == "test" else f"On {counted(tally.rows, one, many)}, each left out"
    facts: dict[str, Any] = {"rows": tally.rows, "error": tally.error}
    facts |= {"baseline_error": tally.baseline_error, "beats_baseline": tally.beats_baseline}
    if isinstance(fitted, Classifier):
        guess = f'always saying "{fitted.classes[int(tally.baseline)]}"'
        low, high = wilson(tally.error, tally.rows)
        text = f"{where}, the model gets {tally.loss:,.0f} wrong, or {error}, against {baseline}"
        headlines = [Headline("Error", error, f"95% interval: {low:.1%} to {high:.1%}")]
        facts |= {"errors": round(tally.loss), "accuracy": 1 - tally.error}
        remarks = missed_classes(tally.counts, fitted.classes, "It finds") if leads else []
    else:
        guess, coverage = "always saying the mean", tally.covered / tally.rows
        text = f"{where}, the root mean square error is {error}, against {baseline}"
        headlines = [
            Headline("Error", error, "root mean square"),
            Headline(
                f"{LEVEL:.0%} intervals hold", f"{coverage:.1%}", f"of {tally.rows:,} outcomes"
            ),
        ]
        facts["coverage"] = coverage
        remarks = [_coverage(fitted, tally)] if leads else []
    doubt = "" if tally.beats_baseline else " That is no clear gain."
    return Part(
        findings=[Finding(f"{text} for {guess}.{doubt}", "caution" if doubt else "good"), *remarks],
        headlines=[*headlines, Headline("Baseline error", baseline, guess)] if leads else [],
        facts={on: facts},
        sections=partial(_sections, model, tally, on),
    )


def _coverage(fitted: Regressor, tally: Tally) -> Finding:
    if len(fitted.members) < 2 / (1 - LEVEL):
        return Finding("The training data is too small to calibrate intervals well.", "caution")
    coverage = tally.covered / tally.rows
    text = f"Its {LEVEL:.0%} intervals hold {coverage:.1%} of those outcomes."
    return Finding(text, "caution" if wilson(coverage, tally.rows)[1] < LEVEL - 0.02 else "good")


def _sections(model: KNNModel, tally: Tally, on: str) -> list[Section]:
    fitted, (one, many) = model.fitted, model.noun
    lead = f"These {many} came after the model was made, and are predicted as any others would be."
    if on == "left_out":
        sampled = tally.rows < len(fitted.members)
        which = f"Each {one} of a sample of {tally.rows:,}" if sampled else f"Each {one}"
        lead = f"{which} is predicted from all the others."
    blocks = _confusion(fitted, tally) if isinstance(fitted, Classifier) else _residuals(tally)
    return [Section(_TITLES[on], [Grid(blocks)], lead)]


def _confusion(fitted: Classifier, tally: Tally) -> list[Block]:
    names, counts = [str(name) for name in fitted.classes], tally.counts
    sizes, said, right = counts[:-1].sum(axis=1), counts.sum(axis=0), counts.diagonal()
    with np.errstate(invalid="ignore"):
        shares = {"Found": right / sizes, "Right when said": right / said}
    by_class = pl.DataFrame({"Class": names, "Cases": sizes, **shares})
    table = Table(by_class, "By class", formats=dict.fromkeys(shares, ".0%"))
    if len(names) > _DRAWN_CLASSES:
        return [table]
    actual = [*names, "(another)"] if counts[-1].any() else names
    figure = charts.confusion_matrix(counts[: len(actual)], actual, names)
    return [Chart(figure, "Confusion matrix", "The diagonal holds the right answers."), table]


def _residuals(tally: Tally) -> list[Block]:
    truth, predictions = tally.sample.T
    shown = "" if len(truth) == tally.rows else f" {len(truth):,} of the {tally.rows:,} are drawn."
    points = {"Outcomes": (predictions, truth)}
    scatter = charts.scatter(
        points, x=Axis("Predicted"), y=Axis("Actual"), diagonal=True, height=300
    )
    misses = charts.histogram({"Residuals": truth - predictions}, x=Axis("Actual less predicted"))
    return [
        Chart(
            scatter, "Actual against predicted", f"A perfect prediction lies on the line.{shown}"
        ),
        Chart(misses, "Residuals", "Above 0, the prediction was too low."),
    ]

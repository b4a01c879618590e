"""The charts of a comparison: ROC, calibration, cost and the confusion matrices."""

import numpy as np

from finmine._core.words import listed
from finmine.credit import Comparison
from finmine.metrics import Roc, calibration, roc_curve
from finmine.report import Chart, Grid, charts
from finmine.report.charts import Axis

_DRAWN = 5
_POINTS = 150
_SHARE = ".0%"


def curves(comparison: Comparison) -> tuple[Grid, Grid]:
    """The charts of how the leading models rank, and those of how they decide."""
    ranked = list(comparison.evaluations)
    leading = [name for name in ranked if name in (comparison.best, "scorecard")]
    names = [*leading, *(name for name in ranked if name not in leading)][:_DRAWN]
    rows = comparison.held_out
    rocs = {
        name: _thinned(
            roc_curve(rows.is_bad, comparison.evaluations[name].probability, rows.weights)
        )
        for name in names
    }
    ranking = [_roc(rocs), _calibration(comparison, leading)]
    deciding = [_cost(comparison, rocs), *(_confusion(comparison, name) for name in leading)]
    return Grid(ranking), Grid(deciding)


def _thinned(roc: Roc) -> Roc:
    """Points at even steps along the curve, with both ends of every long stretch."""
    along = (roc.goods + roc.bads).searchsorted(np.linspace(0, 2, _POINTS))
    kept = np.unique(np.append(along - 1, along).clip(0, len(roc.goods) - 1))
    return Roc(roc.thresholds[kept], roc.goods[kept], roc.bads[kept])


def _roc(rocs: dict[str, Roc]) -> Chart:
    series = {name: (roc.goods, roc.bads) for name, roc in rocs.items()}
    figure = charts.lines(
        {**series, "chance": ([0, 1], [0, 1])},
        x=Axis("Goods refused", _SHARE),
        y=Axis("Bads refused", _SHARE),
        baselines=["chance"],
        height=360,
    )
    return Chart(figure, "ROC curves", "The nearer to the top left corner, the better.")


def _calibration(comparison: Comparison, names: list[str]) -> Chart:
    rows = comparison.held_out
    bands = {
        name: calibration(rows.is_bad, comparison.evaluations[name].probability, rows.weights)
        for name in names
    }
    figure = charts.scatter(
        {name: (band.predicted, band.observed) for name, band in bands.items()},
        x=Axis("Predicted to go bad", _SHARE),
        y=Axis("Went bad", _SHARE),
        intervals={name: (band.low, band.high) for name, band in bands.items()},
        diagonal=True,
        height=360,
    )
    caption = "Each point is a tenth of the loans. True probabilities lie on the dashed line."
    return Chart(figure, f"Calibration of {listed(names)}", caption)


def _cost(comparison: Comparison, rocs: dict[str, Roc]) -> Chart:
    baseline, cost = comparison.baseline, comparison.cost
    rate = (baseline.tp + baseline.fn) / baseline.total
    series = {
        name: (
            rate * roc.bads + (1 - rate) * roc.goods,
            cost * rate * (1 - roc.bads) + (1 - rate) * roc.goods,
        )
        for name, roc in rocs.items()
    }
    figure = charts.lines(
        {**series, "chance": ([0, 1], [cost * rate, 1 - rate])},
        x=Axis("Borrowers refused", _SHARE),
        y=Axis("Cost for each borrower"),
        baselines=["chance"],
    )
    return Chart(figure, "Cost curves", "The riskiest are refused first. Lower is better.")


def _confusion(comparison: Comparison, name: str) -> Chart:
    decided = comparison.evaluations[name].decisions
    figure = charts.confusion_matrix(
        [[decided.tn, decided.fp], [decided.fn, decided.tp]],
        ["good", "bad"],
        ["approved", "refused"],
        row_title="Outcome",
        column_title="Decision",
        height=320,
    )
    return Chart(figure, f"Confusion matrix of {name}", "comparison.csv has every model's.")

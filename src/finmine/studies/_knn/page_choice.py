"""The part of the result that shows the error against k, for each distance that was tried."""

from functools import partial

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.neighbors import MOST_K, Classifier, Members, Search
from finmine.report import Chart, Finding, Headline, Section, charts
from finmine.report.charts import Axis
from finmine.studies._knn.page_scores import error_text
from finmine.studies._knn.tally import as_error
from finmine.studies._knn.trials import Choice
from finmine.studies._result import Part

_NAMES = {
    "dtw": "DTW",
    "dtw_per_step": "DTW per step",
    "sqeuclidean": "squared Euclidean distance",
    "inner_product": "inner product",
    "cross_correlation": "cross-correlation",
    **{name: f"{name} distance" for name in ("cosine", "correlation", "matching")},
}


def distance_name(members: Members) -> str:
    """A model's distance as a reader knows it, such as "DTW with a band of 10%"."""
    return _metric_name(members.search) + (" on z-normalised series" if members.normalizes else "")


def _metric_name(search: Search) -> str:
    name = _NAMES.get(search.metric, f"{search.metric.title()} distance")
    window = search.settings.window
    if not search.metric.startswith("dtw"):
        return name
    if window is None or (isinstance(window, float) and window == 1):
        return f"{name} with no band"
    size = f"{100 * window:g}%" if 0 < window < 1 else counted(int(window), "step")
    return f"{name} with a band of {size}"


def choice_part(choice: Choice) -> Part:
    """The chosen k and distance, the table `error_by_k`, and its chart."""
    model, rows = choice.model, choice.tally.rows
    search, name = model.members.search, distance_name(model.members)
    curves = {
        distance_name(trial.model.members): as_error(
            model, trial.left_out.losses[:rows].mean(axis=0)
        )
        for trial in choice.trials
    }
    ks = np.arange(1, len(curves[name]) + 1)
    table = pl.concat(
        pl.DataFrame({"distance": tried, "k": ks, "error": errors})
        for tried, errors in curves.items()
    )
    findings = []
    if choice.chose_k:
        text = f"Of k = 1 to {ks[-1]}, k = {model.k} erred least by leave-one-out."
        limit = " That is near the limit, so try a larger --k." if model.k > 0.9 * MOST_K else ""
        findings.append(Finding(text + limit))
    if len(curves) > 1:
        errors = {
            tried: error_text(model, curve.min() if choice.chose_k else curve[model.k - 1])
            for tried, curve in curves.items()
        }
        others = listed(
            [f"{error} for {tried}" for tried, error in errors.items() if tried != name]
        )
        findings.append(
            Finding(f"It measures by {name}, which erred {errors[name]}, against {others}.")
        )
    facts = {"k": model.k, "metric": search.metric, "window": search.settings.window}
    facts["z_normalize"] = model.members.normalizes
    return Part(
        findings=findings,
        headlines=[Headline("Neighbours", f"k = {model.k}", f"by {name}")],
        facts=facts,
        tables={"error_by_k": table},
        sections=partial(_sections, choice, table),
    )


def _sections(choice: Choice, table: pl.DataFrame) -> list[Section]:
    by_distance = table.partition_by("distance")
    curves = {
        own["distance"][0]: (own["k"].to_numpy(), own["error"].to_numpy()) for own in by_distance
    }
    classifies = isinstance(choice.model, Classifier)
    axis = Axis("Error", ".1~%") if classifies else Axis("Root mean square error")
    baseline = choice.tally.baseline_error
    if baseline < 2 * table["error"].to_numpy().max():  # or it would flatten the curves
        curves["Baseline"] = (np.array([1, table["k"][-1]]), np.full(2, baseline))
    figure = charts.lines(curves, x=Axis("Neighbours, k"), y=axis, baselines=["Baseline"])
    caption = (
        "The upright line marks the model's k. The baseline errs "
        f"{error_text(choice.model, baseline)}. The lowest point flatters, being the best of many, "
        "so the score above predicts each tenth of the data with the choice made on the rest."
    )
    chart = Chart(charts.guide(figure, x=choice.model.k), "Error by leave-one-out", caption)
    lead = "Few neighbours follow the noise, and many blur the differences."
    return [Section("How many neighbours", [chart], lead)]

"""How the report speaks of each view, distance and method."""

from dataclasses import dataclass

from finmine.cluster import LINKAGES, View
from finmine.report.charts import Axis


@dataclass(frozen=True)
class Wording:
    """A view's short `name`, its `question`, what its groups' members do, and what it compares."""

    name: str
    question: str
    members: str
    compares: str


WORDING = {
    "returns": Wording(
        name="By returns",
        question="Who moves together?",
        members="that move together",
        compares="Ranked returns, less the move of the whole market,",
    ),
    "shape": Wording(
        name="By shape",
        question="Whose chart looks alike?",
        members="whose charts look alike",
        compares="Charts, each put on the same scale,",
    ),
    "bars": Wording(
        name="By bars",
        question="Who trades alike?",
        members="that trade alike",
        compares="The principal components of the daily bars",
    ),
}

_METRICS = {
    "dtw": "DTW",
    "dtw_per_step": "DTW per step",
    "sqeuclidean": "squared Euclidean",
    "correlation": "correlation",
    "cosine": "cosine",
    "cross_correlation": "lagged correlation",
    "matching": "matching",
}
_MEANINGS = {
    "dtw": "dynamic time warping (DTW), which lets a rise or a fall come a little earlier or later",
    "eros": "Eros, which asks whether they vary along the same directions",
    "correlation": "their correlation",
}
_METHODS = {
    **{name: f"{name} linkage" for name in LINKAGES},
    "ward": "Ward linkage",
    "kmeans": "k-means",
    "kmedians": "k-medians",
    "kmedoids": "k-medoids",
    "affinity": "affinity propagation",
    "spectral": "spectral clustering",
}


def metric_name(metric: str | None) -> str:
    """A distance in a word or two."""
    return _METRICS.get(str(metric), str(metric).capitalize())


def method_name(method: str | None) -> str:
    """A method of clustering in a word or two."""
    return _METHODS[str(method)]


def distance_axis(metric: str | None) -> Axis:
    """The axis of a chart of distances."""
    name = metric_name(metric)
    title = (
        "1 − correlation" if metric == "correlation" else f"{name[0].upper()}{name[1:]} distance"
    )
    return Axis(title)


def how_compared(by: str, metric: str | None) -> str:
    """What is compared and how, as a sentence without its full stop."""
    means = _MEANINGS.get(str(metric), f"the {metric_name(metric)} distance")
    return f"{WORDING[by].compares} are compared by {means}"


def how_grouped(view: View) -> str:
    """A resolved view's recipe.

    >>> how_grouped(View("shape", "euclidean").resolved(100))[-66:]
    'by the Euclidean distance. The groups then come from Ward linkage.'
    """
    compared = how_compared(view.by, view.metric)
    return f"{compared}. The groups then come from {method_name(view.method)}."

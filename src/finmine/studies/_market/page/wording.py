"""How the report speaks of each view, distance and method."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from finmine._core.arrays import Floats
from finmine.cluster import LINKAGES, View
from finmine.prices import log_prices, z_normalize
from finmine.report.charts import Axis
from finmine.studies._items.items import Noun
from finmine.studies._market.scores import Match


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


# The least adjusted Rand index for each verdict. At 0.5 about half of the pairs that share a
# sector also share a group; under 0.2, knowing the group says little of the sector.
_FOLLOWING = ((0.5, "largely follow"), (0.2, "partly follow"), (-1.0, "have little to do with"))
# The least mean silhouette for each verdict, after Kaufman and Rousseeuw's scale.
_SEPARATION = ((0.5, "stand well apart"), (0.25, "overlap somewhat"), (-1.0, "overlap much"))


def group_name(label: int) -> str:
    """A group as the report calls it, by its number in the tables."""
    return f"Group {label}" if label >= 0 else "No group"


def group_title(label: int, match: Match | None) -> str:
    """A group's name, with the known group of most of its members."""
    majority = match and match.majority(label)
    return group_name(label) + (f": {majority[0]}" if majority else "")


def following(match: Match, noun: Noun) -> str:
    """How far the groups follow the known ones, in a sentence."""
    index = match.agreement.adjusted_rand
    extent = next(words for least, words in _FOLLOWING if index >= least)
    return f"The groups {extent} the {noun.known}s (adjusted Rand index {index:z.2f})."


def separation(silhouette: float) -> str:
    """What groups with this mean silhouette do."""
    return next(words for least, words in _SEPARATION if silhouette >= least)


@dataclass(frozen=True, eq=False)
class ChartScale:
    """With the `average` growth of a market, prices relative to it. Without, z-normalised."""

    average: Floats | None = None

    @classmethod
    def of(cls, by: str, members: Floats, *, is_dated: bool) -> Self:
        """The scale for a view, from members × steps that have every step."""
        if by == "shape" or not is_dated:
            return cls()
        return cls(log_prices(members / members[:, :1]).mean(axis=0))

    def __call__(self, lines: Floats) -> Floats:
        """Lines × steps on this scale. All start on the same step."""
        if self.average is None:
            return z_normalize(lines)
        return 100 * np.exp(log_prices(lines / lines[:, :1]) - self.average)

    @property
    def axis(self) -> Axis:
        return Axis() if self.average is None else Axis(format=",.3~r", log=True)

    @property
    def name(self) -> str:
        if self.average is None:
            return "in standard deviations from their own means"
        return "relative to the average stock, from 100"

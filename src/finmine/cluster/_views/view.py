"""A view is one answer to "what makes two stocks alike?", with the steps that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from finmine import distance
from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.memory import DEFAULT_MEMORY, Memory, memory_bytes
from finmine._core.stored import State
from finmine.cluster._hierarchical import LINKAGES
from finmine.cluster._labels import Rows, as_rows
from finmine.cluster._views.bars import BarComponents
from finmine.cluster._views.base import points_have_groups, returns_have_groups, shapes_have_groups
from finmine.cluster._views.returns import MarketResiduals, tiny_portfolio_groups
from finmine.cluster._views.shape import Shapes
from finmine.distance import Window, pairwise

METRICS = tuple(name for name in distance.METRICS if name != "inner_product")  # not a distance
METHODS = (*LINKAGES, "kmeans", "kmedians", "kmedoids", "affinity", "spectral")
ITERATIVE = ("iterative", "iterative-less-one", "iterative-less-removed")
OUTLIERS = ("none", "no-group", "two-step", "two-step-all", *ITERATIVE)
SCORES = ("silhouette", "davies-bouldin", "dunn", "ratio", "worst-ratio", "mean-ratio")
K_RULES = ("eigenvalues", "significance", "merge-gap", *SCORES)
LARGEST_PORTFOLIO = 40


class Preset(NamedTuple):
    metric: str
    method: str
    outliers: str
    k_rule: str


VIEWS: Mapping[str, Preset] = {
    "returns": Preset("correlation", "spectral", "no-group", "eigenvalues"),
    "shape": Preset("dtw", "ward", "two-step", "merge-gap"),
    "bars": Preset("eros", "affinity", "none", "silhouette"),
}
_PORTFOLIO = Preset("correlation", "average", "no-group", "significance")


@dataclass(frozen=True)
class View:
    """How to group. `by` chooses the features, and a preset for each setting that is left None.

    metric: one of `METRICS`. `pairwise` gets it with `window`, and `options` such as p=3.
    method: one of `METHODS`.
    k, height, k_rule: at most one. The number of groups, the height at which to cut a tree, or
        one of `K_RULES`, of which those that compare splits try up to `max_k` groups.
    outliers: one of `OUTLIERS`. A group of at most `tiny` members counts as outliers, which is
        by default a thirtieth of the stocks, from 1 to 10.
    memory: the budget for matrices of distances, such as "4GB". Past it, `group` approximates.

    >>> View("shape", method="kmeans").resolved(100).k_rule
    'silhouette'
    """

    by: str = "returns"
    metric: str | None = None
    method: str | None = None
    k: int | None = None
    height: float | None = None
    k_rule: str | None = None
    max_k: int = 20
    outliers: str | None = None
    tiny: int | None = None
    window: Window = 0.1
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    memory: Memory = DEFAULT_MEMORY

    def __post_init__(self) -> None:
        require_choice("by", self.by, VIEWS)
        memory_bytes(self.memory)
        named = {"metric": METRICS, "method": METHODS, "k_rule": K_RULES, "outliers": OUTLIERS}
        for setting, choices in named.items():
            if getattr(self, setting) is not None:
                require_choice(setting, getattr(self, setting), choices)
        for setting, least in {"max_k": 2, "tiny": 1, "seed": 0}.items():
            if (value := getattr(self, setting)) is not None and value < least:
                raise InputError(f"{setting} cannot be {value}. Give {least} or more.")
        if sum(setting is not None for setting in (self.k, self.height, self.k_rule)) > 1:
            raise InputError(
                "k, a height and a rule for k each set the number of groups. Give one."
            )
        for value in {self.k_rule, self.outliers} & {"eigenvalues", "significance", "no-group"}:
            if self.by != "returns":
                raise InputError(f"{value} judges correlations of returns, so it needs by=returns.")
        method = self.method or VIEWS[self.by].method
        if method not in LINKAGES and (self.height is not None or self.k_rule == "merge-gap"):
            raise InputError(
                f"The method {method} grows no tree to cut. Choose from: {', '.join(LINKAGES)}."
            )
        own = (self.metric or _PORTFOLIO.metric, self.method or _PORTFOLIO.method)
        if self.k_rule == "significance" and own != _PORTFOLIO[:2]:
            raise InputError("significance works with correlation and average linkage only.")

    def resolved(self, n: int) -> Self:
        """The view for n stocks, with the preset in place of each None."""
        preset = VIEWS[self.by]
        metric = self.metric or preset.metric
        is_portfolio = self.by == "returns" and n <= LARGEST_PORTFOLIO
        if self.k_rule == "significance" or is_portfolio:
            as_preset = (metric, self.method or _PORTFOLIO.method) == _PORTFOLIO[:2]
            preset = _PORTFOLIO if as_preset else preset._replace(method=_PORTFOLIO.method)
        method = self.method or preset.method
        k_rule = self.k_rule
        if (self.k, self.height, k_rule) == (None, None, None):
            has_no_tree = preset.k_rule == "merge-gap" and method not in LINKAGES
            k_rule = "silhouette" if has_no_tree else preset.k_rule
        outliers, tiny = self.outliers or preset.outliers, self.tiny or min(max(n // 30, 1), 10)
        return replace(
            self, metric=metric, method=method, k_rule=k_rule, outliers=outliers, tiny=tiny
        )


Features: TypeAlias = MarketResiduals | Shapes | BarComponents
_FEATURES: Mapping[str, type[Features]] = {
    "returns": MarketResiduals,
    "shape": Shapes,
    "bars": BarComponents,
}
_FEWEST_DAYS = 3


@dataclass(frozen=True, eq=False)
class FittedView:
    """Turns data into features, and features into distances, as it did for its own stocks.

    `settings` are the keywords of `pairwise`. Eros's weights and Mahalanobis's covariance are
    not among them: those come from the members that newcomers are measured against.
    """

    by: str
    learned: Features
    settings: Mapping[str, Any]

    @classmethod
    def fit_transform(cls, view: View, data: Any) -> tuple[Self, Rows]:
        """Learn from finite data, in the form that `group` takes, and give its features too."""
        rows = as_rows(data)
        learned = _FEATURES[view.by].fit(rows)
        features = learned.transform(rows)
        settings = {"metric": view.resolved(len(rows)).metric, "window": view.window}
        return cls(view.by, learned, {**settings, **view.options}), features

    def transform(self, data: Any) -> Rows:
        """The features of any stocks, with NaN on the days that they lack."""
        return self.learned.transform(as_rows(data))

    def distances(self, features: Rows, others: Rows | None = None) -> Floats:
        """The distances between finite features, or from them to `others`."""
        return pairwise(features, others, **self.settings)

    def distances_from(self, newcomers: Any, members: Rows) -> Floats:
        """From each newcomer's data to the features of `members`, on the days that it has."""
        features = self.transform(newcomers)
        present = [np.isfinite(row).reshape(len(row), -1).all(axis=1) for row in features]
        # Eros compares no day with another, so the members keep all of theirs.
        by_day = self.settings["metric"] != "eros"
        batches: dict[bytes, list[int]] = {}
        for row, days in enumerate(present):
            if days.sum() < min(_FEWEST_DAYS, len(days)):
                raise InputError(f"Newcomer {row} has under {_FEWEST_DAYS} days. Leave it out.")
            batches.setdefault(days.tobytes() if by_day else b"", []).append(row)
        distances = np.empty((len(features), len(members)))
        for rows in batches.values():
            days, others = present[rows[0]], members
            own = as_rows([features[row][present[row]] for row in rows])
            if by_day and not days.all() and members.shape[1:2] == days.shape:
                own, others = Shapes().transform(own), Shapes().transform(members[:, days])
            distances[rows] = self.distances(own, others)
        return distances

    def to_state(self) -> State:
        """What a model file keeps."""
        learned = self.learned.to_state()
        return {"by": self.by, "learned": learned, "settings": dict(self.settings)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The view that `to_state` described."""
        learned = _FEATURES[state["by"]].from_state(state["learned"])
        return cls(state["by"], learned, dict(state["settings"]))


@dataclass(frozen=True, eq=False)
class Distances:
    """Stocks in the order that their data decides. Item i is row `rows[i]` of the input.

    There is no `matrix` of distances if it would not fit the budget. A sample that
    `is_drawn` stands for many more.
    """

    rows: Ints
    data: Rows
    fitted: FittedView
    features: Rows
    matrix: Floats | None
    has_groups: bool
    is_drawn: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def distances(self) -> Floats:
        assert self.matrix is not None, "only the sparse graph works without a matrix"
        return self.matrix

    def take(self, items: Ints) -> Self:
        """Only these items, which are in rising order."""
        if len(items) == len(self):
            return self
        return replace(
            self,
            rows=self.rows[items],
            data=self.data[items],
            features=self.features[items],
            matrix=None if self.matrix is None else self.matrix[np.ix_(items, items)],
        )


def measure(series: Rows, rows: Ints, view: View) -> Distances:
    """Turn some rows into features and distances, and test whether they hold any groups."""
    data, rng = series[rows], np.random.default_rng(view.seed)
    fitted, features = FittedView.fit_transform(view, data)
    distances = distances_within(features, fitted)
    if view.by == "returns":
        has_groups = tiny_portfolio_groups(data) is not None or returns_have_groups(data, rng)
    elif view.by == "shape":
        has_groups = shapes_have_groups(features, rng)
    else:
        has_groups = points_have_groups(distances, rng)
    return Distances(rows, data, fitted, features, distances, has_groups, len(rows) < len(series))


def distances_within(features: Rows, fitted: FittedView) -> Floats:
    """The matrix of every pair."""
    distances = fitted.distances(features)
    np.fill_diagonal(distances, 0)  # a constant series does not correlate even with itself
    return distances

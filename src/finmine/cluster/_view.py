"""A view is one answer to "what makes two stocks alike?", with the steps that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from finmine import distance
from finmine._core.errors import InputError, require_choice
from finmine._core.memory import DEFAULT_MEMORY, Memory, memory_bytes
from finmine.cluster._linkage import LINKAGES
from finmine.distance import Window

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

"""Groups of stocks or series: which belong together, how many groups, and whether they are real.

`group` runs a `View` from end to end. The methods are also here on their own, as functions and as
scikit-learn estimators, which load on first use.
"""

from finmine._core.lazy import lazy_exports

__all__ = [
    "K_RULES",
    "LINKAGES",
    "METHODS",
    "METRICS",
    "OUTLIERS",
    "VIEWS",
    "AffinityPropagation",
    "Agglomerative",
    "BarComponents",
    "Centres",
    "DampingSchedule",
    "Exemplars",
    "FittedView",
    "Grouping",
    "KMeans",
    "KMedians",
    "KMedoids",
    "MarketResiduals",
    "Medoids",
    "Ranking",
    "View",
    "affinity_propagation",
    "composite_ranking",
    "cophenetic_correlation",
    "cut",
    "exact_memory",
    "group",
    "group_by_bars",
    "group_by_returns",
    "group_by_shape",
    "inconsistency",
    "kmeans",
    "kmedians",
    "kmedoids",
    "linkage",
    "max_exact_size",
    "nearest_group",
    "regroup",
    "sampled_rows",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

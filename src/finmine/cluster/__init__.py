"""Groups of stocks or series: which belong together, how many groups, and whether they are real.

`group` runs a `View` from end to end, and its `Grouping` places newcomers. `check_on_later_days`
and `follow_groups` say whether groups last. The methods are also here on their own, as functions
and as scikit-learn estimators, which load on first use.
"""

from finmine._core.lazy import lazy_exports

__all__ = [
    "AffinityPropagation",
    "Agglomerative",
    "BarComponents",
    "Centres",
    "DampingSchedule",
    "EarlierGroups",
    "Exemplars",
    "Grouping",
    "KMeans",
    "KMedians",
    "KMedoids",
    "LaterDays",
    "Medoids",
    "Persistence",
    "Placement",
    "PlacementError",
    "Ranking",
    "Timeline",
    "View",
    "ViewCheck",
    "affinity_propagation",
    "check_on_later_days",
    "composite_ranking",
    "cophenetic_correlation",
    "cut",
    "follow_groups",
    "group",
    "group_by_bars",
    "group_by_returns",
    "group_by_shape",
    "inconsistency",
    "kmeans",
    "kmedians",
    "kmedoids",
    "linkage",
    "nearest_group",
    "regroup",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

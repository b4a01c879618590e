"""Groups of stocks or series: which belong together, how many groups, and whether they are real.

`group` runs a `View` from end to end. The methods are also here on their own, as functions and as
scikit-learn estimators, which load on first use.
"""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.cluster._affinity import Exemplars, Schedule, affinity_propagation
from finmine.cluster._bars import BarComponents, Ranking, composite_ranking
from finmine.cluster._budget import memory_in_full, most_in_full
from finmine.cluster._centres import Centres
from finmine.cluster._fitted import FittedView
from finmine.cluster._group import (
    group,
    group_by_bars,
    group_by_returns,
    group_by_shape,
    regroup,
    sampled_rows,
)
from finmine.cluster._grouping import Grouping, nearest_group
from finmine.cluster._kmeans import kmeans, kmedians
from finmine.cluster._linkage import LINKAGES, cophenetic_correlation, cut, inconsistency, linkage
from finmine.cluster._medoids import Medoids, kmedoids
from finmine.cluster._residuals import MarketResiduals
from finmine.cluster._view import K_RULES, METHODS, METRICS, OUTLIERS, VIEWS, View

if TYPE_CHECKING:
    from finmine.cluster._estimators import (
        AffinityPropagation,
        Agglomerative,
        KMeans,
        KMedians,
        KMedoids,
    )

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
    "Exemplars",
    "FittedView",
    "Grouping",
    "KMeans",
    "KMedians",
    "KMedoids",
    "MarketResiduals",
    "Medoids",
    "Ranking",
    "Schedule",
    "View",
    "affinity_propagation",
    "composite_ranking",
    "cophenetic_correlation",
    "cut",
    "group",
    "group_by_bars",
    "group_by_returns",
    "group_by_shape",
    "inconsistency",
    "kmeans",
    "kmedians",
    "kmedoids",
    "linkage",
    "memory_in_full",
    "most_in_full",
    "nearest_group",
    "regroup",
    "sampled_rows",
]

_ESTIMATORS = ["AffinityPropagation", "Agglomerative", "KMeans", "KMedians", "KMedoids"]
__getattr__ = lazy_exports(__name__, dict.fromkeys(_ESTIMATORS, "._estimators"))

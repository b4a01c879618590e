from ._affinity import (
    Exemplars as Exemplars,
    Schedule as Schedule,
    affinity_propagation as affinity_propagation,
)
from ._bars import (
    BarComponents as BarComponents,
    Ranking as Ranking,
    composite_ranking as composite_ranking,
)
from ._budget import (
    memory_in_full as memory_in_full,
    most_in_full as most_in_full,
    threads_within as threads_within,
)
from ._centres import Centres as Centres
from ._estimators import (
    AffinityPropagation as AffinityPropagation,
    Agglomerative as Agglomerative,
    KMeans as KMeans,
    KMedians as KMedians,
    KMedoids as KMedoids,
)
from ._fitted import FittedView as FittedView
from ._group import (
    group as group,
    group_by_bars as group_by_bars,
    group_by_returns as group_by_returns,
    group_by_shape as group_by_shape,
    regroup as regroup,
    sampled_rows as sampled_rows,
)
from ._grouping import Grouping as Grouping, nearest_group as nearest_group
from ._kmeans import kmeans as kmeans, kmedians as kmedians
from ._linkage import (
    LINKAGES as LINKAGES,
    cophenetic_correlation as cophenetic_correlation,
    cut as cut,
    inconsistency as inconsistency,
    linkage as linkage,
)
from ._medoids import Medoids as Medoids, kmedoids as kmedoids
from ._residuals import MarketResiduals as MarketResiduals
from ._rows import Rows as Rows, as_rows as as_rows
from ._view import (
    K_RULES as K_RULES,
    METHODS as METHODS,
    METRICS as METRICS,
    OUTLIERS as OUTLIERS,
    VIEWS as VIEWS,
    View as View,
)

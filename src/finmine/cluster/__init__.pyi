from ._affinity_propagation import (
    DampingSchedule as DampingSchedule,
    Exemplars as Exemplars,
    affinity_propagation as affinity_propagation,
)
from ._estimators import (
    AffinityPropagation as AffinityPropagation,
    Agglomerative as Agglomerative,
    KMeans as KMeans,
    KMedians as KMedians,
    KMedoids as KMedoids,
)
from ._hierarchical import (
    LINKAGES as LINKAGES,
    cophenetic_correlation as cophenetic_correlation,
    cut as cut,
    inconsistency as inconsistency,
    linkage as linkage,
)
from ._kmeans import Centres as Centres, kmeans as kmeans, kmedians as kmedians
from ._kmedoids import Medoids as Medoids, kmedoids as kmedoids
from ._labels import Rows as Rows, as_rows as as_rows
from ._views.approximate import (
    exact_memory as exact_memory,
    max_exact_size as max_exact_size,
    threads_within as threads_within,
)
from ._views.bars import (
    BarComponents as BarComponents,
    Ranking as Ranking,
    composite_ranking as composite_ranking,
)
from ._views.grouping import (
    Grouping as Grouping,
    group as group,
    group_by_bars as group_by_bars,
    group_by_returns as group_by_returns,
    group_by_shape as group_by_shape,
    nearest_group as nearest_group,
    regroup as regroup,
    sampled_rows as sampled_rows,
)
from ._views.returns import MarketResiduals as MarketResiduals
from ._views.view import (
    K_RULES as K_RULES,
    METHODS as METHODS,
    METRICS as METRICS,
    OUTLIERS as OUTLIERS,
    VIEWS as VIEWS,
    FittedView as FittedView,
    View as View,
)

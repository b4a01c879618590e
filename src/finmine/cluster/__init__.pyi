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
from ._views.approximate import max_exact_size as max_exact_size
from ._views.bars import (
    BAR_FIELDS as BAR_FIELDS,
    BarComponents as BarComponents,
    Ranking as Ranking,
    bar_fields as bar_fields,
    composite_ranking as composite_ranking,
)
from ._views.continuity import EarlierGroups as EarlierGroups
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
from ._views.placement import (
    Placement as Placement,
    PlacementError as PlacementError,
    Placer as Placer,
)
from ._views.returns import MarketResiduals as MarketResiduals
from ._views.stability import (
    LaterDays as LaterDays,
    Persistence as Persistence,
    Timeline as Timeline,
    TooFewDays as TooFewDays,
    ViewCheck as ViewCheck,
    check_on_later_days as check_on_later_days,
    follow_groups as follow_groups,
    real_returns as real_returns,
    several_periods as several_periods,
    stocks_present as stocks_present,
)
from ._views.stocks import (
    GroupProfiles as GroupProfiles,
    comparable as comparable,
    group_profiles as group_profiles,
    with_span as with_span,
)
from ._views.view import (
    FEWEST_STEPS as FEWEST_STEPS,
    VIEWS as VIEWS,
    FittedView as FittedView,
    View as View,
    whole_steps as whole_steps,
)

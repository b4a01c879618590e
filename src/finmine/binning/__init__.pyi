from ._binned import Binned as Binned
from ._binner import WOEBinner as WOEBinner, checked_search as checked_search
from ._bins import (
    MISSING as MISSING,
    Bins as Bins,
    CategoryBins as CategoryBins,
    NumericBins as NumericBins,
)
from ._columnwise import can_read_columnwise as can_read_columnwise, columnwise as columnwise
from ._constraints import (
    Constraint as Constraint,
    Constraints as Constraints,
    Special as Special,
    categorical_among as categorical_among,
    constraints_for as constraints_for,
    unknown_categories as unknown_categories,
)
from ._partition import best_partition as best_partition, spanned as spanned
from ._search import (
    METHODS as METHODS,
    MISSING_RULES as MISSING_RULES,
    Search as Search,
    merged as merged,
)
from ._splits import quantile_edges as quantile_edges
from ._tally import Outcomes as Outcomes, Tally as Tally

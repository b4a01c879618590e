"""Groups of stocks or series: which belong together, how many groups, and whether they are real."""

from finmine.cluster._group import group_by_returns, group_by_shape
from finmine.cluster._grouping import Grouping, nearest_group
from finmine.cluster._residuals import MarketResiduals

__all__ = ["Grouping", "MarketResiduals", "group_by_returns", "group_by_shape", "nearest_group"]

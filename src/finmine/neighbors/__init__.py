"""Nearest neighbours: one exact search, and the estimators that stand on it."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "KNNClassifier",
    "KNNRegressor",
    "NeighborSelection",
    "Neighbors",
    "Search",
    "Votes",
    "select_neighbors",
    "vote",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

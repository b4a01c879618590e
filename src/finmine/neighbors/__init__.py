"""Nearest neighbours: one exact search, and the estimators that stand on it."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.neighbors._best import Neighbors
from finmine.neighbors._search import Search
from finmine.neighbors._votes import WEIGHTS, Votes, vote

if TYPE_CHECKING:
    from finmine.neighbors._estimators import KNNClassifier, KNNRegressor

__all__ = ["WEIGHTS", "KNNClassifier", "KNNRegressor", "Neighbors", "Search", "Votes", "vote"]

__getattr__ = lazy_exports(
    __name__, {"KNNClassifier": "._estimators", "KNNRegressor": "._estimators"}
)

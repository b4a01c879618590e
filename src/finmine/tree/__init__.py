"""Decision trees that can be read, and the flat form from which any ensemble of them predicts."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.tree._forest import Forest
from finmine.tree._imported import from_boosting, from_random_forest
from finmine.tree._outline import Outline

if TYPE_CHECKING:
    from finmine.tree._chaid import CHAID
    from finmine.tree._ensembles import BoostedTrees, RandomForest
    from finmine.tree._hunt import HuntTree

__all__ = [
    "CHAID",
    "BoostedTrees",
    "Forest",
    "HuntTree",
    "Outline",
    "RandomForest",
    "from_boosting",
    "from_random_forest",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "BoostedTrees": "._ensembles",
        "CHAID": "._chaid",
        "HuntTree": "._hunt",
        "RandomForest": "._ensembles",
    },
)

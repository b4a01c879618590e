"""Decision trees that can be read, and the flat form from which any ensemble of them predicts."""

from finmine._core.lazy import lazy_exports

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

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

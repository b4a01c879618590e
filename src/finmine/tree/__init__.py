"""Decision trees that can be read, and ensembles of trees that can be stored."""

from finmine._core.lazy import lazy_exports

__all__ = ["CHAID", "BoostedTrees", "HuntTree", "Outline", "RandomForest"]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

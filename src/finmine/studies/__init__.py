"""One function for each command. Flags are keywords, and each returns a `Result`."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Model",
    "Result",
    "cluster",
    "credit",
    "demo",
    "export",
    "forecast",
    "inspect",
    "knn",
    "load",
    "market",
    "predict",
    "risk",
    "rules",
    "similar",
    "validate",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

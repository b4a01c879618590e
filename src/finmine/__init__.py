"""Group and forecast stocks, build credit scorecards, and learn readable rules from series."""

from finmine._core.lazy import lazy_exports

__version__ = "0.2.0"
__all__ = ["InputError", "Panel", "load", "read_prices", "read_series", "read_table", "workers"]

_PACKAGES = [
    "binning",
    "cluster",
    "credit",
    "datasets",
    "distance",
    "envelopes",
    "forecast",
    "io",
    "metrics",
    "neighbors",
    "neural",
    "prices",
    "risk",
    "rules",
    "studies",
    "tree",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, [*__all__, *_PACKAGES, "__version__"])

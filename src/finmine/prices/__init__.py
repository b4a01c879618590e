"""Panels of prices, their cleaning and their transforms."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Cleaned",
    "Panel",
    "clean",
    "differences",
    "log_prices",
    "log_returns",
    "returns",
    "z_normalize",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

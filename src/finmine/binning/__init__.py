"""Cuts, groups of categories, and their weight of evidence."""

from finmine._core.lazy import lazy_exports

__all__ = ["Binned", "Bins", "CategoryBins", "NumericBins", "WOEBinner"]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)

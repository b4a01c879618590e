"""Cuts, groups of categories, and their weight of evidence."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.binning._binned import Binned
from finmine.binning._bins import Bins, CategoryBins, NumericBins

if TYPE_CHECKING:
    from finmine.binning._binner import WOEBinner

__all__ = ["Binned", "Bins", "CategoryBins", "NumericBins", "WOEBinner"]
__getattr__ = lazy_exports(__name__, {"WOEBinner": "._binner"})

"""Group and forecast stocks, build credit scorecards, and learn readable rules from series."""

from typing import TYPE_CHECKING

from finmine._core.errors import InputError
from finmine._core.lazy import lazy_exports

if TYPE_CHECKING:
    from finmine.io import read_prices, read_series, read_table
    from finmine.prices import Panel
    from finmine.studies import load

__version__ = "0.1.0"
__all__ = ["InputError", "Panel", "load", "read_prices", "read_series", "read_table"]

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
    "rules",
    "studies",
    "tree",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Panel": ".prices",
        "load": ".studies",
        "read_prices": ".io",
        "read_series": ".io",
        "read_table": ".io",
        **{package: f".{package}" for package in _PACKAGES},
    },
)

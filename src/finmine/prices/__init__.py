"""Panels of prices, their cleaning and their transforms."""

from finmine.prices._clean import clean
from finmine.prices._cleaned import Cleaned
from finmine.prices._panel import FIELDS, Panel
from finmine.prices._transforms import differences, log_prices, log_returns, returns, z_normalize

__all__ = [
    "FIELDS",
    "Cleaned",
    "Panel",
    "clean",
    "differences",
    "log_prices",
    "log_returns",
    "returns",
    "z_normalize",
]

"""Panels of prices, their cleaning and their transforms."""

from finmine.prices._panel import FIELDS, Panel

__all__ = ["FIELDS", "Panel"]

"""Stocks or undated series as items to compare, which the market and similar studies share."""

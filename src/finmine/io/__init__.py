"""Files to prices, tables and series, through one reader."""

from finmine.io._first import (
    Labels,
    SeriesSet,
    Table,
    load_series,
    load_table,
    read_actions,
    read_any,
    read_labels,
    read_prices,
    read_series,
    read_table,
    table_batches,
)
from finmine.io._reading import Reading, Source

__all__ = [
    "Labels",
    "Reading",
    "SeriesSet",
    "Source",
    "Table",
    "load_series",
    "load_table",
    "read_actions",
    "read_any",
    "read_labels",
    "read_prices",
    "read_series",
    "read_table",
    "table_batches",
]
